import { existsSync } from "node:fs";
import { join } from "node:path";
import { openApprovals, query } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { expect, test } from "vitest";
import { agent, allow, defer, deny, never, nextTurn, recording, runTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

const task = (prompt, more) =>
  call("Task", { subagent_type: "general-purpose", description: "A job", prompt, ...more });
const touch = (name = "made") => call("Bash", { command: `touch ${name}` });

/** Each conversation follows the script named by its first prompt. */
const scripts = (byPrompt) => (request) => {
  const steps = byPrompt[request.messages[0].content[0].text];
  const step = steps[request.messages.filter(({ role }) => role === "assistant").length];
  return typeof step === "function" ? step(request) : step;
};
const delegating = (childSteps, more) =>
  scripts({ "Do it.": [task("child", more), "Parent done.", "Parent again."], child: childSteps });
const subtypes = (events) => events.flatMap(({ subtype }) => (subtype?.startsWith("task_") ? subtype : []));

test("a child has its own context, and its requests reach the callback with its id", async () => {
  const canUseTool = recording();
  const seen = [];
  const watch = [{ hooks: [async (input) => void seen.push(input)] }];
  const hooks = { SubagentStart: watch, PreToolUse: watch, SubagentStop: watch };
  const { events, cwd, heard, toolResults } = await runTurn(delegating([touch(), "Child done."]), {
    canUseTool,
    hooks,
  });
  const started = events.find(({ subtype }) => subtype === "task_started");
  expect(canUseTool.asked.map(({ name, context }) => [name, context.agentID])).toEqual([
    ["Task", undefined],
    ["Bash", started.task_id],
  ]);
  expect(existsSync(join(cwd, "made"))).toBe(true);
  expect([heard().includes("Child done."), heard().includes("touch")]).toEqual([true, false]);
  expect(subtypes(events)).toEqual(["task_started", "task_progress", "task_notification"]);
  expect(events.find(({ status }) => status)).toMatchObject({
    status: "completed",
    summary: "Child done.",
    usage: { tool_uses: 1 },
  });
  expect(events.filter((event) => event.parent_tool_use_id === toolResults[1].id)).toHaveLength(3);
  expect(seen.map((input) => [input.hook_event_name, input.agent_type])).toEqual([
    ["PreToolUse", undefined],
    ["SubagentStart", "general-purpose"],
    ["PreToolUse", "general-purpose"],
    ["SubagentStop", "general-purpose"],
  ]);
});

const helper = (definition) => ({ agents: { helper: { description: "Helps", prompt: "You help.", ...definition } } });
test.each([
  ["the parent's deny", "general-purpose", { disallowedTools: ["Bash(touch:*)"] }],
  ["the parent's plan mode", "general-purpose", { permissionMode: "plan" }],
  ["the parent's tool list", "helper", { tools: ["Task", "Read"], ...helper({ tools: ["Bash"] }) }],
  [
    "being read-only, even under bypass",
    "Explore",
    { permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true },
  ],
  ["its own tool list", "helper", helper({ tools: ["Read"] })],
  ["a rule in its tool list", "helper", helper({ tools: ["Bash(git log:*)"] })],
  ["its own deny", "helper", helper({ disallowedTools: ["Bash(touch:*)"] })],
])("a child is held by %s", async (_, subagent_type, options) => {
  const { cwd, result, toolResults } = await runTurn(delegating([touch(), "Could not."], { subagent_type }), {
    canUseTool: allow,
    ...options,
  });
  expect([existsSync(join(cwd, "made")), result.result, toolResults.length]).toEqual([false, "Parent done.", 2]);
  expect(toolResults[0].text).toMatch(/^Permission denied|no tool named "Bash"/);
});

test("a child's tool list grants nothing, and binds its own children", async () => {
  const steps = scripts({
    "Do it.": [task("child", { subagent_type: "helper" }), "Done."],
    child: [touch("a"), task("grandchild"), "Done."],
    grandchild: [call("Write", { file_path: "b", content: "" }), "Done."],
  });
  const canUseTool = recording(deny);
  const { cwd } = await runTurn(steps, {
    ...helper({ tools: ["Task", "Bash"] }),
    allowedTools: ["Task", "Write"],
    canUseTool,
  });
  expect([existsSync(join(cwd, "a")), existsSync(join(cwd, "b")), canUseTool.asked.length]).toEqual([false, false, 1]);
});

test("Task(agent) rules name the type, and a grant made in one child holds in the next", async () => {
  const remember = async (_name, _input, { suggestions }) => ({
    behavior: "allow",
    remember: { rules: [suggestions[0]], scope: "session" },
  });
  const canUseTool = recording(remember);
  const steps = scripts({
    "Do it.": [task("child"), task("child"), task("child", { subagent_type: "Plan" }), "Done."],
    child: [touch(), "Done."],
  });
  const { result } = await runTurn(steps, {
    canUseTool,
    allowedTools: ["Task(general-purpose)"],
    disallowedTools: ["Task(Plan)"],
  });
  expect([canUseTool.asked.length, result.permission_denials.length]).toEqual([1, 1]);
});

test("children of one reply run side by side", async () => {
  let arrived = 0;
  const meet = async () => {
    arrived++;
    await expect.poll(() => arrived).toBe(2);
    return "Met.";
  };
  const steps = scripts({
    "Do it.": [{ calls: [...task("child").calls, ...task("child").calls] }, "Done."],
    child: [meet],
  });
  expect((await runTurn(steps, { canUseTool: allow })).toolResults.map(({ isError }) => isError)).toEqual([
    false,
    false,
  ]);
});

test("depth and number are bounded", async () => {
  const deep = await runTurn(scripts({ "Do it.": [task("Do it."), "Done."] }), { canUseTool: allow });
  expect([subtypes(deep.events).filter((name) => name === "task_started").length, deep.result.subtype]).toEqual([
    3,
    "success",
  ]);
  const many = await runTurn(scripts({ "Do it.": [...Array(101).fill(task("child")), "Done."], child: ["Done."] }), {
    allowedTools: ["Task"],
  });
  expect(many.toolResults.at(-1).text).toContain("at most 100");
});

test("a child that fails costs only its own call", async () => {
  const { result, toolResults } = await runTurn(delegating([{ fail: { status: 400 } }]), { canUseTool: allow });
  expect([result.subtype, toolResults[0].isError]).toEqual(["success", true]);
});

test("an interrupt settles the waits at every depth", async () => {
  const canUseTool = recording(never);
  const steps = scripts({ "Do it.": [task("child"), "Next."], child: [task("grandchild")], grandchild: [touch()] });
  const { session, turn } = await agent(steps, { canUseTool, allowedTools: ["Task"] });
  await session.send("Do it.");
  await expect.poll(() => canUseTool.asked.length).toBe(1);
  await session.interrupt();
  const { events, result } = await nextTurn(session);
  expect(events.flatMap(({ status }) => status ?? [])).toEqual(["stopped", "stopped"]);
  expect([result.subtype, canUseTool.asked[0].context.signal.aborted]).toEqual(["error_during_execution", true]);
  expect(await (await openApprovals()).list()).toEqual([]);
  expect((await turn()).result.result).toBe("Next.");
});

test.each([false, true])("a child parks and goes on in a later session (background: %s)", async (run_in_background) => {
  const parent = async () => {
    await expect
      .poll(async () => run_in_background && (await (await openApprovals()).list()).length === 0 && !answered)
      .toBe(false);
    await new Promise((resolve) => setTimeout(resolve, 50));
    return "Parent done.";
  };
  let answered = false;
  const steps = scripts({
    "Do it.": [task("child", { run_in_background }), parent, "Parent done."],
    child: [touch(), "Child done."],
  });
  const first = await runTurn(steps, { canUseTool: defer, allowedTools: ["Task"] });
  await first.session.close();
  expect(first.result.pending).toMatchObject([{ toolName: "Bash", agentID: expect.any(String) }]);
  await (await openApprovals()).answer(first.result.pending[0].id, { behavior: "allow" });
  answered = true;
  const second = await agent(steps, { resume: first.session.sessionId, canUseTool: deny });
  expect((await second.resume()).result.result).toBe("Parent done.");
  expect([existsSync(join(first.cwd, "made")), second.heard().includes("Child done.")]).toEqual([true, true]);
});

test("a background task outlives its turn, and stopTask ends it", async () => {
  const { session, events, result, turn, heard } = await runTurn(delegating([never], { run_in_background: true }), {
    canUseTool: allow,
  });
  expect(result.result).toBe("Parent done.");
  await expect(session.stopTask("nobody")).rejects.toMatchObject({ code: "task_not_found" });
  await session.stopTask(events.find(({ task_id }) => task_id).task_id);
  await session.idle();
  expect((await turn()).events[0]).toMatchObject({ subtype: "task_notification", status: "stopped" });
  expect(heard()).toContain("The user stopped this task.");
});

async function askingBetweenTurns(canUseTool, options) {
  let go;
  const turnOver = new Promise((resolve) => {
    go = resolve;
  });
  const steps = delegating([() => turnOver.then(() => touch()), "Child done."], { run_in_background: true });
  const run = await runTurn(steps, { canUseTool, allowedTools: ["Task"], ...options });
  go();
  await expect.poll(() => canUseTool.asked.length).toBe(1);
  return { ...run, steps };
}

test.each([never, defer])("an interrupt between turns ends a background task's request", async (answer) => {
  const { session } = await askingBetweenTurns(recording(answer));
  await session.interrupt();
  expect([await (await openApprovals()).list(), await session.idle()]).toEqual([[], { unfinished: false }]);
});

test("a task that parked between turns goes on only in its folder, with its hooks", async () => {
  const hooks = { PreToolUse: [{ hooks: [async () => ({})] }] };
  const { session, steps, cwd } = await askingBetweenTurns(recording(defer), { hooks });
  await session.close();
  for (const options of [{ hooks, cwd: folder() }, {}]) {
    const other = await agent(steps, { resume: session.sessionId, canUseTool: allow, ...options });
    await expect(other.session.resumeTurn()).rejects.toMatchObject({ code: "cannot_resume" });
    await other.session.close();
  }
  await (await agent(steps, { resume: session.sessionId, canUseTool: allow, hooks })).resume();
  expect(existsSync(join(cwd, "made"))).toBe(true);
});

test("query waits for a background task, and the model gets its report", async () => {
  const slow = () => new Promise((resolve) => setTimeout(resolve, 50, "Child done."));
  const model = scriptedModel(delegating([slow], { run_in_background: true }));
  const events = [];
  for await (const event of query({ prompt: "Do it.", options: { model, cwd: folder(), canUseTool: allow } }))
    events.push(event);
  expect(events.at(-1).result).toBe("Parent again.");
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain("Child done.");
});

test("resume goes on with an earlier child, of the type that was judged", async () => {
  const again = (subagent_type) => (request) =>
    task("more", { subagent_type, resume: /agent_[0-9a-f]{8}/.exec(JSON.stringify(request.messages))[0] });
  const steps = scripts({
    "Do it.": [task("child"), again("Explore"), again("general-purpose"), "Done."],
    child: ["First.", "Second."],
  });
  const { toolResults } = await runTurn(steps, { canUseTool: allow });
  expect(toolResults.map(({ text }) => text.slice(0, 7))).toEqual(["First.\n", "You sta", "Second."]);
});
