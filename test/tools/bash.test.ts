import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { call } from "assent-sdk/testing";
import { expect, test } from "vitest";
import { folder } from "../support/folder.ts";
import { agentIn, isRunning } from "./harness.ts";

const onLinux = process.platform === "linux";
const pidsIn = (cwd) =>
  (existsSync(join(cwd, "pids")) ? (readFileSync(join(cwd, "pids"), "utf8").match(/\d+/g) ?? []) : []).map(Number);

test.each([
  ["echo hi", "hi", false],
  ["true", "(no output)", false],
  ["echo no >&2; exit 3", "no\nExit code 3.", true],
  ["kill -9 $$", "Exit code 137, as from SIGKILL.", true],
  ["cat; read x; echo $?", "1", false],
  ["sleep 60 & echo started", "started", false],
  ["-x 2>/dev/null", "Exit code 127.", true],
  ["yes | head -1", "y", false],
])("Bash %j", async (command, content, failed) => {
  const { run } = await agentIn(folder());
  expect(await run("Bash", { command })).toEqual({ content, failed });
});

test.runIf(onLinux)("both streams arrive in order, also through /dev/stderr", async () => {
  const { run } = await agentIn(folder());
  const command = "echo 1; echo 2 >&2; echo 3 > /dev/stdout; echo 4 > /dev/stderr; echo 5";
  for (let round = 0; round < 3; round++) expect((await run("Bash", { command })).content).toBe("1\n2\n3\n4\n5");
});

test("what an earlier command's child prints never lands in a later result", async () => {
  const { run } = await agentIn(folder());
  await run("Bash", { command: "(until [ -e go ]; do sleep 0.02; done; echo late; touch said) &" });
  expect((await run("Bash", { command: "touch go; until [ -e said ]; do sleep 0.02; done; echo own" })).content).toBe(
    "own",
  );
});

test("each call is a fresh shell, without keys or variables that change what a command means", async () => {
  const cwd = folder({ "sub/rc": "echo injected" });
  const env = {
    BASH_ENV: join(cwd, "sub/rc"),
    "BASH_FUNC_pwd%%": "() { echo fake; }",
    OPENAI_API_KEY: "dummy-key",
    MINE: "kept",
  };
  const { run } = await agentIn(cwd, { env });
  await run("Bash", { command: "cd sub; export LEFT=over" });
  const { content } = await run("Bash", { command: 'pwd; echo "[$LEFT$OPENAI_API_KEY] $MINE $GIT_PAGER"' });
  expect(content).toBe(`${cwd}\n[] kept cat`);
});

test("long output keeps its start and end, in whole characters", async () => {
  const { run } = await agentIn(folder());
  const { content } = await run("Bash", {
    command: "printf A; yes €€€€€€€€€€ | head -n 300000 | tr -d '\\n'; printf Z",
  });
  const [, head, left, path, tail] =
    /^(A€+)\n… \((\d+) bytes left out. All of it is in (.*) for Read and Grep\) …\n(€+Z)$/.exec(content);
  expect(readFileSync(path, "utf8") === `A${"€".repeat(3_000_000)}Z`).toBe(true);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(Buffer.byteLength(head + tail) + Number(left)).toBe(9_000_002);
  expect(Buffer.byteLength(head + tail)).toBeLessThanOrEqual(50_000);
});

test("a working directory that has gone is named", async () => {
  const { run } = await agentIn(join(folder({ "w/a": "" }), "w"));
  await run("Bash", { command: 'rm -r "$PWD"' });
  expect((await run("Bash", { command: "true" })).content).toMatch(/working directory .* no longer exists/);
});

// A plain child, one that ignores SIGTERM, and on Linux an orphan in a new session and one with no environment.
const BROOD = [
  "sleep 60 & echo $! >> new",
  "(trap '' TERM; exec sleep 60) & echo $! >> new",
  ...(onLinux ? ["(setsid sleep 60 >/dev/null 2>&1 & echo $! >> new)", "(env -i sleep 60 & echo $! >> new)"] : []),
  "mv new pids",
].join("\n");

async function broodIn(cwd) {
  await expect.poll(() => pidsIn(cwd).length).toBeGreaterThan(0);
  expect(pidsIn(cwd).every(isRunning)).toBe(true);
  return pidsIn(cwd);
}

