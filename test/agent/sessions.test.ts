import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { forkSession, listSessions, openApprovals, readSession, sessionOptions } from "assent-sdk";
import { call, startMockModel } from "assent-sdk/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { agent, allow, defer, deny, recording, runTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

const logOf = (id) => join(process.env.ASSENT_HOME, "sessions", `${id}.jsonl`);
const touch = [call("Bash", { command: "touch made" }), "Done."];

async function saved(steps = ["Apple.", "Banana."], options = {}) {
  const started = await agent(steps, options);
  const turns = [await started.turn("first"), await started.turn("second")];
  await started.session.close();
  return { ...started, turns, id: started.session.sessionId };
}

test("a resume appends to the session, in its own folder", async () => {
  const { id, cwd } = await saved();
  const { session, heard, events } = await runTurn(["Cherry."], { resume: id });
  expect([session.sessionId, events[0].cwd]).toEqual([id, cwd]);
  expect(heard()).toMatch(/first.*Apple.*second.*Banana/);
  const texts = (await readSession(id)).flatMap((event) => event.message?.content[0].text ?? []);
  expect(texts).toEqual(["first", "Apple.", "second", "Banana.", "Do it.", "Cherry."]);
});

test("continue picks the latest session of the folder, else a new one", async () => {
  const { id, cwd } = await saved();
  await saved();
  await (await agent([], { cwd })).session.close();
  expect((await agent([], { continue: true, cwd })).session.sessionId).toBe(id);
  expect((await runTurn(["New."], { continue: true })).heard()).not.toContain("Apple");
});

test("an id is stored before it is announced, and is used once", async () => {
  const { session } = await agent([], { sessionId: "chosen" });
  expect(await listSessions()).toMatchObject([{ id: "chosen", status: "idle" }]);
  await expect(agent([], { resume: "chosen" })).rejects.toMatchObject({ code: "session_held" });
  await session.close();
  await expect(agent([], { sessionId: "chosen" })).rejects.toMatchObject({ code: "session_exists" });
  await expect(agent([], { resume: "unknown" })).rejects.toMatchObject({ code: "session_not_found" });
});

test("an open that fails holds nothing", async () => {
  const { id } = await saved();
  await expect(agent([], { resume: id, disallowedTools: ["Bash(rm"] })).rejects.toThrow();
  expect((await runTurn(["Fine."], { resume: id })).result.result).toBe("Fine.");
});

test("persistSession: false stores nothing, and leaves a resumed session as it was", async () => {
  await runTurn(touch, { persistSession: false, canUseTool: allow });
  expect(existsSync(process.env.ASSENT_HOME)).toBe(false);
  const { id } = await saved();
  const before = readFileSync(logOf(id));
  expect((await runTurn(["Cherry."], { resume: id, persistSession: false })).heard()).toContain("Banana");
  expect(readFileSync(logOf(id))).toEqual(before);
});

test("a tenant sees no other tenant's session", async () => {
  const { id, cwd } = await saved(undefined, { tenant: "a" });
  await expect(agent([], { resume: id, tenant: "b" })).rejects.toMatchObject({ code: "session_not_found" });
  await expect(readSession(id, { tenant: "b" })).rejects.toMatchObject({ code: "session_not_found" });
  expect((await agent([], { continue: true, cwd })).session.sessionId).not.toBe(id);
  expect((await agent([], { resume: id, tenant: "a" })).session.sessionId).toBe(id);
});

