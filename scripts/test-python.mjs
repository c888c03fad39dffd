// Usage: node scripts/test-python.mjs [--lint] [--python INTERPRETER] [arguments for pytest]
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const project = join(root, "python");
const cache = join(root, ".cache");

const rest = process.argv.slice(2);
const take = (flag, count) => (rest.includes(flag) ? rest.splice(rest.indexOf(flag), count) : []);
const [lint] = take("--lint", 1);
const [, interpreter = process.platform === "win32" ? "python" : "python3"] = take("--python", 2);

function fail(message) {
  console.error(message);
  process.exit(1);
}

/** Whether the command succeeded. */
const run = (command, args, env) =>
  spawnSync(command, args, { cwd: project, stdio: "inherit", env: { ...process.env, ...env } }).status === 0;

/** The Python of a virtual environment for this interpreter, made anew when the requirements change. */
function environment() {
  const about = "import sys; print(sys.executable); print(sys.version); sys.exit(sys.version_info < (3, 15))";
  const { status, stdout } = spawnSync(interpreter, ["-c", about], { encoding: "utf8" });
  if (status !== 0) fail(`"${interpreter}" is missing or older than 3.15. Install Python, or name one with --python.`);
  const requirements = join(project, "requirements-dev.txt");
  const digest = createHash("sha256").update(stdout).update(readFileSync(requirements)).digest("hex");
  const folder = join(cache, `venv-${digest.slice(0, 12)}`);
  const python = join(folder, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
  if (existsSync(join(folder, "ready"))) return python;

  if (!run(stdout.split(/\r?\n/)[0], ["-m", "venv", "--clear", folder])) {
    fail("Cannot make a virtual environment. On Debian and Ubuntu, install python3-venv.");
  }
  if (!run(python, ["-m", "pip", "install", "--quiet", "-r", requirements])) fail("Cannot install the test tools.");
  writeFileSync(join(folder, "ready"), "");
  return python;
}

function check(python) {
  const ruff = ["--config", "pyproject.toml", ".", "../examples/python", "../bench"];
  return [
    run(python, ["-m", "ruff", "check", ...ruff]),
    run(python, ["-m", "ruff", "format", "--check", ...ruff]),
    run(python, ["-m", "mypy"]),
  ].every(Boolean);
}

function test(python) {
  const engine = mkdtempSync(join(cache, "build-"));
  try {
    copyFileSync(join(root, "package.json"), join(engine, "package.json"));
    execFileSync(process.execPath, [join(root, "scripts/build.mjs"), join(engine, "dist")], { stdio: "inherit" });
    const env = { ASSENT_CLI_PATH: join(engine, "dist/cli.js"), PYTHONPATH: join(project, "src") };
    return run(python, ["-m", "pytest", "-q", "-n", "2", ...rest], env);
  } finally {
    rmSync(engine, { recursive: true, force: true });
  }
}

mkdirSync(cache, { recursive: true });
process.exitCode = (lint ? check : test)(environment()) ? 0 : 1;
