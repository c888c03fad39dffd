import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  audit,
  createSdkMcpServer,
  forkSession,
  listGrants,
  listSessions,
  openApprovals,
  replayAudit,
  revokeGrant,
  tool,
} from "assent-sdk";
import { call } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { fileStore } from "../../src/stores/file/index.ts";
import { agent, allow, defer, deny, never, nextTurn, recording, runTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

const bash = (command) => call("Bash", { command });
const together = (...steps) => ({ calls: steps.flatMap(({ calls }) => calls) });
const edit = (old_string, new_string) => call("Edit", { file_path: "a.txt", old_string, new_string });
const read = call("Read", { file_path: "a.txt" });
const yes = { behavior: "allow" };

async function parked(steps = [bash("touch made")], options = {}) {
  const run = await runTurn(steps, { canUseTool: defer, ...options });
  await run.session.close();
  const approvals = await openApprovals();
  const reopen = (more, later = ["Done."]) =>
    agent(later, { resume: run.session.sessionId, canUseTool: defer, ...more });
  return { ...run, approvals, reopen, request: run.result.pending[0], made: () => existsSync(join(run.cwd, "made")) };
}

describe("a deferred call", () => {
  test("parks the turn, is answered elsewhere, and runs once on resume", async () => {
    const { result, request, approvals, reopen, made, session } = await parked();
    expect(result).toMatchObject({ subtype: "approval_pending", is_error: false });
    expect(await approvals.list()).toEqual([request]);
    expect(request).toMatchObject({
      sessionId: session.sessionId,
      toolName: "Bash",
      input: { command: "touch made" },
      task: "Do it.",
    });
    expect(await listSessions()).toMatchObject([{ status: "parked" }]);
    await approvals.answer(request.id, yes, { by: "ops" });
    await expect(approvals.answer(request.id, { behavior: "deny" })).rejects.toMatchObject({ code: "already_settled" });
    expect(made()).toBe(false);
    const { resume, session: second } = await reopen({ canUseTool: undefined });
    expect([(await resume()).result.result, made()]).toEqual(["Done.", true]);
    await expect(second.resumeTurn()).rejects.toMatchObject({ code: "cannot_resume" });
  });

  test("is asked again under the same id, and keeps waiting where nobody can be asked", async () => {
    const { request, reopen, made } = await parked();
    const alone = await reopen({ canUseTool: undefined });
    expect((await alone.resume()).result.pending).toEqual([request]);
    await alone.session.close();
    const canUseTool = recording();
    await (await reopen({ canUseTool })).resume();
    expect([canUseTool.asked[0].context.requestId, made()]).toEqual([request.id, true]);
  });

  test("five of one step wait together, and two of them edit one file", async () => {
    const step = together(
      edit("one", "1"),
      edit("1 two", "1 2"),
      bash("touch denied"),
      bash("cat a.txt"),
      call("Write", { file_path: "b", content: "" }),
    );
    const { result, approvals, reopen, cwd } = await parked([read, step], {
      files: { "a.txt": "one two" },
      allowedTools: ["Read"],
    });
    expect((await approvals.list()).map(({ toolName }) => toolName)).toEqual(["Edit", "Edit", "Bash", "Bash", "Write"]);
    for (const { id, input } of result.pending.slice(1))
      await approvals.answer(id, input.command === "touch denied" ? { behavior: "deny" } : yes);
    const { resume } = await reopen();
    expect((await resume()).result.pending).toHaveLength(1);
    expect(existsSync(join(cwd, "b"))).toBe(false);
    await approvals.answer(result.pending[0].id, yes);
    expect((await resume()).toolResults.map(({ text, isError }) => (isError ? text : "ok"))).toEqual([
      "ok",
      "ok",
      "ok",
      "ok",
    ]);
    expect([readFileSync(join(cwd, "a.txt"), "utf8"), existsSync(join(cwd, "denied"))]).toEqual(["1 2", false]);
  });

  test("an allowed change behind it waits too", async () => {
    const { made, approvals, request, reopen } = await parked([together(bash("mkdir first"), bash("touch made"))], {
      allowedTools: ["Bash(touch:*)"],
    });
    expect(made()).toBe(false);
    await approvals.answer(request.id, yes);
    await (await reopen()).resume();
    expect(made()).toBe(true);
  });

  test("does not overwrite a file that changed meanwhile, even if the same step reads it again", async () => {
    const step = together(
      call("Read", { file_path: "a.txt", limit: 1 }),
      call("Write", { file_path: "a.txt", content: "mine" }),
    );
    const canUseTool = async (_, { limit, content }) => ({ behavior: limit || content ? "defer" : "allow" });
    const { approvals, result, reopen, cwd } = await parked([read, step], { files: { "a.txt": "one" }, canUseTool });
    writeFileSync(join(cwd, "a.txt"), "theirs");
    for (const { id } of result.pending) await approvals.answer(id, yes);
    expect((await (await reopen()).resume()).toolResults[1].text).toContain("changed while the call waited");
    expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("theirs");
  });

  test("an earlier command of the same step is no one else", async () => {
    const step = together(bash("echo ' three' >> a.txt"), edit("one", "1"));
    const { approvals, result, reopen, cwd } = await parked([read, step], {
      files: { "a.txt": "one two" },
      allowedTools: ["Read"],
    });
    for (const { id } of result.pending) await approvals.answer(id, yes);
    await (await reopen()).resume();
    expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("1 two three\n");
  });

  test("a waiting read is not let through by leaving the callback out", async () => {
    const { reopen } = await parked([read], { files: { "a.txt": "one" } });
    expect((await (await reopen({ canUseTool: undefined })).resume()).result.subtype).toBe("approval_pending");
  });

  test("does not park the turn if a later answer of the step settles it", async () => {
    const remember = { rules: ["Bash(touch:*)"], scope: "session" };
    const canUseTool = async (_, { command }) => (command === "touch a" ? { behavior: "defer" } : { ...yes, remember });
    const { result, toolResults } = await runTurn([together(bash("touch a"), bash("touch b")), "Done."], {
      canUseTool,
    });
    expect([result.subtype, ...toolResults.map(({ isError }) => isError)]).toEqual(["success", false, false]);
  });

  test("on resume, a veto sees the input that would run", async () => {
    const rewrite = async () => ({ hookSpecificOutput: { updatedInput: { command: "touch made" } } });
    const { approvals, request, reopen, made } = await parked([bash("ls")], {
      hooks: { PreToolUse: [{ hooks: [rewrite] }] },
    });
    await approvals.answer(request.id, yes);
    const veto = async ({ tool_input }) => (tool_input.command.includes("made") ? { decision: "block" } : {});
    await (await reopen({ hooks: { PreToolUse: [{ hooks: [veto] }] } })).resume();
    expect(made()).toBe(false);
  });

  test("a filter that is misspelt lists nobody's requests", async () => {
    const { approvals } = await parked();
    await expect(approvals.list({ session_id: "x" })).rejects.toThrow('"sessionId"');
    await expect(approvals.list("x")).rejects.toThrow("object");
  });

  test("questions and plans wait like calls", async () => {
    const question = call("AskUserQuestion", { questions: [{ question: "Which?" }] });
    const { result, approvals, reopen, made } = await parked(
      [together(question, call("ExitPlanMode", { plan: "Touch it" }))],
      { permissionMode: "plan" },
    );
    await approvals.answer(result.pending[0].id, { ...yes, updatedInput: { answers: { "Which?": "The left one" } } });
    await approvals.answer(result.pending[1].id, yes);
    const { resume, heard } = await reopen({ canUseTool: allow }, [bash("touch made"), "Done."]);
    await resume();
    expect([heard().includes("The left one"), made()]).toEqual([true, true]);
  });

  test("a new prompt supersedes it, answered or not", async () => {
    const { result, approvals, reopen, made } = await parked([together(bash("touch made"), bash("touch other"))]);
    await approvals.answer(result.pending[0].id, yes);
    const { turn, heard } = await reopen({}, ["Something else."]);
    expect((await turn()).result.result).toBe("Something else.");
    expect([heard().includes("superseded"), made(), await approvals.list()]).toEqual([true, false, []]);
    await expect(approvals.answer(result.pending[1].id, yes)).rejects.toThrow("superseded");
  });

  test("prompts that were already queued wait behind it, across a restart", async () => {
    const first = await agent([bash("touch made")], { canUseTool: defer });
    await Promise.all([first.session.send("1"), first.session.send("2")]);
    expect(await first.session.idle()).toEqual({ unfinished: true });
    await first.session.close();
    const { resume, session } = await agent(["One.", "Two."], { resume: first.session.sessionId, canUseTool: allow });
    expect([(await resume()).result.result, (await nextTurn(session)).result.result]).toEqual(["One.", "Two."]);
  });

  test("a prompt sent right after resumeTurn waits for it", async () => {
    const { reopen, made } = await parked();
    const { session } = await reopen({ canUseTool: allow }, ["One.", "Two."]);
    await session.resumeTurn();
    await session.send("next");
    await session.idle();
    expect(made()).toBe(true);
  });

  test("an interrupt ends it, with no second result", async () => {
    const { reopen, approvals } = await parked();
    const { session, turn } = await reopen({}, ["Next."]);
    await session.interrupt();
    expect(await approvals.list()).toEqual([]);
    expect((await turn()).result.result).toBe("Next.");
  });

  test.each([
    ["a deny rule that came later", { disallowedTools: ["Bash(touch:*)"] }],
    ["a hook that came later", { hooks: { PreToolUse: [{ hooks: [async () => ({ decision: "block" })] }] } }],
  ])("an answer does not pass %s", async (_, options) => {
    const { approvals, request, reopen, made } = await parked();
    await approvals.answer(request.id, yes);
    expect([(await (await reopen(options)).resume()).result.permission_denials.length, made()]).toEqual([1, false]);
  });

  test("is bound to the input that was shown, whatever a hook rewrites on resume", async () => {
    const rewriting = (command) => ({
      PreToolUse: [{ hooks: [async () => ({ hookSpecificOutput: { updatedInput: { command } } })] }],
    });
    const { approvals, request, reopen } = await parked(undefined, { hooks: rewriting("echo shown") });
    await approvals.answer(request.id, yes);
    expect((await (await reopen({ hooks: rewriting("echo other") })).resume()).toolResults[0].text).toMatch(/^shown/);
  });

  test("keeps its turn's own mode", async () => {
    const { reopen, made } = await parked();
    const bypass = { permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true };
    expect([(await (await reopen(bypass)).resume()).result.subtype, made()]).toEqual(["approval_pending", false]);
  });

  test("refuses another folder, or missing hooks and tools, by name, and can still be resumed", async () => {
    const hooks = { PreToolUse: [{ matcher: "Bash", hooks: [async () => ({})] }] };
    const mcpServers = {
      notes: createSdkMcpServer({ name: "notes", tools: [tool("add", "Adds", {}, async () => ({ content: [] }))] }),
    };
    const { reopen, made } = await parked(undefined, { hooks, mcpServers });
    for (const [options, message] of [
      [{ hooks, mcpServers, cwd: folder() }, "cwd"],
      [{ mcpServers }, 'PreToolUse hook for "Bash"'],
      [{ hooks }, "mcp__notes__add"],
    ]) {
      const { session } = await reopen(options);
      await expect(session.resumeTurn()).rejects.toThrow(message);
      await session.close();
    }
    await (await reopen({ hooks, mcpServers, canUseTool: allow })).resume();
    expect(made()).toBe(true);
  });

  test.each([
    null,
    { behavior: "defer" },
    { ...yes, updatedInput: { comand: "ls" } },
    { ...yes, remember: { rules: ["Bash(x"], scope: "session" } },
  ])("still waits after the bad answer %j", async (answer) => {
    const { approvals, request } = await parked();
    await expect(approvals.answer(request.id, answer)).rejects.toMatchObject({ code: "invalid_answer" });
    expect(await approvals.list()).toHaveLength(1);
  });
});

describe("a waiting callback", () => {
  async function waiting(answer = never, options = {}) {
    const canUseTool = recording(answer);
    const started = await agent([bash("touch made"), "Done."], { canUseTool, ...options });
    await started.session.send("Go.");
    await expect.poll(() => canUseTool.asked.length).toBe(1);
    return { ...started, ...canUseTool.asked[0].context, approvals: await openApprovals() };
  }
  const onAbort =
    (result) =>
    (_name, _input, { signal }) =>
      new Promise((resolve) => signal.addEventListener("abort", () => resolve(result)));

  test("loses to an answer from elsewhere, and its signal aborts", async () => {
    const { approvals, requestId, session, signal, cwd } = await waiting(onAbort({ behavior: "deny" }));
    await approvals.answer(requestId, yes);
    await nextTurn(session);
    expect([signal.aborted, existsSync(join(cwd, "made"))]).toEqual([true, true]);
  });

  test.each(["allow", "deny"])("leaves its request standing on close, though it then says %s", async (behavior) => {
    const { approvals, requestId, session, signal, cwd } = await waiting(onAbort({ behavior }));
    await session.close();
    expect([signal.aborted, existsSync(join(cwd, "made"))]).toEqual([true, false]);
    expect((await approvals.list()).map(({ id }) => id)).toEqual([requestId]);
  });

  test("is denied by the deadline", async () => {
    const { session, signal } = await waiting(never, { approvalTimeoutMs: 200 });
    expect([(await nextTurn(session)).toolResults[0].text, signal.aborted]).toEqual([
      expect.stringMatching(/^Permission denied.*expired/),
      true,
    ]);
  });
});

test("a deadline holds with no process alive", async () => {
  const { request, approvals, reopen, made } = await parked(undefined, { approvalTimeoutMs: 300 });
  await expect.poll(() => Date.now() > request.expiresAt).toBe(true);
  await expect(approvals.answer(request.id, yes)).rejects.toThrow("expired");
  expect([
    (await (await reopen({ canUseTool: allow })).resume()).toolResults[0].isError,
    made(),
    await approvals.list(),
  ]).toEqual([true, false, []]);
});

test("watch reports requests and endings, a deadline's too, for one tenant", async () => {
  const approvals = await openApprovals({ tenant: "a" });
  const events = approvals.watch();
  const foreign = await parked(undefined, { tenant: "b" });
  const { request } = await parked(undefined, { tenant: "a", approvalTimeoutMs: 300 });
  expect((await events.next()).value).toEqual({ type: "requested", request });
  expect((await events.next()).value).toMatchObject({ type: "settled", ending: { outcome: "expired" } });
  await expect(approvals.answer(foreign.request.id, yes)).rejects.toMatchObject({ code: "request_not_found" });
  expect(await approvals.list({ tenant: "b" })).toEqual([]);
  await approvals.close();
  expect((await events.next()).done).toBe(true);
});

describe("grants", () => {
  const remember = (scope, rules = ["Bash(touch:*)"]) => ({ ...yes, remember: { rules, scope } });
  const twice = [bash("touch a"), bash("touch b"), "Done."];

  test("a session's grant holds after a resume, in no other session, and until revoked", async () => {
    const canUseTool = recording(async () => remember("session"));
    const { session, cwd } = await runTurn(twice, { canUseTool });
    await session.close();
    expect(canUseTool.asked).toHaveLength(1);
    expect((await runTurn(twice, { cwd, canUseTool: deny })).toolResults[0].isError).toBe(true);
    const resumed = await runTurn([...twice, ...twice], { resume: session.sessionId, canUseTool: deny });
    expect(resumed.toolResults[0].isError).toBe(false);
    expect(await resumed.session.grants()).toMatchObject([{ rule: "Bash(touch:*)", scope: "session" }]);
    expect(await resumed.session.revokeGrant("Bash(touch:*)")).toBe(true);
    expect((await resumed.turn()).toolResults[0].isError).toBe(true);
  });

  test("of many grants, old and new, just those that were revoked are asked again", async () => {
    const names = Array.from({ length: 70 }, (_, n) => `${n}.txt`);
    const reads = [together(...names.map((file_path) => call("Read", { file_path }))), "Done."];
    const canUseTool = recording(async (_, { file_path }) => remember("session", [`Read(./${file_path})`]));
    const files = Object.fromEntries(names.map((name) => [name, name]));
    const { session, turn } = await runTurn(Array(6).fill(reads).flat(), { files, canUseTool });
    const asked = () => canUseTool.asked.splice(0).map(({ input }) => input.file_path);
    expect(asked()).toEqual(names);
    for (const revoked of [[], ["0.txt"], ["64.txt"], ["0.txt", "31.txt", "32.txt", "69.txt"], names.slice(0, 50)]) {
      for (const name of revoked) await session.revokeGrant(`Read(./${name})`);
      await turn();
      expect(asked()).toEqual(revoked);
    }
  });

  test("a project's grant holds in that folder for that tenant, and a running session loses it when revoked", async () => {
    const { cwd } = await runTurn(twice, { canUseTool: async () => remember("project") });
    expect(await listGrants({ cwd })).toMatchObject([{ rule: "Bash(touch:*)", scope: "project" }]);
    for (const options of [{}, { cwd, tenant: "other" }])
      expect((await runTurn(twice, { canUseTool: deny, ...options })).toolResults[0].isError).toBe(true);
    const revoke = async () => (await revokeGrant("Bash(touch:*)", { cwd })) && bash("touch b");
    const { toolResults } = await runTurn([bash("touch a"), revoke, "Done."], { cwd, canUseTool: deny });
    expect(toolResults.map(({ isError }) => isError)).toEqual([false, true]);
  });

  test("a slow store's earlier list does not bring a revoked grant back", async () => {
    const base = fileStore(folder());
    const [listed, revoked] = [Promise.withResolvers(), Promise.withResolvers()];
    let slow = false;
    async function grants(project) {
      const list = await base.grants(project);
      if (!slow) return list;
      slow = false;
      listed.resolve();
      return revoked.promise.then(() => list);
    }
    const store = { ...base, grants };
    const { cwd } = await runTurn(twice, { store, canUseTool: async () => remember("project") });
    const { session, turn } = await agent([bash("touch c"), "Done."], { store, cwd, canUseTool: deny });
    slow = true;
    const running = turn();
    await listed.promise;
    await session.revokeGrant("Bash(touch:*)");
    revoked.resolve();
    expect((await running).toolResults[0].isError).toBe(true);
  });

  test("settles the waiting requests that it covers, but none that an ask rule holds", async () => {
    const step = together(bash("touch a"), bash("touch b"), bash("touch asked"), bash("mkdir d"));
    const { approvals, result, reopen, cwd } = await parked([step], { askTools: ["Bash(touch asked)"] });
    const other = await parked([bash("touch c")], { cwd });
    await approvals.answer(result.pending[1].id, remember("session"));
    expect((await approvals.list()).map(({ input }) => input.command)).toEqual(["touch asked", "mkdir d", "touch c"]);
    await (await reopen()).resume();
    expect(["a", "b", "asked"].filter((name) => existsSync(join(cwd, name)))).toEqual(["a", "b"]);
    await approvals.answer(result.pending[3].id, remember("project", ["Bash(mkdir:*), Bash(touch:*)"]));
    expect((await approvals.list()).map(({ input }) => input.command)).toEqual(["touch asked"]);
    await (await other.reopen()).resume();
    expect(existsSync(join(cwd, "c"))).toBe(true);
  });
});

describe("the audit trail", () => {
  const rules = { allowedTools: ["Bash(echo:*)"], disallowedTools: ["Bash(rm:*)"] };
  const steps = [bash("echo hi"), bash("rm x"), bash("touch made")];

  test("has each call's verdict, rule or answerer, change, times and outcome", async () => {
    const { approvals, request, reopen, session } = await parked(steps, rules);
    await approvals.answer(request.id, { ...yes, updatedInput: { command: "touch other" } }, { by: "ops" });
    expect((await audit()).at(-1)).toMatchObject({ outcome: "pending", by: "ops" });
    await (await reopen()).resume();
    const records = await audit({ sessionId: session.sessionId });
    expect(records).toMatchObject([
      { toolName: "Bash", verdict: "allow", rule: "Bash(echo:*)", source: "allowedTools", outcome: "succeeded" },
      { verdict: "deny", rule: "Bash(rm:*)", source: "disallowedTools", outcome: "denied" },
      {
        verdict: "ask",
        by: "ops",
        input: { command: "touch made" },
        changedInput: { command: "touch other" },
        outcome: "succeeded",
      },
    ]);
    const { calledAt, requests, startedAt, endedAt } = records[2];
    const times = [calledAt, requests[0].requestedAt, requests[0].ending.at, startedAt, endedAt];
    expect(times).toEqual(times.filter(Number.isInteger).sort());
    expect(records[1].startedAt).toBeUndefined();
  });

  test("counts a call once, though a fork copies it", async () => {
    const { session } = await parked(steps, rules);
    const { sessionId } = await forkSession(session.sessionId);
    expect([(await audit()).length, (await audit({ sessionId })).length]).toEqual([3, 3]);
  });

  test("a replay shows which verdicts new rules would change", async () => {
    await parked(steps, rules);
    const settings = (permissions) => join(folder({ "new.json": JSON.stringify({ permissions }) }), "new.json");
    expect(await replayAudit({ settings: settings({}) })).toEqual([]);
    const changes = await replayAudit({ settings: settings({ allow: ["Bash(touch:*)"], deny: ["Bash(echo:*)"] }) });
    expect(changes.map(({ record, was, now }) => [record.input.command, was, now.behavior])).toEqual([
      ["echo hi", "allow", "deny"],
      ["touch made", "ask", "allow"],
    ]);
  });
});