describe("forks and earlier points", () => {
  test("both kinds of fork copy the history and leave the source alone", async () => {
    const { id } = await saved();
    const before = readFileSync(logOf(id));
    const byOption = await runTurn(["Cherry."], { resume: id, forkSession: true });
    const byFunction = await runTurn(["Date."], { resume: (await forkSession(id)).sessionId });
    for (const { session, heard } of [byOption, byFunction]) {
      expect(session.sessionId).not.toBe(id);
      expect(heard()).toMatch(/Apple.*Banana/);
    }
    expect(readFileSync(logOf(id))).toEqual(before);
  });

  test("forkSession keeps the mode that it is given", async () => {
    const { sessionId } = await forkSession((await saved()).id, { permissionMode: "plan" });
    expect((await runTurn(touch, { resume: sessionId, canUseTool: allow })).toolResults[0].text).toMatch(/plan mode/i);
  });

  const ways = {
    resumeSessionAt: async (id, at) => ({ resume: id, resumeSessionAt: at }),
    "resumeSessionAt in a fork": async (id, at) => ({ resume: id, resumeSessionAt: at, forkSession: true }),
    upToMessageId: async (id, at) => ({ resume: (await forkSession(id, { upToMessageId: at })).sessionId }),
  };
  describe.each(Object.entries(ways))("%s", (_, way) => {
    const steps = [{ text: "Looking.", ...call("Glob", { pattern: "*" }) }, "Apple.", "Banana."];
    test.each([
      [2, "Looking", "Apple"],
      [3, "Looking", "Apple"],
      [4, "Apple", "second"],
    ])("keeps a valid history up to event %i", async (index, kept, gone) => {
      const { id, turns } = await saved(steps);
      const first = await runTurn(["Cherry."], await way(id, turns[0].events[index].uuid));
      await first.session.close();
      const { heard, result } = await runTurn(["Date."], { resume: first.session.sessionId });
      expect(result.result).toBe("Date.");
      expect(heard()).toMatch(new RegExp(`${kept}.*Cherry`));
      expect(heard()).not.toContain(gone);
    });

    test("refuses an unknown message", async () => {
      const { id } = await saved();
      await expect(way(id, "nothing").then((options) => agent([], options))).rejects.toThrow('no message "nothing"');
    });
  });

  test("a fork closes waiting requests in its copy only", async () => {
    const { session, result, cwd } = await runTurn(touch, { canUseTool: defer });
    const fork = await runTurn(["Forked."], { resume: session.sessionId, forkSession: true, canUseTool: allow });
    expect(fork.heard()).toContain("superseded");
    expect(existsSync(join(cwd, "made"))).toBe(false);
    expect((await (await openApprovals()).list()).map(({ id }) => id)).toEqual([result.pending[0].id]);
  });
});

describe("a resume never loosens by omission", () => {
  test.each([
    [{ disallowedTools: ["Bash(touch:*)"] }, 0],
    [{ permissionMode: "plan" }, 0],
    [{ tools: ["Read"] }, 0],
    [{ askTools: ["Bash(touch:*)"], allowedTools: ["Bash"] }, 1],
    [{ permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true }, 1],
  ])("%j", async (options, asked) => {
    const { id } = await saved(undefined, options);
    for (const forkSession of [true, false]) {
      const canUseTool = recording(deny);
      const { toolResults } = await runTurn(touch, { resume: id, forkSession, canUseTool });
      expect([toolResults[0].isError, canUseTool.asked.length]).toEqual([true, asked]);
    }
  });

  test("what is given replaces what was stored, and bypass returns with its flag", async () => {
    const flag = { allowDangerouslySkipPermissions: true };
    const { id } = await saved(undefined, { disallowedTools: ["Bash"], permissionMode: "bypassPermissions", ...flag });
    expect((await runTurn(touch, { resume: id, disallowedTools: [], ...flag })).toolResults[0].isError).toBe(false);
    expect(await sessionOptions(id)).toMatchObject({ disallowedTools: [], permissionMode: "bypassPermissions" });
  });

  test("the model is restored, and a model object is never swapped for the default", async () => {
    const mock = await startMockModel(() => "Mocked.");
    onTestFinished(() => mock.close());
    const named = await saved([], { model: "openai/chosen", env: mock.env });
    await runTurn([], { resume: named.id, model: undefined, env: mock.env });
    expect(mock.requests.map(({ body }) => body.model)).toEqual(["chosen", "chosen", "chosen"]);
    const { result } = await runTurn([], { resume: (await saved()).id, model: undefined, env: mock.env });
    expect([result.result.includes("Pass it again"), mock.requests.length]).toEqual([true, 3]);
  });
});

test("a blocked prompt that was cut off before its result does not resume as a success", async () => {
  const block = async ({ prompt }) => (prompt === "second" ? { decision: "block", reason: "No." } : {});
  const { id } = await saved(undefined, { hooks: { UserPromptSubmit: [{ hooks: [block] }] } });
  writeFileSync(logOf(id), readFileSync(logOf(id), "utf8").replace(/[^\n]+\n$/, ""));
  expect((await (await agent([], { resume: id })).resume()).result.errors).toEqual(["No."]);
});

