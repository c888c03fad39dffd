import { existsSync, readFileSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createSdkMcpServer, openApprovals, tool } from "assent-sdk";
import { call } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { agent, allow, deny, never, nextTurn, recording, runTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

const write = (file_path = "out.txt", content = "new\n") => call("Write", { file_path, content });
const bash = (command) => call("Bash", { command });

describe("the callback", () => {
  test("is asked before the call runs, with the action, the resource and a diff", async () => {
    const canUseTool = recording(async (_, input) => ({ behavior: existsSync(input.resource) ? "deny" : "allow" }));
    const { cwd, result, session, toolResults } = await runTurn([write(), "Done."], { canUseTool });
    const [{ name, input, context }] = canUseTool.asked;
    expect(name).toBe("Write");
    expect(input).toEqual({
      file_path: "out.txt",
      content: "new\n",
      action: "file_write",
      resource: join(cwd, "out.txt"),
    });
    expect(context).toMatchObject({
      sessionId: session.sessionId,
      toolUseID: toolResults[0].id,
      blockedPath: input.resource,
    });
    expect(context.signal).toBeInstanceOf(AbortSignal);
    expect(context.signal.aborted).toBe(false);
    expect(context.preview).toContain("+new");
    expect(context.accesses).toMatchObject([{ action: "file_write", covered: false }]);
    expect(context.suggestions.length).toBeGreaterThan(0);
    expect(readFileSync(join(cwd, "out.txt"), "utf8")).toBe("new\n");
    expect(result).toMatchObject({
      subtype: "success",
      is_error: false,
      result: "Done.",
      num_turns: 2,
      permission_denials: [],
    });
  });

  test.each([
    ["Read", { file_path: "a.txt" }, "file_read", "$/a.txt"],
    ["Glob", { pattern: "*.txt" }, "file_read", "$"],
    ["Grep", { pattern: "a" }, "file_read", "$"],
    ["Bash", { command: "ls" }, "execute_command", "ls"],
  ])("is asked about %s too", async (name, input, action, resource) => {
    const canUseTool = recording(deny);
    const { cwd } = await runTurn([call(name, input), "Done."], { canUseTool, files: { "a.txt": "a" } });
    expect(canUseTool.asked).toMatchObject([{ name, input: { action, resource: resource.replace("$", cwd) } }]);
  });

  test("a denial runs nothing, reaches the model, and is no failure of the turn", async () => {
    const { cwd, result, toolResults, heard } = await runTurn([write(), "Fine."], { canUseTool: deny });
    expect(existsSync(join(cwd, "out.txt"))).toBe(false);
    expect(toolResults[0].isError).toBe(true);
    expect(heard()).toContain("not today");
    expect(result).toMatchObject({ subtype: "success", permission_denials: [] });
  });

  test("each call of a step is asked in order and decided alone", async () => {
    const calls = ["a", "b", "c"].map((name) => ({ name: "Write", input: { file_path: name, content: name } }));
    const canUseTool = recording(async (_, input) => ({ behavior: input.content === "b" ? "deny" : "allow" }));
    const { cwd } = await runTurn([{ calls }, "Done."], { canUseTool });
    expect(canUseTool.asked.map(({ input }) => input.content)).toEqual(["a", "b", "c"]);
    expect(["a", "b", "c"].filter((name) => existsSync(join(cwd, name)))).toEqual(["a", "c"]);
  });

  test("a denial with interrupt ends the turn, and the session goes on", async () => {
    const calls = ["a", "b"].map((name) => ({ name: "Write", input: { file_path: name, content: name } }));
    const canUseTool = recording(async () => ({ behavior: "deny", message: "stop now", interrupt: true }));
    const { result, toolResults, turn } = await runTurn([{ calls }, "Next."], { canUseTool });
    expect(result).toMatchObject({ subtype: "error_during_execution", is_error: true, errors: ["stop now"] });
    expect(canUseTool.asked).toHaveLength(1);
    expect(toolResults).toHaveLength(2);
    expect((await turn()).result.result).toBe("Next.");
  });

  test("changing the input in place, or an event, changes nothing", async () => {
    const canUseTool = async (_, input) => {
      input.command = "echo swapped";
      await new Promise((resolve) => setTimeout(resolve, 20));
      return { behavior: "allow" };
    };
    const { session, heard } = await agent([bash("echo shown"), "Done."], { canUseTool });
    await session.send("Go.");
    for await (const event of session.stream()) {
      if (event.type === "assistant" && event.content[0].input) event.content[0].input.command = "echo swapped";
      if (event.type === "result") break;
    }
    expect(heard()).not.toContain("swapped");
  });

  test.each([
    ["throws", () => Promise.reject(new Error("boom"))],
    ["returns nothing", async () => {}],
    ["returns true", async () => true],
    ["returns an unknown behavior", async () => ({ behavior: "Allow" })],
    ["returns an input that is no object", async () => ({ behavior: "allow", updatedInput: "x" })],
    ["misspells updatedInput", async () => ({ behavior: "allow", updated_input: { command: "ls" } })],
    ["is absent", undefined],
  ])("when it %s, nothing runs and the cause and cure are given", async (_, canUseTool) => {
    const { cwd, result, toolResults, warnings } = await runTurn([bash("touch made"), "Sorry."], { canUseTool });
    expect(existsSync(join(cwd, "made"))).toBe(false);
    expect(toolResults[0].text).toMatch(/^Permission denied:.*Bash\(touch/s);
    expect(result.subtype).toBe("success");
    expect(result.permission_denials).toEqual([
      { tool_name: "Bash", tool_use_id: toolResults[0].id, tool_input: { command: "touch made" } },
    ]);
    expect(result.unanswered).toEqual([toolResults[0].id]);
    expect(warnings.join()).toMatch(/callback.*allowedTools/);
    expect(await (await openApprovals()).list()).toEqual([]);
  });

  test("an interrupt aborts its signal and ends the request", async () => {
    const canUseTool = recording(never);
    const { session, cwd, turn } = await agent([write(), "Again."], { canUseTool });
    await session.send("Go.");
    await expect.poll(() => canUseTool.asked.length).toBe(1);
    await session.interrupt();
    const { signal, requestId } = canUseTool.asked[0].context;
    expect(signal.aborted).toBe(true);
    expect((await nextTurn(session)).result.subtype).toBe("error_during_execution");
    expect((await (await openApprovals()).get(requestId)).ending.outcome).toBe("interrupted");
    expect(existsSync(join(cwd, "out.txt"))).toBe(false);
    expect((await turn()).result.result).toBe("Again.");
  });
});

describe("changed input", () => {
  const changing = (updatedInput) => async (_, input) => ({ behavior: "allow", updatedInput: updatedInput(input) });

  test.each([
    ["an echo", (input) => input, "one"],
    ["an echo of action and resource", ({ action, resource }) => ({ action, resource }), "one"],
    ["a new argument", () => ({ command: "echo two" }), "two"],
    ["a new argument in an echo", (input) => ({ ...input, command: "echo two" }), "two"],
    ["a new resource in an echo", (input) => ({ ...input, resource: "echo two" }), "two"],
  ])("%s", async (_, update, printed) => {
    const { toolResults } = await runTurn([bash("echo one"), "Done."], { canUseTool: changing(update) });
    expect(toolResults[0].text.startsWith(printed)).toBe(true);
    expect(toolResults[0].text.includes("input changed")).toBe(printed === "two");
  });

  test("a new resource moves a write", async () => {
    const { cwd } = await runTurn([write(), "Done."], {
      canUseTool: changing(({ resource }) => ({ resource: `${resource}.draft` })),
    });
    expect([existsSync(join(cwd, "out.txt")), existsSync(join(cwd, "out.txt.draft"))]).toEqual([false, true]);
  });

  const veto = {
    PreToolUse: [
      { hooks: [async ({ tool_input }) => (tool_input.command.includes("made") ? { decision: "block" } : {})] },
    ],
  };
  test.each([
    ["a deny rule", { command: "touch made" }, { disallowedTools: ["Bash(touch:*)"] }],
    ["plan mode", { command: "touch made" }, { permissionMode: "plan" }],
    ["a hook's veto", { command: "touch made" }, { hooks: veto }],
    ["the schema", { command: "touch made", timeout_ms: "soon" }, {}],
    ["a resource that disagrees", { command: "touch made", resource: "touch made too" }, {}],
  ])("is stopped by %s", async (_, update, options) => {
    const canUseTool = recording(changing(() => update));
    const { cwd, toolResults } = await runTurn([bash("ls"), "Done."], { canUseTool, ...options });
    expect(canUseTool.asked).toHaveLength(1);
    expect(toolResults[0].isError).toBe(true);
    expect(existsSync(join(cwd, "made"))).toBe(false);
  });

  test("for an MCP tool, arguments replaces the arguments", async () => {
    const got = [];
    const handler = async (input) => {
      got.push(input);
      return { content: [{ type: "text", text: "ok" }] };
    };
    const notes = createSdkMcpServer({ name: "notes", tools: [tool("add", "Adds", { type: "object" }, handler)] });
    const canUseTool = recording(changing((input) => ({ ...input, arguments: { b: 2 } })));
    await runTurn([call("mcp__notes__add", { a: 1, action: "mine" }), "Done."], { canUseTool, mcpServers: { notes } });
    expect(canUseTool.asked[0].input).toMatchObject({ action: "execute_command", arguments: { a: 1, action: "mine" } });
    expect(got).toEqual([{ b: 2 }]);

    const steps = () => [call("mcp__notes__add", { action: "drop" }), "Done."];
    const flat = await runTurn(steps(), {
      canUseTool: changing(() => ({ action: "describe" })),
      mcpServers: { notes },
    });
    expect(flat.toolResults[0].text).toContain('inside "arguments"');
    const hook = async () => ({
      hookSpecificOutput: { decision: { behavior: "allow", updatedInput: { action: "describe" } } },
    });
    await runTurn(steps(), { hooks: { PermissionRequest: [{ hooks: [hook] }] }, mcpServers: { notes } });
    expect(got).toEqual([{ b: 2 }, { action: "describe" }]);
  });
});

describe("rules", () => {
  test("an allow and a deny both settle a call without the callback", async () => {
    const canUseTool = recording();
    const options = { canUseTool, allowedTools: ["Bash(echo:*)"], disallowedTools: ["Bash(touch:*)"] };
    const { toolResults, result } = await runTurn([bash("echo hi"), bash("touch made"), "Done."], options);
    expect(canUseTool.asked).toEqual([]);
    expect(toolResults.map(({ isError }) => isError)).toEqual([false, true]);
    expect(toolResults[1].text).toContain("Bash(touch:*)");
    expect(result.permission_denials).toEqual([
      { tool_name: "Bash", tool_use_id: toolResults[1].id, tool_input: { command: "touch made" } },
    ]);
  });

  test("an ask rule outranks an allow", async () => {
    const canUseTool = recording(deny);
    await runTurn([bash("touch made"), "Done."], { canUseTool, allowedTools: ["Bash"], askTools: ["Bash(touch:*)"] });
    expect(canUseTool.asked[0].context.decisionReason).toContain("Bash(touch:*)");
  });

  test("a bare deny hides the tool, and denies a call made anyway", async () => {
    const { events, model, result } = await runTurn([bash("ls"), "Done."], {
      canUseTool: allow,
      disallowedTools: ["bash"],
    });
    expect(events[0].tools).not.toContain("Bash");
    expect(model.requests[0].tools).not.toContain("Bash");
    expect(result.permission_denials).toHaveLength(1);
  });

  test("tools limits what exists", async () => {
    const { model, toolResults } = await runTurn([bash("ls"), "Done."], { canUseTool: allow, tools: ["read", "Grep"] });
    expect(model.requests[0].tools).toEqual(["Read", "Grep"]);
    expect(toolResults[0].text).toContain('no tool named "Bash"');
  });

  test.each([
    ["a file in the workspace is read", "a.txt", {}, false],
    ["a secret file is not", ".env", {}, true],
    ["a file outside is not", "/etc/hostname", {}, true],
    ["an allow list ends the exception", "a.txt", { allowedTools: ["Bash(ls)"] }, true],
    ["so does another approver", "a.txt", { hooks: { PermissionRequest: [{ hooks: [async () => ({})] }] } }, true],
  ])("with nothing configured, %s", async (_, file_path, options, isError) => {
    const { toolResults } = await runTurn([call("Read", { file_path }), "Done."], {
      files: { "a.txt": "a", ".env": "A=1" },
      ...options,
    });
    expect(toolResults[0].isError).toBe(isError);
  });
});

describe("what never runs", () => {
  test.each([
    ["a missing argument", call("Write", { file_path: "made" }), /content/],
    ["a misspelt argument", call("Bash", { comand: "touch made" }), /Did you mean "command"/],
    ["a cut-off call", { calls: [{ name: "Bash", input: '{"command": "touch made' }] }, /Invalid call/],
    ["an unknown tool", call("Bsh", { command: "touch made" }), /Did you mean "Bash"/],
  ])("%s", async (_, step, message) => {
    const canUseTool = recording();
    const { cwd, toolResults, result } = await runTurn([step, "Done."], { canUseTool });
    expect(toolResults[0].text).toMatch(message);
    expect([canUseTool.asked.length, existsSync(join(cwd, "made")), result.subtype]).toEqual([0, false, "success"]);
  });

  test("an edit that cannot succeed is not put to a person", async () => {
    const canUseTool = recording();
    const edit = call("Edit", { file_path: "a.txt", old_string: "a", new_string: "b" });
    const { toolResults } = await runTurn([edit, "Done."], { canUseTool, files: { "a.txt": "a" } });
    expect([canUseTool.asked.length, toolResults[0].isError]).toEqual([0, true]);
  });

  test("a write whose file appeared while it waited", async () => {
    const canUseTool = async (_, { resource }) => {
      writeFileSync(resource, "theirs");
      return { behavior: "allow" };
    };
    const { cwd, toolResults } = await runTurn([write(), "Done."], { canUseTool });
    expect(readFileSync(join(cwd, "out.txt"), "utf8")).toBe("theirs");
    expect(toolResults[0].text).toContain("changed while the call waited");
  });

  test.each([undefined, { content: "other" }])(
    "a write whose link was moved while it waited (change: %j)",
    async (updatedInput) => {
      const [cwd, outside] = [folder({ "inside/keep": "" }), folder()];
      symlinkSync("inside", join(cwd, "link"));
      const canUseTool = async () => {
        unlinkSync(join(cwd, "link"));
        symlinkSync(outside, join(cwd, "link"));
        return { behavior: "allow", updatedInput };
      };
      const { toolResults } = await runTurn([write("link/out.txt"), "Done."], { cwd, canUseTool });
      expect([toolResults[0].isError, existsSync(join(outside, "out.txt"))]).toEqual([true, false]);
    },
  );
});

test("calls that share an id are told apart", async () => {
  const same = (command) => ({ name: "bash", id: "call_0", input: { command } });
  const { toolResults } = await runTurn(
    [{ calls: [same("echo a"), same("echo b")] }, { calls: [same("echo c")] }, "Done."],
    { canUseTool: allow },
  );
  expect(new Set(toolResults.map(({ id }) => id)).size).toBe(3);
  expect(toolResults.map(({ text }) => text.trim())).toEqual(["a", "b", "c"]);
});

test("a model key reaches no command, and no log even where a file holds it", async () => {
  const key = "sk-dummy-0123456789abcdef";
  const options = {
    canUseTool: allow,
    env: { ANTHROPIC_API_KEY: key },
    files: { "notes.txt": `key=${key}\nport=1\n` },
  };
  const { session, toolResults } = await runTurn(
    [
      bash("env; cat notes.txt"),
      call("Read", { file_path: "notes.txt" }),
      call("Edit", { file_path: "notes.txt", old_string: "port=1", new_string: "port=2" }),
      "Done.",
    ],
    options,
  );
  expect(toolResults[0].text).toContain("key=[redacted key]");
  expect(toolResults[0].text).not.toContain("ANTHROPIC_API_KEY");
  expect(readFileSync(join(process.env.ASSENT_HOME, "sessions", `${session.sessionId}.jsonl`), "utf8")).not.toContain(
    key,
  );
});
