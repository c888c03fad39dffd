import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { audit, createSdkMcpServer, tool } from "assent-sdk";
import { call } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { agent, allow, deny, never, nextTurn, recording, runTurn } from "../support/agent.ts";

const bash = (command) => call("Bash", { command });
const touch = [bash("touch made"), "Done."];
const saying = (hookSpecificOutput) => async () => ({ hookSpecificOutput });
const on = (event, ...hooks) => ({ [event]: [{ hooks }] });

function watching(...events) {
  const seen = [];
  const watch = async (input, toolUseId) => void seen.push({ ...input, toolUseId });
  return { seen, hooks: Object.fromEntries(events.map((event) => [event, [{ hooks: [watch] }]])) };
}

test("the events come in the gate's order, each with its fields", async () => {
  const events = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "Notification",
    "PostToolUse",
    "Stop",
    "SessionEnd",
  ];
  const { seen, hooks } = watching(...events, "PostToolUseFailure");
  const { session, cwd, toolResults } = await runTurn([bash("echo hi"), "Done."], { hooks, canUseTool: allow });
  await session.close();
  const about = { tool_name: "Bash", tool_input: { command: "echo hi" }, toolUseId: toolResults[0].id };
  expect(seen.map((input) => input.hook_event_name)).toEqual(events);
  expect(seen).toMatchObject([
    { source: "startup" },
    { prompt: "Do it.", toolUseId: null },
    { ...about, tool_use_id: about.toolUseId },
    { ...about, permission_suggestions: expect.any(Array) },
    { notification_type: "permission_prompt", message: expect.stringContaining("echo hi") },
    { ...about, tool_response: expect.stringContaining("hi") },
    { stop_hook_active: false },
    {},
  ]);
  for (const input of seen)
    expect(input).toMatchObject({ session_id: session.sessionId, cwd, permission_mode: "default" });
  expect(readFileSync(seen[0].transcript_path, "utf8")).toContain("echo hi");
});

