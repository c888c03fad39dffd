import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { projectRoot } from "../support/built.ts";
import { folder } from "../support/folder.ts";

const scratch = mkdtempSync(join(tmpdir(), "assent-package-"));
const clone = join(scratch, "clone");
const tarball = join(scratch, "assent-sdk.tgz");
const nodeOf = (version) => join(scratch, `node-${version}/node_modules/node-linux-${process.arch}/bin/node`);
const [OLDEST, TOO_OLD] = ["26.0.0", "24"];
const nodes = { current: process.execPath, [OLDEST]: nodeOf(OLDEST) };

const run = (cwd, env, file, ...args) =>
  execFileSync(file, args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });
const npm = (cwd, ...args) => run(cwd, { ...machineEnv, NODE_ENV: undefined }, "npm", ...args);
/** As a user with an empty home folder and no keys. */
const newcomer = (node) => ({ PATH: `${dirname(node)}:${process.env.PATH}`, HOME: folder() });

function project(...specs) {
  const cwd = folder({ "package.json": '{"type": "module"}' });
  npm(cwd, "install", "--engine-strict", ...specs);
  return cwd;
}

const PROGRAM = (name) => `
import { createCortexCodeSession } from "${name}";
import { call, startMockModel } from "${name}/testing";
await Promise.all(["terminal", "inbox"].map((part) => import("${name}/" + part)));
const mock = await startMockModel([
  call("Write", { file_path: "work/a.txt", content: "needle" }),
  call("Grep", { pattern: "needle", path: "work" }),
  call("Bash", { command: "cat work/a.txt" }),
  call("Bash", { command: "sh -c 'rm work/a.txt'" }),
  "Done.",
]);
const session = await createCortexCodeSession({ env: mock.env, disallowedTools: ["Bash(rm:*)"], canUseTool: async () => ({ behavior: "allow" }) });
await session.send("Go.");
for await (const event of session.stream()) {
  if (event.type === "user") console.log(event.message.content[0].is_error ? "refused" : "ran");
  if (event.type === "result") break;
}
await session.close();
await mock.close();`;

function expectItRuns(cwd, name, node) {
  rmSync(join(cwd, "work"), { recursive: true, force: true });
  writeFileSync(join(cwd, "program.js"), PROGRAM(name));
  expect(run(cwd, newcomer(node), node, "program.js")).toBe("ran\nran\nran\nrefused\n");
}

beforeAll(() => {
  const git = (cwd, ...args) =>
    run(cwd, process.env, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args);
  for (const file of git(projectRoot, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")) {
    if (file && existsSync(join(projectRoot, file))) cpSync(join(projectRoot, file), join(clone, file));
  }
  git(clone, "init", "-q");
  git(clone, "add", "-A");
  git(clone, "commit", "-qm", "Copy");
  npm(clone, "ci", "--engine-strict");
  cpSync(join(clone, npm(clone, "pack", "--silent", "--ignore-scripts").trim().split("\n").at(-1)), tarball);
  for (const version of [OLDEST, TOO_OLD]) {
    mkdirSync(join(scratch, `node-${version}`));
    npm(scratch, "install", "--prefix", `node-${version}`, `node-linux-${process.arch}@${version}`);
  }
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test("npm start, with no key and no terminal, completes the tour", () => {
  expect(run(clone, newcomer(process.execPath), "npm", "start")).toMatch(/scripted/i);
});

test("publint finds nothing", () => {
  expect(npm(clone, "exec", "publint", "--", tarball, "--strict")).toContain("All good");
});

describe.each(Object.entries(nodes))("on Node %s", (_, node) => {
  test("the tarball runs as a library and as a command", () => {
    const cwd = project(tarball);
    expectItRuns(cwd, "assent-sdk", node);
    const assent = join(cwd, "node_modules/.bin/assent");
    expect(run(cwd, newcomer(node), assent, "check", "git status | head")).toMatch(/allow/i);
    expect(run(cwd, newcomer(node), assent, "tour")).toMatch(/scripted/i);
  });

  test("it runs under the original's name", () => {
    expectItRuns(project(`cortex-code-agent-sdk@file:${tarball}`), "cortex-code-agent-sdk", node);
  });
});

test("on an older Node, the library and the command say what to install", () => {
  const [cwd, node] = [project(tarball), nodeOf(TOO_OLD)];
  const cure = /Error: Assent needs Node\.js 26 or later.*This is v24/;
  expect(() => expectItRuns(cwd, "assent-sdk", node)).toThrow(cure);
  expect(() => run(cwd, newcomer(node), join(cwd, "node_modules/.bin/assent"), "--version")).toThrow(cure);
});

test("a git URL installs and runs", () => {
  const cwd = project(`git+file://${clone}`);
  for (const node of Object.values(nodes)) expectItRuns(cwd, "assent-sdk", node);
});

test("it brings only ripgrep, ships the notices of what it bundles, and its types stand alone", () => {
  const cwd = project(tarball);
  expect(readdirSync(join(cwd, "node_modules")).filter((name) => !name.startsWith("."))).toEqual([
    "@vscode",
    "assent-sdk",
  ]);
  expect(readFileSync(join(cwd, "node_modules/assent-sdk/dist/NOTICES.md"), "utf8")).toMatch(
    /## diff .*## preact .*## unbash /s,
  );

  npm(cwd, "install", "@types/node@26");
  const imports = ["testing", "terminal", "inbox"].map((part) => `import "assent-sdk/${part}";\n`).join("");
  writeFileSync(
    join(cwd, "program.ts"),
    imports + readFileSync(join(projectRoot, "test/agent/program/program.ts"), "utf8"),
  );
  const options = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", "--types", "node"];
  expect(run(cwd, process.env, join(projectRoot, "node_modules/.bin/tsc"), ...options, "program.ts")).toBe("");
});
