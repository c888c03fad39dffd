import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "assent-sdk/testing";
import { expect, test } from "vitest";
import { alive } from "../mcp/support.ts";
import { drivenSession } from "../support/driven-session.ts";
import { folder } from "../support/folder.ts";

const has = (text) => expect.stringContaining(text);
const print = (output) => `echo '${JSON.stringify(output)}'`;
const verdict = (fields) => print({ hookSpecificOutput: { hookEventName: "PreToolUse", ...fields } });

async function withHook(event, command, { matcher, timeout, ...options } = {}) {
  const hooks = { [event]: [{ matcher, hooks: [{ type: "command", command, timeout }] }] };
  const cwd = folder({ ".assent/settings.json": JSON.stringify({ hooks }) });
  const driven = await drivenSession({ cwd, settingSources: ["project"], allowedTools: ["Write"], ...options });
  return {
    ...driven,
    write: (content = "x") => driven.use("Write", { file_path: "out.txt", content }),
    read: (name) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), "utf8") : undefined),
  };
}

test("a hook gets its input, the project's folder and no model key", async () => {
  const command = 'cat > input.json; echo "$CLAUDE_PROJECT_DIR $ASSENT_PROJECT_DIR [$OPENAI_API_KEY] $MINE" > env.txt';
  const env = { OPENAI_API_KEY: "dummy-model-key", MINE: "kept" };
  const { write, read, cwd, session } = await withHook("PreToolUse", command, { env });
  await write("$(touch injected)");
  expect(JSON.parse(read("input.json"))).toMatchObject({
    hook_event_name: "PreToolUse",
    session_id: session.sessionId,
    cwd,
    tool_name: "Write",
    tool_input: { content: "$(touch injected)" },
  });
  expect([read("env.txt"), read("injected")]).toEqual([`${cwd} ${cwd} [] kept\n`, undefined]);
});

test.each([
  ["exit 2", "echo 'Not on Fridays.' >&2; exit 2", "Not on Fridays."],
  ["exit 2 in silence", "exit 2", "blocked"],
  ["a deny", verdict({ permissionDecision: "deny", permissionDecisionReason: "No." }), "No."],
  ["exit 1", "echo oops >&2; exit 1", "code 1. oops"],
  ["a missing script", "./gone.sh", "code 127"],
  ["a signal", "kill -9 $$", "SIGKILL"],
  ["broken JSON", `echo '{"decision": "block"'`, "not one JSON object"],
  ["a deny behind a stray line", `echo checking; ${verdict({ permissionDecision: "deny" })}`, "not one JSON object"],
  ["endless output", "yes", "more than 1 MB"],
])("%s blocks the call", async (_, command, reason) => {
  const { write, read } = await withHook("PreToolUse", command);
  expect(await write()).toMatchObject({ is_error: true, content: has(reason) });
  expect(read("out.txt")).toBeUndefined();
});

test.each([
  ["silence", "true", "x"],
  ["plain text", "echo looks fine", "x"],
  ["a rewrite", verdict({ updatedInput: { file_path: "out.txt", content: "new" } }), "new"],
])("%s lets it run", async (_, command, written) => {
  const { write, read } = await withHook("PreToolUse", command);
  await write();
  expect(read("out.txt")).toBe(written);
});

test("a hook need not read a large input", async () => {
  const { write, read } = await withHook("PreToolUse", "true");
  await write("x".repeat(500_000));
  expect(read("out.txt")).toHaveLength(500_000);
});

test("success grants nothing, and an allow does", async () => {
  for (const [command, written] of [
    ["true", undefined],
    [verdict({ permissionDecision: "allow" }), "x"],
  ]) {
    const { write, read } = await withHook("PreToolUse", command, { allowedTools: [] });
    await write();
    expect(read("out.txt")).toBe(written);
  }
});

test("the matcher picks the tools", async () => {
  const { write, read } = await withHook("PreToolUse", "exit 2", { matcher: "Bash|Edit" });
  await write();
  expect(read("out.txt")).toBe("x");
});

test("a late hook blocks, and what it started is stopped", async () => {
  const { write, read } = await withHook("PreToolUse", "sleep 600 & echo $! > pid; wait", { timeout: "1" });
  expect((await write()).is_error).toBe(true);
  await expect.poll(() => alive(Number(read("pid")))).toBe(false);
});

test("an interrupt stops a hook", async () => {
  const { session, turn, read } = await withHook("PreToolUse", "echo $$ > pid; exec sleep 600");
  const events = turn([call("Write", { file_path: "out.txt", content: "x" })]);
  await expect.poll(() => read("pid")).toBeTruthy();
  await session.interrupt();
  await events;
  await expect.poll(() => alive(Number(read("pid")))).toBe(false);
});

test("exit 2 from PermissionRequest denies without asking", async () => {
  const options = { allowedTools: [], canUseTool: () => ({ behavior: "allow" }) };
  const { write } = await withHook("PermissionRequest", "echo 'Frozen.' >&2; exit 2", options);
  expect(await write()).toMatchObject({ is_error: true, content: has("Frozen.") });
});

test.each(["UserPromptSubmit", "SessionStart"])("plain output of %s reaches the model", async (event) => {
  const { turn, model } = await withHook(event, "echo 'The branch is main.'");
  await turn();
  expect(JSON.stringify(model.requests[0])).toContain("The branch is main.");
});

test("exit 2 from UserPromptSubmit keeps the prompt from the model", async () => {
  const { turn, model } = await withHook("UserPromptSubmit", "echo 'No secrets.' >&2; exit 2");
  expect(JSON.stringify((await turn()).at(-1))).toContain("No secrets.");
  expect(model.requests).toEqual([]);
});

test("after a tool, exit 2 goes to the model and another failure to the host", async () => {
  const linted = await withHook("PostToolUse", "echo 'Line 3 is too long.' >&2; exit 2");
  await linted.write();
  expect(JSON.stringify(linted.model.requests.at(-1).messages)).toContain("Line 3 is too long.");

  const broken = await withHook("PostToolUse", "echo oops >&2; exit 1");
  expect((await broken.write()).is_error).toBeFalsy();
  expect(broken.warnings.join()).toContain("oops");
});

test("SessionEnd has run when close resolves", async () => {
  const { session, turn, read } = await withHook("SessionEnd", "cat > end.json");
  await turn();
  await session.close();
  expect(JSON.parse(read("end.json")).hook_event_name).toBe("SessionEnd");
});
