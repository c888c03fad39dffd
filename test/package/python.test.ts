// Needs the package registries, and bubblewrap and socat for the sandbox.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { projectRoot } from "../support/built.ts";

const scratch = mkdtempSync(join(tmpdir(), "assent-python-"));
const checkout = join(scratch, "checkout");
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const run = (command, args, options = {}) =>
  execFileSync(command, args, { cwd: checkout, env: machineEnv, encoding: "utf8", stdio: "pipe", ...options });

/** A new virtual environment with these installed. Gives its Python. */
function install(requirements, env = machineEnv) {
  const home = mkdtempSync(join(scratch, "venv-"));
  run("python3", ["-m", "venv", home]);
  const python = join(home, "bin/python");
  run(python, ["-m", "pip", "install", "--no-cache-dir", ...requirements], { env });
  return python;
}

beforeAll(() => {
  // What a clone would hold, uncommitted work included: no node_modules and no dist.
  const files = run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: projectRoot });
  for (const file of files.split("\0").filter((name) => name && existsSync(join(projectRoot, name)))) {
    cpSync(join(projectRoot, file), join(checkout, file));
  }
  run("git", ["init", "--quiet"]);
  run("git", ["add", "."]);
  run("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "-m", "Copy"]);
});

const PROGRAM = `
import asyncio, json, socket
from importlib.metadata import distribution
import assent_sdk, cortex_code_agent_sdk.types
from assent_sdk.testing import call, rehearsal

async def main():
    script = [call("Bash", {"command": "bash write.sh"}), call("Grep", {"pattern": "needle"}), "Found."]
    with rehearsal(script, {"hay.txt": "a needle", "write.sh": ": > inside; : > ../outside"}) as stage:
        options = assent_sdk.CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, sandbox=True)
        options.can_use_tool = lambda *_: assent_sdk.PermissionResultAllow()
        async for _ in assent_sdk.query(prompt="Find it.", options=options):
            pass
        written = [name for name in ("inside", "../outside") if (stage.cwd / name).exists()]
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        try:
            await assent_sdk.list_sessions(store=f"postgres://test@127.0.0.1:{unused.getsockname()[1]}/test")
        except assent_sdk.AssentError as error:
            postgres = str(error)
    print(json.dumps({
        "grep": json.dumps(stage.requests[-1]["messages"][-1]),
        "postgres": postgres,
        "written": written,
        "wheel": distribution("assent-sdk").read_text("WHEEL"),
        "files": [str(file) for file in distribution("assent-sdk").files],
    }))

asyncio.run(main())
`;

function expectWorking(python, PATH = process.env.PATH) {
  const env = { ...process.env, PATH };
  const report = JSON.parse(run(python, ["-c", PROGRAM], { cwd: scratch, env }));
  expect(report).toMatchObject({
    grep: expect.stringContaining("hay.txt"),
    // Only a driver that loaded can be refused by the port that the program holds.
    postgres: expect.stringContaining("ECONNREFUSED"),
    written: ["inside"],
    wheel: expect.stringMatching(/Root-Is-Purelib: false\nTag: py3-none-(?!any)/),
  });
  expect(report.files).toEqual(
    expect.arrayContaining([
      "assent_sdk/py.typed",
      "cortex_code_agent_sdk/py.typed",
      "assent_sdk/_engine/dist/NOTICES.md",
    ]),
  );
  run(python, [join(checkout, "examples/python/cortex_import.py")], { cwd: scratch, env });
}

test("pip install ./python works, and leaves the checkout as it was", () => {
  expectWorking(install(["./python"]));
  expect(run("git", ["status", "--porcelain", "--ignored", "--", ".", ":!*__pycache__*"])).toBe("");
});

test("a wheel that was built from the sdist works", () => {
  const out = join(scratch, "built");
  run(install(["build"]), ["-m", "build", "--outdir", out, "python"]);
  const [wheel, sdist] = [".whl", ".tar.gz"].map((ending) => readdirSync(out).find((file) => file.endsWith(ending)));
  expect(sdist).toBeDefined();
  expectWorking(install([join(out, wheel)]));
});

test("a git URL works", () => {
  expectWorking(install([`git+file://${checkout}#subdirectory=python`]));
});

test("with no Node.js on the machine, the node extra builds and runs it", () => {
  const bin = join(scratch, "bin");
  mkdirSync(bin);
  for (const name of readdirSync("/usr/bin")) {
    if (!/^(node|nodejs|npm|npx)$/.test(name)) symlinkSync(join("/usr/bin", name), join(bin, name));
  }
  expectWorking(install(["./python[node]"], { ...machineEnv, PATH: bin }), bin);
});
