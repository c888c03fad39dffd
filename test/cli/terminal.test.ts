import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { openApprovals } from "assent-sdk";
import { call } from "assent-sdk/testing";
import { expect, test } from "vitest";
import { builtPackage } from "../support/built.ts";
import { folder, writeFiles } from "../support/folder.ts";
import { command, KEYS, lastResult, mockModel } from "./support.ts";

const { inTerminal, run } = command(builtPackage().cli);
const { enter, ctrlC, ctrlD } = KEYS;
const touch = (name) => call("Bash", { command: `touch ${name}` });
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours are escape sequences
const COLOUR = /\x1b\[3\dm/;

async function agent(args, steps, { cwd = folder(), env = {} } = {}) {
  const model = await mockModel(steps);
  return { cwd, model, ...inTerminal([...args, "--no-sandbox"], { cwd, env: { ...model.env, ...env } }) };
}

test("a task: one call refused with a message, the next always allowed", async () => {
  const steps = [
    touch("a"),
    call("Bash", { command: "mkdir b" }),
    call("Bash", { command: "mkdir b" }),
    "All\x1b[2J done.",
  ];
  const { answer, shows, code, cwd, model, raw } = await agent(["make it"], steps);
  await shows("Sandbox off");
  await answer("Allow it?", `m${enter}`);
  await answer("instead?", `make a folder${enter}`);
  await shows("│ mkdir b");
  await answer("Allow it?", `a${enter}`);
  await answer("allow what?", enter);
  await shows("All\\x1b[2J done.");
  expect(await code).toBe(0);
  expect(readdirSync(cwd)).toEqual(["b"]);
  expect(JSON.stringify(model.requests[1].messages)).toContain("make a folder");
  expect(raw()).toMatch(COLOUR);
});

test("keys typed ahead approve nothing, nor does Ctrl-C; NO_COLOR holds", async () => {
  const { type, answer, code, cwd, raw } = await agent(["make it"], [touch("a")], { env: { NO_COLOR: "1" } });
  type(`y${enter}y${enter}`);
  await answer("Allow it?", `y${ctrlC}`);
  expect(await code).toBe(130);
  expect(readdirSync(cwd)).toEqual([]);
  expect(raw()).not.toMatch(COLOUR);
});

test("a conversation outlives an interrupt, and takes a paste as one prompt", async () => {
  const steps = [call("Bash", { command: "touch began; sleep 100" }), "Got both."];
  const { answer, type, shows, code, cwd, model } = await agent(["--allowed-tools", "Bash"], steps);
  await answer("> ", `/pln${enter}`);
  await shows('Did you mean "/plan"');
  await answer("> ", `wait${enter}`);
  await expect.poll(() => existsSync(join(cwd, "began"))).toBe(true);
  type(ctrlC);
  await answer("\n> ", `line one${enter}line two${enter}`);
  await shows("Got both.");
  await answer("> ", ctrlD);
  await shows("assent --resume");
  expect(await code).toBe(0);
  expect(lastResult(model)).toContain("line one\\nline two");
});

test("a task may start with a path, and /quit leaves", async () => {
  const { answer, shows, code } = await agent([], ["It is not."]);
  await answer("> ", `/usr is full${enter}`);
  await shows("It is not.");
  await answer("> ", `/quit${enter}`);
  expect(await code).toBe(0);
});

test("after SIGTERM at a menu, the request waits on, and it says how to finish the turn", async () => {
  const steps = [call("Bash", { command: "echo $PPID > pid" }), touch("a")];
  const { answer, shows, code, cwd } = await agent(["make it"], steps);
  await answer("Allow it?", `y${enter}`);
  await shows("│ touch a");
  await shows("Allow it?");
  process.kill(Number(readFileSync(join(cwd, "pid"), "utf8")), "SIGTERM");
  await shows("To go on: assent resume ");
  expect(await code).toBe(143);
  expect((await run(["approvals"])).stdout).toContain("touch a");
});

test("an answer from another process takes the menu away", async () => {
  const { shows, code, cwd } = await agent(["make it"], [touch("a"), "Done."]);
  await shows("Allow it?");
  const approvals = await openApprovals();
  await approvals.answer((await approvals.list())[0].id, { behavior: "allow" });
  await shows("no longer asked here");
  expect([await code, readdirSync(cwd)]).toEqual([0, ["a"]]);
});

test("a project is trusted once, and asked about again when its settings change", async () => {
  const allow = (rule) => ({ ".assent/settings.json": JSON.stringify({ permissions: { allow: [rule] } }) });
  const cwd = folder(allow("Bash(touch:*)"));
  const first = await agent(["go"], [touch("a"), "Done."], { cwd });
  await first.shows("Bash(touch:*)");
  await first.answer("Trust them?", `y${enter}`);
  expect(await first.code).toBe(0);
  expect(await (await agent(["go"], [touch("b"), "Done."], { cwd })).code).toBe(0);

  writeFiles(cwd, allow("Bash"));
  const changed = await agent(["go"], [touch("c"), "Done."], { cwd });
  await changed.answer("Trust them?", enter);
  await changed.answer("Allow it?", enter);
  expect(await changed.code).toBe(0);
  expect(readdirSync(cwd)).toEqual([".assent", "a", "b"]);
});

test("a parked turn is answered and resumed in a terminal", async () => {
  const model = await mockModel([touch("a"), touch("b"), "Done."]);
  const where = { cwd: folder(), env: model.env };
  const { stdout } = await run(["go", "--defer", "--no-sandbox", "--output-format", "json"], where);
  const [{ id, sessionId }] = JSON.parse(stdout).pending;
  const left = inTerminal(["approvals", "answer", id], where);
  await left.answer("Allow it?", ctrlC);
  expect(await left.code).toBe(130);
  const answering = inTerminal(["approvals", "answer", id], where);
  await answering.answer("Allow it?", `y${enter}`);
  expect(await answering.code).toBe(0);
  const resumed = inTerminal(["resume", sessionId], where);
  await resumed.shows("│ touch b");
  await resumed.answer("Allow it?", `y${enter}`);
  expect([await resumed.code, readdirSync(where.cwd)]).toEqual([0, ["a", "b"]]);
});

test("start offers the tour and a local model, and the tour follows the answers", async () => {
  const { answer, shows, code } = inTerminal(["start"], { cwd: folder() });
  await answer("open model on this machine", enter);
  await answer("Something else", `2${enter}`);
  await answer("Approve this plan?", enter);
  await answer("What should change?", `no pushing${enter}`);
  await shows("Run the test again");
  await answer("Approve this plan?", `y${enter}`);
  await shows("+  return Math.floor");
  await answer("Allow it?", `y${enter}`);
  await shows("PASS");
  expect(await code).toBe(0);
  expect(existsSync(process.env.ASSENT_HOME)).toBe(false);
});