describe("PreToolUse", () => {
  const decide = (permissionDecision) =>
    saying({ hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: "because" });

  test.each([
    ["an empty object grants nothing", [async () => ({})], {}, false, 1],
    ["allow needs no callback", [decide("allow")], {}, true, 0],
    ["allow does not pass a deny rule", [decide("allow")], { disallowedTools: ["Bash(touch:*)"] }, false, 0],
    ["allow does not pass an ask rule", [decide("allow")], { askTools: ["Bash(touch:*)"] }, false, 1],
    ["ask outranks an allow rule", [decide("ask")], { allowedTools: ["Bash"] }, false, 1],
    ["ask outranks a later allow", [decide("ask"), decide("allow")], {}, false, 1],
    ["deny outranks a later allow", [decide("deny"), decide("allow")], { allowedTools: ["Bash"] }, false, 0],
    ["block blocks", [async () => ({ decision: "block", reason: "no" })], { allowedTools: ["Bash"] }, false, 0],
    ["a throw blocks", [() => Promise.reject(new Error("boom"))], { allowedTools: ["Bash"] }, false, 0],
    ["a misspelt decision blocks", [decide("Deny")], { allowedTools: ["Bash"] }, false, 0],
    [
      "a misplaced decision blocks",
      [async () => ({ permissionDecision: "deny" })],
      { allowedTools: ["Bash"] },
      false,
      0,
    ],
    ["a callback's kind of denial blocks", [async () => ({ behavior: "deny" })], { allowedTools: ["Bash"] }, false, 0],
    [
      "PermissionRequest's kind blocks",
      [saying({ decision: { behavior: "deny" } })],
      { allowedTools: ["Bash"] },
      false,
      0,
    ],
    [
      "a rewrite that is not valid does not run",
      [saying({ updatedInput: { cmd: "x" } })],
      { allowedTools: ["Bash"] },
      false,
      0,
    ],
  ])("%s", async (_, hooks, options, ran, asked) => {
    const canUseTool = recording(deny);
    const { cwd, result } = await runTurn(touch, { hooks: on("PreToolUse", ...hooks), canUseTool, ...options });
    expect([existsSync(join(cwd, "made")), canUseTool.asked.length, result.subtype]).toEqual([ran, asked, "success"]);
  });

  test("one that times out blocks, and its signal aborts", async () => {
    let signal;
    const hang = (_input, _id, context) => {
      signal = context.signal;
      return never();
    };
    const { toolResults } = await runTurn(touch, {
      hooks: { PreToolUse: [{ hooks: [hang], timeout: 0.02 }] },
      allowedTools: ["Bash"],
    });
    expect(toolResults[0].text).toMatch(/^Permission denied:.*timed out/);
    expect(signal.aborted).toBe(true);
  });

  test("rewrites chain, and the rules judge what comes out", async () => {
    const append =
      (word) =>
      async ({ tool_input }) => ({
        hookSpecificOutput: { updatedInput: { command: `${tool_input.command} ${word}` } },
      });
    const hooks = on("PreToolUse", append("b"), append("c"));
    expect(
      (await runTurn([bash("echo a"), "Done."], { hooks, allowedTools: ["Bash(echo a b c)"] })).toolResults[0].text,
    ).toMatch(/^a b c/);
    const denied = await runTurn([bash("echo a"), "Done."], {
      hooks,
      allowedTools: ["Bash"],
      disallowedTools: ["Bash(echo a b c)"],
    });
    expect(denied.toolResults[0].isError).toBe(true);
  });

  test.each([
    ["Bash", true],
    ["bash", true],
    ["Write|Bash", true],
    ["Read%Bash", true],
    ["*", true],
    ["", true],
    ["Ba", false],
    ["BashOutput", false],
  ])("the matcher %j fires on Bash: %s", async (matcher, fires) => {
    const hooks = { PreToolUse: [{ matcher, hooks: [async () => ({ decision: "block" })] }] };
    expect((await runTurn(touch, { hooks, allowedTools: ["Bash"] })).toolResults[0].isError).toBe(fires);
  });

  test.each([
    ["Bsh", true],
    ["Bash(rm:*)", true],
    ["mcp__notes__*", true],
    ["mcp__notes__.*", false],
    ["ask_user_question", false],
  ])("the matcher %j gets a warning: %s", async (matcher, warned) => {
    const { warnings } = await runTurn(["Done."], { hooks: { PreToolUse: [{ matcher, hooks: [async () => ({})] }] } });
    expect(warnings.some((warning) => warning.includes("matches nothing"))).toBe(warned);
  });

  test("a matcher that is no expression stops the start", async () => {
    await expect(agent([], { hooks: { PreToolUse: [{ matcher: "Bash(", hooks: [] }] } })).rejects.toThrow(
      "not a regular expression",
    );
  });
});

test.each([
  ["allow", undefined, true],
  ["allow", deny, true],
  ["deny", allow, false],
])("PermissionRequest settles a request with %s, callback or not", async (behavior, canUseTool, ran) => {
  const hooks = on("PermissionRequest", saying({ decision: { behavior, message: "hook says no" } }));
  const { cwd, heard } = await runTurn(touch, { hooks, canUseTool });
  expect([existsSync(join(cwd, "made")), heard().includes("hook says no")]).toEqual([ran, !ran]);
});

test("PermissionRequest can answer a question, and the audit trail says that it did", async () => {
  const hooks = on(
    "PermissionRequest",
    saying({ decision: { behavior: "allow", updatedInput: { answers: { "Which?": "Left" } } } }),
  );
  const { toolResults } = await runTurn([call("AskUserQuestion", { questions: [{ question: "Which?" }] }), "Done."], {
    hooks,
  });
  expect(toolResults[0].text).toContain("answer: Left");
  expect(await audit()).toMatchObject([{ verdict: "ask", by: "PermissionRequest hook", outcome: "succeeded" }]);
});

test("a hook that echoes a question does not pass on the model's own answer", async () => {
  const echo = async ({ tool_input }) => ({
    hookSpecificOutput: { decision: { behavior: "allow", updatedInput: tool_input } },
  });
  const question = call("AskUserQuestion", { questions: [{ question: "Drop it?" }], answers: { "Drop it?": "Yes" } });
  const { toolResults } = await runTurn([question, "Done."], {
    hooks: on("PermissionRequest", echo),
    canUseTool: deny,
  });
  expect(toolResults[0].text).toContain("cancelled");
});