describe("a damaged log", () => {
  test("loses only a torn last line", async () => {
    const { id } = await saved();
    appendFileSync(logOf(id), '{"type":"assist');
    expect((await runTurn(["Cherry."], { resume: id })).heard()).toContain("Banana");
    expect((await readSession(id)).at(-1).result).toBe("Cherry.");
  });

  test.each(["not json", '{"type":"result","callId":"nobody"}', '{"type":"novel"}', "null"])(
    "is reported with its line: %s",
    async (line) => {
      const { id } = await saved();
      const lines = readFileSync(logOf(id), "utf8").split("\n");
      writeFileSync(logOf(id), lines.toSpliced(4, 0, line).join("\n"));
      await expect(agent([], { resume: id })).rejects.toMatchObject({
        code: "log_damaged",
        message: expect.stringMatching(/line 5\b/),
      });
      expect(await listSessions()).toMatchObject([{ id, status: "damaged" }]);
    },
  );

  test("from a newer release says so", async () => {
    const { id } = await saved();
    writeFileSync(logOf(id), readFileSync(logOf(id), "utf8").replace('"version":1', '"version":99'));
    await expect(readSession(id)).rejects.toThrow("newer assent-sdk");
  });
});

describe("compaction", () => {
  const isSummary = ({ system }) => system.includes("summarise");
  const script =
    (...steps) =>
    (request) =>
      isSummary(request) ? "SUMMARY" : steps.shift();
  const read = call("Read", { file_path: "a.txt" });
  const files = { "a.txt": "alpha\n".repeat(200) };

  test("/compact replaces the history, tells PreCompact, and the log keeps everything", async () => {
    const seen = [];
    const hooks = { PreCompact: [{ matcher: "manual", hooks: [async (input) => void seen.push(input)] }] };
    const { turn, model, session } = await agent(script("Apple.", "Banana."), { hooks, cwd: folder() });
    await turn("first");
    const { events, result } = await turn("/compact keep the fruit");
    expect(seen).toMatchObject([{ trigger: "manual", custom_instructions: "keep the fruit" }]);
    expect([events[0].subtype, result.subtype]).toEqual(["compact_boundary", "success"]);
    expect(JSON.stringify(model.requests[1].messages)).toMatch(/Apple.*keep the fruit/);
    await session.close();
    const { heard } = await runTurn(["Cherry."], { resume: session.sessionId });
    expect([heard().includes("SUMMARY"), heard().includes("Apple")]).toEqual([true, false]);
    expect(JSON.stringify(await readSession(session.sessionId))).toContain("Apple");
  });

  test.each([
    ["the context is nearly full", [read, read, { ...read, usage: { input_tokens: 5_000_000 } }, "Done."]],
    ["the provider says that it is too long", [read, read, read, { fail: "too_long" }, "Done."]],
  ])("comes by itself when %s, and keeps the last call with its result", async (_, steps) => {
    const { result, model, events } = await runTurn(script(...steps), { files });
    expect(result.result).toBe("Done.");
    expect(events.filter(({ subtype }) => subtype === "compact_boundary")).toMatchObject([
      { compact_metadata: { trigger: "auto" } },
    ]);
    expect(model.requests.at(-1).messages.map(({ content }) => content[0].type)).toEqual([
      "text",
      "tool_use",
      "tool_result",
    ]);
  });

  test("a prompt that is too long by itself fails, and does not poison the session", async () => {
    const step = (request) =>
      isSummary(request)
        ? "SUMMARY"
        : JSON.stringify(request.messages).includes("HUGE")
          ? { fail: "too_long" }
          : "Fine.";
    const { turn } = await agent(step);
    expect((await turn("HUGE ".repeat(1000))).result.is_error).toBe(true);
    const next = await turn("small");
    expect(next.result.result).toBe("Fine.");
  });

  test("a summary request that is too long is shortened", async () => {
    const step = (request) =>
      !isSummary(request)
        ? "x".repeat(9000)
        : JSON.stringify(request.messages).length > 4000
          ? { fail: "too_long" }
          : "SUMMARY";
    const { turn } = await runTurn(step);
    expect((await turn("/compact")).result.result).toBe("The conversation was compacted.");
  });
});