test.each(["timeout_ms", "timeout"])("%s stops a command and keeps its output", async (name) => {
  const cwd = folder();
  const { run } = await agentIn(cwd);
  const { content, failed } = await run("Bash", { command: `${BROOD}; echo begun; wait`, [name]: 1500 });
  expect([content, failed]).toEqual([expect.stringMatching(/^begun\n.*Timed out after 1500 ms/s), true]);
  expect(pidsIn(cwd).filter(isRunning)).toEqual([]);
});

test.each([
  ["the running command", [call("Bash", { command: `${BROOD}; touch waiting; wait` })]],
  [
    "an earlier command of the turn",
    [call("Bash", { command: BROOD }), call("Bash", { command: "touch waiting; sleep 60" })],
  ],
  [
    "a background command of the turn",
    [
      call("Bash", { command: `${BROOD}; wait`, run_in_background: true }),
      call("Bash", { command: "touch waiting; sleep 60" }),
    ],
  ],
])("an interrupt leaves no child of %s", async (_which, steps) => {
  const cwd = folder();
  const { turn, session, run } = await agentIn(cwd);
  const results = turn(...steps);
  const pids = await broodIn(cwd);
  await expect.poll(() => existsSync(join(cwd, "waiting"))).toBe(true);
  await session.interrupt();
  expect((await results).at(-1)).toMatchObject({ failed: true, content: expect.stringContaining("Interrupted") });
  expect(pids.filter(isRunning)).toEqual([]);
  expect((await run("Bash", { command: "echo on" })).content).toBe("on");
});

test("children outlive their call, and close ends those of its own session only", async () => {
  const [mine, theirs] = [folder(), folder()];
  const agents = [await agentIn(mine), await agentIn(theirs)];
  for (const { run } of agents) await run("Bash", { command: BROOD });
  const pids = await broodIn(mine);
  await agents[0].session.close();
  expect(pids.filter(isRunning)).toEqual([]);
  expect(pidsIn(theirs).every(isRunning)).toBe(true);
});

test("a background command is read piece by piece, across turns", async () => {
  const { run } = await agentIn(folder());
  const command =
    "printf 'one \\xe2\\x82'; touch ready; until [ -e go ]; do sleep 0.02; done; printf '\\xac two\\nskip\\n'; exit 2";
  expect((await run("Bash", { command, run_in_background: true })).content).toContain("bash_1");
  await run("Bash", { command: "until [ -e ready ]; do sleep 0.02; done" });
  expect((await run("BashOutput", { bash_id: "bash_1", wait: true, timeout_ms: 30 })).content).toBe(
    "one \nStill running.",
  );
  await run("Bash", { command: "touch go" });
  expect((await run("BashOutput", { bash_id: "bash_1", filter: "(", wait: true })).failed).toBe(true);
  expect((await run("BashOutput", { bash_id: "bash_1", filter: "tw.", wait: true })).content).toBe(
    "€ two\nExit code 2.",
  );
  expect((await run("BashOutput", { bash_id: "bash_1" })).content).toBe("(no new output)\nExit code 2.");
});

test("unread background output is bounded", async () => {
  const { run } = await agentIn(folder());
  await run("Bash", { command: "seq 3000000", run_in_background: true });
  const { content } = await run("BashOutput", { bash_id: "bash_1", wait: true });
  expect(content).toMatch(/^1\n2\n.*bytes left out. The first 16 MB are in .*\n3000000\nExit code 0\.$/s);
  expect(content.length).toBeLessThan(50_300);
});

test("KillShell ends a command with its children, and only in its own session", async () => {
  const cwd = folder();
  const { run } = await agentIn(cwd);
  await run("Bash", { command: `${BROOD}; wait`, run_in_background: true });
  const pids = await broodIn(cwd);
  const stranger = await agentIn(cwd);
  expect((await stranger.run("KillShell", { shell_id: "bash_1" })).content).toMatch(/no background command "bash_1"/);
  expect((await run("KillShell", { shell_id: "bash_1" })).content).toMatch(/Stopped by KillShell\.$/);
  expect(pids.filter(isRunning)).toEqual([]);
});

test("at most 32 background commands run at once", async () => {
  const { turn } = await agentIn(folder());
  const results = await turn({
    calls: Array(33).fill({ name: "Bash", input: { command: "sleep 60", run_in_background: true } }),
  });
  expect(results.filter(({ failed }) => failed)).toEqual([
    { failed: true, content: expect.stringContaining("32 background") },
  ]);
});