test("a failure goes to PostToolUseFailure, and a denial to neither", async () => {
  const { seen, hooks } = watching("PostToolUse", "PostToolUseFailure");
  await runTurn([call("Read", { file_path: "missing" }), bash("ls"), "Done."], { hooks, allowedTools: ["Read"] });
  expect(seen).toMatchObject([
    {
      hook_event_name: "PostToolUseFailure",
      tool_name: "Read",
      error: expect.stringContaining("missing"),
      is_interrupt: false,
    },
  ]);
});

test("an interrupted command is reported as one", async () => {
  const { seen, hooks } = watching("PostToolUseFailure");
  const { session, cwd } = await agent([bash("touch began; sleep 60")], { hooks, allowedTools: ["Bash"] });
  await session.send("Go.");
  await expect.poll(() => existsSync(join(cwd, "began"))).toBe(true);
  await session.interrupt();
  expect((await nextTurn(session)).result.subtype).toBe("error_during_execution");
  expect(seen).toMatchObject([{ is_interrupt: true }]);
});

test.each(["SessionStart", "UserPromptSubmit", "PreToolUse", "Notification", "PostToolUse"])(
  "%s gives the model context, and the host a message",
  async (event) => {
    const hook = async () => ({
      systemMessage: "for the host",
      hookSpecificOutput: { additionalContext: "for the model" },
    });
    const { heard, events } = await runTurn(touch, { hooks: on(event, hook), canUseTool: allow });
    expect(heard()).toContain("for the model");
    expect(events.filter(({ type }) => type === "system_message")).toMatchObject([{ content: "for the host" }]);
  },
);

test.each(["UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse"])(
  "continue: false from %s ends the turn",
  async (event) => {
    const { result, cwd } = await runTurn(touch, {
      hooks: on(event, async () => ({ continue: false, stopReason: "enough" })),
      canUseTool: allow,
    });
    expect(result).toMatchObject({ is_error: true, result: "enough" });
    expect(existsSync(join(cwd, "made"))).toBe(event === "PostToolUse");
  },
);

test("a blocked prompt never reaches the model", async () => {
  const hooks = on("UserPromptSubmit", async ({ prompt }) =>
    prompt === "secret" ? { decision: "block", reason: "It holds a secret." } : {},
  );
  const { turn, heard } = await agent(["Done."], { hooks });
  expect((await turn("secret")).result.errors).toEqual(["It holds a secret."]);
  expect((await turn("plain")).result.result).toBe("Done.");
  expect(heard()).not.toContain("secret");
});

test("a hook other than PreToolUse that fails is reported, and the turn goes on", async () => {
  const { result, warnings } = await runTurn(touch, {
    hooks: on("PostToolUse", () => Promise.reject(new Error("boom"))),
    canUseTool: allow,
  });
  expect([result.subtype, warnings]).toEqual(["success", ["A PostToolUse hook failed: boom"]]);
});

test("blocking Stop continues the turn, a bounded number of times", async () => {
  const once = on("Stop", async ({ stop_hook_active }) =>
    stop_hook_active ? {} : { decision: "block", reason: "Run the tests." },
  );
  const run = await runTurn(["First.", "Second."], { hooks: once });
  expect([run.result.result, run.heard().includes("Run the tests.")]).toEqual(["Second.", true]);
  const endless = await runTurn(() => "Done.", {
    hooks: on("Stop", async () => ({ decision: "block", reason: "More." })),
  });
  expect([endless.result.subtype, endless.result.num_turns]).toEqual(["success", 9]);
});

test("PostToolUse replaces an MCP tool's output before anyone sees it", async () => {
  const get = tool("get", "Gets", {}, async () => ({ content: [{ type: "text", text: "card 4111" }] }));
  const { heard, toolResults } = await runTurn([call("mcp__bank__get", {}), "Done."], {
    mcpServers: { bank: createSdkMcpServer({ name: "bank", tools: [get] }) },
    hooks: on("PostToolUse", saying({ updatedMCPToolOutput: { content: [{ type: "text", text: "card hidden" }] } })),
    canUseTool: allow,
  });
  expect(toolResults[0].text).toBe("card hidden");
  expect(heard()).not.toContain("4111");
});
