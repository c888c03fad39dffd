// Where measurements run: a workspace, the model, and for each SDK a project that has it installed.
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { installed, PEERS } from "./install.mjs";

const FILES = 5000;
const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** Lays a copy of the build out as npm would, so that a rebuild during the run changes nothing. */
function installAssent(build, modules) {
  const manifest = join(build, "../package.json");
  const target = join(modules, "assent-sdk");
  cpSync(installed(JSON.parse(readFileSync(manifest, "utf8")).dependencies), modules, { recursive: true });
  cpSync(manifest, join(target, "package.json"));
  cpSync(build, join(target, "dist"), { recursive: true });
  cpSync(pathOf("../../docs"), join(target, "docs"), { recursive: true, filter: (path) => !path.endsWith(".png") });
}

export async function openStage({ build, profile, unstreamed }) {
  const node = process.execPath;
  const root = realpathSync(mkdtempSync(join(tmpdir(), "assent-bench-")));
  const cwd = join(root, "workspace");
  mkdirSync(cwd);
  for (let n = 0; n < FILES; n++) writeFileSync(join(cwd, `${n}.txt`), `content-${n}.\n`);
  const model = fork(pathOf("model.mjs"), [cwd], { execPath: node, env: {} });
  const [port] = await once(model, "message");
  const projects = new Set();

  function projectOf(sdk) {
    const project = join(root, sdk);
    if (projects.has(sdk)) return project;
    projects.add(sdk);
    cpSync(pathOf("../child"), project, { recursive: true });
    if (sdk === "assent") installAssent(build, join(project, "node_modules"));
    if (PEERS[sdk]) symlinkSync(installed(PEERS[sdk].packages), join(project, "node_modules"));
    return project;
  }

  const newHome = () => mkdtempSync(join(root, "home-"));
  const envOf = (sdk, home) => ({
    PATH: `${dirname(node)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    ANTHROPIC_API_KEY: "dummy",
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}/${sdk}`,
    OPENAI_API_KEY: "dummy",
    OPENAI_BASE_URL: `http://127.0.0.1:${port}/${sdk}/v1`,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_ERROR_REPORTING: "1",
    OPENAI_AGENTS_DISABLE_TRACING: "1",
    PI_OFFLINE: "1",
    PI_TELEMETRY: "0",
    ...(unstreamed && { BENCH_UNSTREAMED: "1" }),
  });

  /** Runs a file of child/ in a new process. Gives the line of JSON that it prints, and the time until then. */
  async function run(sdk, [file, ...args], home = newHome()) {
    const name = [sdk, file, ...args].join("-").replace(/\.mjs|\//g, "");
    const flags =
      profile && sdk === "assent" ? ["--cpu-prof", "--cpu-prof-interval=200", `--cpu-prof-dir=${profile}`] : [];
    if (flags.length > 0) flags.push(`--cpu-prof-name=${name}.cpuprofile`);
    const command = [...flags, "--expose-gc", join(projectOf(sdk), file), ...args];
    const began = performance.now();
    const child = spawn(node, command, { cwd, env: envOf(sdk, home), stdio: ["ignore", "pipe", 2], timeout: 900_000 });
    let printed;
    createInterface(child.stdout).once("line", (line) => (printed = { line, ms: performance.now() - began }));
    const [code, signal] = await once(child, "close");
    if (code !== 0 || !printed) throw new Error(`${name} ended with ${signal ?? code}.`);
    return { output: JSON.parse(printed.line), ms: printed.ms };
  }

  return {
    projectOf,
    newHome,
    run,
    close() {
      model.disconnect();
      rmSync(root, { recursive: true, force: true });
    },
  };
}
