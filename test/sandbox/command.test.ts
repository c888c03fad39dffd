import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { call, startMockModel } from "assent-sdk/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { projectRoot } from "../support/built.ts";
import { folder } from "../support/folder.ts";
import { copyPackages, installed, publicFolder, RUNTIME } from "./installed.ts";
import { COMMIT_ALL, host } from "./support.ts";

const bare = installed();
const root = publicFolder();
cpSync(bare.root, root, { recursive: true });
copyPackages(root, [RUNTIME]);
const cli = bare.cli.replace(bare.root, root);

/** The model has the command write beside the workspace. */
async function start(file, args) {
  const other = folder();
  const mock = await startMockModel([call("Bash", { command: `touch ${other}/made` }), "Done."]);
  onTestFinished(() => mock.close());
  return new Promise((resolve) => {
    const child = execFile(file, args, { cwd: folder(), env: { ...process.env, ...mock.env } }, (error, out, err) =>
      resolve({ code: error?.code ?? 0, text: out + err, escaped: readdirSync(other).length > 0 }),
    );
    child.stdin.end();
  });
}

const TASK = ["Go.", "--allowed-tools", "Bash"];
const assent = (script, ...args) => start(process.execPath, [script, ...args]);

describe("with the runtime installed beside it", () => {
  test.each([
    [[], false],
    [["--sandbox"], false],
    [["--no-sandbox"], true],
  ])("assent -p %j", async (flags, escaped) => {
    expect(await assent(cli, "-p", ...TASK, ...flags)).toMatchObject({ code: 0, escaped });
  });

  test.each(["SIGKILL", "SIGTERM", "SIGINT"])("%s to the host leaves no hook and no stray file", async (signal) => {
    const script = "git init -q new; echo > new/.git/hooks/pre-commit; echo ../new/.git > .git/commondir; touch up";
    const cwd = folder({ "plant.sh": `${script}; sleep 600` });
    host(cwd, COMMIT_ALL);
    const mock = await startMockModel([call("Bash", { command: "sh plant.sh" }), "Done."]);
    onTestFinished(() => mock.close());
    const child = execFile(process.execPath, [cli, "-p", ...TASK], { cwd, env: { ...process.env, ...mock.env } });
    child.stdin.end();
    await expect.poll(() => existsSync(join(cwd, "up"))).toBe(true);
    child.kill(signal);
    const left = () => [".assent", ".git/commondir", "new/.git/hooks"].filter((path) => existsSync(join(cwd, path)));
    await expect.poll(left).toEqual([]);
  });

  test("doctor finds it", async () => {
    expect(await assent(cli, "doctor")).toMatchObject({ code: 0, text: expect.stringContaining("can be confined") });
  });

  test("the example runs", async () => {
    cpSync(join(projectRoot, "examples"), join(root, "examples"), { recursive: true });
    const { code, text } = await start(process.execPath, [join(root, "examples/sandbox.mjs")]);
    expect([code, text]).toEqual([0, expect.stringMatching(/The sandbox hides.*asked about registry\.invalid/s)]);
  });
});

describe("without it", () => {
  const CURE = `npm install -g ${RUNTIME}@0.0.84`;

  test("--sandbox runs nothing, and says what to install", async () => {
    const { code, text, escaped } = await assent(bare.cli, "-p", ...TASK, "--sandbox");
    expect([code > 0, text, escaped]).toEqual([true, expect.stringContaining(CURE), false]);
  });

  test("the default warns, and so does doctor", async () => {
    expect((await assent(bare.cli, "-p", ...TASK)).text).toMatch(new RegExp(`not confined.*${CURE}`));
    expect((await assent(bare.cli, "doctor")).text).toContain(CURE);
  });
});

test.each([
  ["Sandbox on", cli],
  ["Sandbox off", bare.cli],
])("in a terminal, the first lines say %s", async (line, script) => {
  const command = `timeout --foreground 20 ${process.execPath} ${script} ${TASK.join(" ")}`;
  const { text } = await start("script", ["-qec", command, "/dev/null"]);
  expect(text.split("\n").slice(0, 8).join("\n")).toContain(line);
});
