import { existsSync } from "node:fs";
import { join } from "node:path";
import { createCortexCodeSession, createSdkMcpServer, query, tool } from "assent-sdk";
import { call, scriptedModel, startMockModel } from "assent-sdk/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { agent, allow, never, nextTurn, runTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

const user = (content) => ({ type: "user", message: { role: "user", content } });
const read = call("Read", { file_path: "a.txt" });
const files = { "a.txt": "alpha" };

async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

describe("events", () => {
  test("init, one assistant event a block, a user event a result, the result last", async () => {
    const usage = { input_tokens: 10, output_tokens: 2 };
    const { events, session, cwd } = await runTurn(
      [
        { ...read, thinking: "Hm.", text: "Looking.", usage },
        { text: "Done.", usage },
      ],
      { files },
    );
    expect(events.map((event) => event.content?.[0].type ?? event.type)).toEqual([
      "system",
      "thinking",
      "text",
      "tool_use",
      "user",
      "text",
      "result",
    ]);
    expect(events[0]).toMatchObject({ subtype: "init", cwd, permissionMode: "default", mcp_servers: [] });
    expect(events[2]).toMatchObject({
      parent_tool_use_id: null,
      message: { role: "assistant", content: events[2].content },
    });
    expect(events.at(-1).usage).toMatchObject({ input_tokens: 20, output_tokens: 4, cache_read_input_tokens: 0 });
    expect(new Set(events.map((event) => event.session_id))).toEqual(new Set([session.sessionId]));
    expect(new Set(events.map((event) => event.uuid)).size).toBe(events.length);
  });

  test("partial messages come before the whole one", async () => {
    const { events } = await runTurn([{ text: ["a", "b"] }], { includePartialMessages: true });
    expect(events.slice(1).map(({ event, type }) => event?.delta?.text ?? event?.type ?? type)).toEqual([
      ...["message_start", "content_block_start", "a", "b", "content_block_stop", "message_stop"],
      ...["assistant", "result"],
    ]);
  });

  test("a reader that is far behind gets every delta, in order, each with an id of its own", async () => {
    const words = (stem) => Array.from({ length: 6000 }, (_, n) => `${stem}${n} `);
    const replies = [{ thinking: words("a"), text: words("b") }, { text: words("c") }];
    const { session } = await agent(replies, { includePartialMessages: true });
    await Promise.all([session.send("1"), session.send("2"), session.idle()]);
    await session.close();
    const events = await collect(session.stream());
    const shown = ({ event, type }) =>
      event?.delta
        ? `${event.index} ${event.delta.type} ${event.delta.text ?? event.delta.thinking}`
        : (event?.type ?? type);
    const block = (index, type, stem) => [
      "content_block_start",
      ...words(stem).map((word) => `${index} ${type} ${word}`),
      "content_block_stop",
    ];
    expect(events.map(shown)).toEqual([
      ...["system", "message_start", ...block(0, "thinking_delta", "a"), ...block(1, "text_delta", "b")],
      ...["message_stop", "assistant", "assistant", "result"],
      ...["message_start", ...block(0, "text_delta", "c"), "message_stop", "assistant", "result"],
    ]);
    expect(new Set(events.map(({ uuid }) => uuid)).size).toBe(events.length);
  });

  test("turns run with no reader, and leaving the loop keeps what is unread", async () => {
    const { session } = await agent(["One.", "Two."]);
    await session.send("1");
    await session.send(user([{ type: "text", text: "2" }]));
    expect(await session.idle()).toEqual({ unfinished: false });
    const abandoned = session.stream();
    expect((await abandoned.next()).value.subtype).toBe("init");
    await abandoned.return();
    expect((await nextTurn(session)).result.result).toBe("One.");
    await session.close();
    expect((await collect(session.stream())).map(({ type }) => type)).toEqual(["assistant", "result"]);
    await expect(session.send("3")).rejects.toMatchObject({ code: "session_closed" });
  });

  test("a failing model fails the turn and not the session", async () => {
    const { events, result, turn } = await runTurn([{ fail: { status: 401 } }, "Better."]);
    expect(events[1]).toMatchObject({ type: "assistant", error: "authentication_failed" });
    expect(result).toMatchObject({ subtype: "error_during_execution", is_error: true, errors: [result.result] });
    expect((await turn()).result.result).toBe("Better.");
  });

  test("with no model, the turn says what to set", async () => {
    expect((await runTurn([], { model: undefined })).result.result).toContain("ANTHROPIC_API_KEY");
  });
});

describe("control", () => {
  test.each([0, 16, 128])("an interrupt %i microtasks after a tool's result keeps it from the model", async (hops) => {
    const mock = await startMockModel([read, "Next."]);
    onTestFinished(() => mock.close());
    const { session, turn } = await agent([], { files, model: "claude-sonnet-4-6", env: mock.env, canUseTool: allow });
    await session.send("Go.");
    for await (const { type } of session.stream()) {
      if (type === "result") break;
      if (type !== "user") continue;
      for (let hop = 0; hop < hops; hop++) await undefined;
      void session.interrupt();
    }
    expect([(await turn()).result.result, mock.requests.length]).toEqual(["Next.", 2]);
  });

  test("maxTurns counts the steps of each prompt", async () => {
    const { result, turn } = await runTurn([read, read, read, "Done."], { files, maxTurns: 2 });
    expect(result).toMatchObject({ subtype: "error_max_turns", num_turns: 2 });
    expect((await turn()).result.subtype).toBe("success");
  });

  test("an interrupt ends one turn only, and an idle one does nothing", async () => {
    const { session, model } = await agent([never, "Second."]);
    await session.interrupt();
    await session.send("1");
    await session.send("2");
    await expect.poll(() => model.requests.length).toBe(1);
    await session.interrupt();
    expect((await nextTurn(session)).result.subtype).toBe("error_during_execution");
    expect((await nextTurn(session)).result.result).toBe("Second.");
  });

  test("an interrupt straight after a send finds its turn", async () => {
    const { session } = await agent(never);
    session.setPermissionMode("plan");
    session.send("1");
    await session.interrupt();
    expect((await nextTurn(session)).result.subtype).toBe("error_during_execution");
  });

  test("an interrupt from inside the callback wins over its allow", async () => {
    const canUseTool = async () => {
      await started.session.interrupt();
      return { behavior: "allow" };
    };
    const started = await agent([call("Bash", { command: "touch made" })], { canUseTool });
    expect((await started.turn()).result.is_error).toBe(true);
    expect(existsSync(join(started.cwd, "made"))).toBe(false);
  });

  test.each(["before", "during"])(
    "an abortController fired %s the turn interrupts it, and the session lives on",
    async (when) => {
      const abortController = new AbortController();
      const hang = () => {
        abortController.abort();
        return never();
      };
      if (when === "before") abortController.abort();
      const { result, turn } = await runTurn([...(when === "during" ? [hang] : []), "Next."], { abortController });
      expect(result.subtype).toBe("error_during_execution");
      expect((await turn()).result.result).toBe("Next.");
    },
  );

  test("an interrupt does not wait for a slow MCP server", async () => {
    const { session } = await agent(never);
    await session.send("1");
    let connected = false;
    session.setMcpServers({ slow: { command: "sleep", args: ["60"] } }).then(
      () => (connected = true),
      () => {},
    );
    await session.interrupt();
    expect([(await nextTurn(session)).result.is_error, connected]).toEqual([true, false]);
  });

  test("an in-process tool that is still running when interrupted has an unknown outcome", async () => {
    const pay = tool("pay", "Pays", {}, () => {
      started.session.interrupt();
      return never();
    });
    const mcpServers = { bank: createSdkMcpServer({ name: "bank", tools: [pay] }) };
    const started = await agent([call("mcp__bank__pay", {})], { mcpServers, canUseTool: allow });
    expect((await started.turn()).toolResults[0].text).toContain("Outcome unknown");
  });

  test("close warns of the prompts that it drops", async () => {
    const lines = [];
    const { session } = await agent(never, { stderr: (line) => lines.push(line) });
    await session.send("1");
    await session.send("2");
    await session[Symbol.asyncDispose]();
    expect(lines.join()).toContain("dropped 1 queued prompt");
  });

  test("a new model applies from the next turn, with the history", async () => {
    const second = scriptedModel(["From the second."]);
    const { session } = await agent(["From the first."]);
    await Promise.all([session.send("1"), session.setModel(second), session.send("2")]);
    expect((await nextTurn(session)).result.result).toBe("From the first.");
    expect((await nextTurn(session)).result.result).toBe("From the second.");
    expect(second.requests[0].messages).toHaveLength(3);
  });

  test("a prompt sent twice under one uuid runs once", async () => {
    const { session, model } = await agent(() => "Done.");
    await session.send({ ...user("1"), uuid: "job-1" });
    await session.send({ ...user("1"), uuid: "job-1" });
    await session.idle();
    expect(model.requests).toHaveLength(1);
    await expect(session.send({ ...user("1"), uuid: {} })).rejects.toThrow("uuid");
  });
});

describe("query", () => {
  test("starts on the first iteration, and ends after the result", async () => {
    const model = scriptedModel([read, "Done."]);
    const run = query({ prompt: "Go.", options: { model, cwd: folder(files) } });
    expect((await run.supportedAgents()).map(({ name }) => name)).toEqual(["general-purpose", "Explore", "Plan"]);
    expect((await run.supportedCommands())[0].name).toBe("compact");
    expect(model.requests).toEqual([]);
    expect((await collect(run)).at(-1).result).toBe("Done.");
  });

  test("with an iterable, every prompt gets its result", async () => {
    async function* prompts() {
      yield user("1");
      await new Promise((resolve) => setTimeout(resolve, 30));
      yield user("2");
    }
    const events = await collect(
      query({ prompt: prompts(), options: { model: scriptedModel(["One.", "Two."]), cwd: folder() } }),
    );
    expect(events.flatMap(({ result }) => result ?? [])).toEqual(["One.", "Two."]);
  });

  test("streamInput adds prompts", async () => {
    const run = query({ prompt: "1", options: { model: scriptedModel(["One.", "Two."]), cwd: folder() } });
    run.streamInput(
      (async function* () {
        yield user("2");
      })(),
    );
    expect((await collect(run)).flatMap(({ result }) => result ?? [])).toEqual(["One.", "Two."]);
  });

  test.each(["result", "system"])("its session can be resumed as soon as the loop is left at %s", async (type) => {
    let id;
    for await (const event of query({ prompt: "Go.", options: { model: scriptedModel(["Done."]), cwd: folder() } })) {
      id = event.session_id;
      if (event.type === type) break;
    }
    expect((await runTurn(["Again."], { resume: id })).result.result).toBe("Again.");
  });

  test("close ends a waiting loop, and bad options or input throw into it", async () => {
    const run = query({ prompt: "Go.", options: { model: scriptedModel(never), cwd: folder() } });
    setTimeout(() => run.close(), 30);
    expect((await collect(run)).map(({ type }) => type)).not.toContain("result");
    await expect(collect(query({ prompt: "Go.", options: { maxTurns: 0 } }))).rejects.toThrow("maxTurns");
    await expect(collect(query({ prompt: "Go.", disallowedTools: ["Bash"] }))).rejects.toThrow("into options");
    await expect(collect(query({ prompt: " ", options: { cwd: folder() } }))).rejects.toThrow("empty");
  });
});

describe("options", () => {
  test.each([
    [{ disalowedTools: ["Bash"] }, 'Did you mean "disallowedTools"'],
    [{ disallowed_tools: ["Bash"] }, 'Did you mean "disallowedTools"'],
    [{ disallowedTools: "Bash" }, "array of strings"],
    [{ disallowedTools: ["Bash(rm"] }, "Bash(rm"],
    [{ hooks: { PreTooluse: [] } }, 'Did you mean "PreToolUse"'],
    [{ hooks: { PreToolUse: [async () => ({})] } }, "list of {matcher"],
    [{ plugins: ["./x"] }, "not built yet"],
    [{ settingSources: ["projet"] }, 'Did you mean "project"'],
    [{ tools: ["SQL"] }, "not built yet"],
    [{ tools: ["Raed"] }, 'Did you mean "Read"'],
    [{ sandbox: { autoallow: true } }, "autoAllow"],
    [{ extraArgs: { "max-turns": "3" } }, '"maxTurns"'],
    [{ cwd: "/no/such/folder" }, "does not exist"],
    [{ sessionId: "../escape" }, "letters, digits"],
    [{ resume: "../../etc/passwd" }, "session"],
  ])("%j is refused", async (options, message) => {
    await expect(createCortexCodeSession(options)).rejects.toThrow(message);
  });

  test("options with no effect here are accepted", async () => {
    const options = {
      cliPath: "/nowhere",
      extraArgs: { "no-auto-update": null },
      plugins: [],
      resume: undefined,
      effort: "low",
    };
    const { result, session } = await runTurn(["Done."], options);
    expect([result.subtype, session.pid]).toEqual(["success", process.pid]);
  });

  test.each([
    [{}, /^You are a software engineer.*Use tabs\.\s*$/s],
    [{ appendSystemPrompt: "Be brief." }, /^You are a software engineer.*Be brief\.$/s],
    [{ systemPrompt: { type: "preset", append: "Be brief." } }, /^You are a software engineer.*Be brief\.$/s],
    [{ systemPrompt: "Only this." }, /^Only this\.$/],
  ])("the system prompt under %j", async (options, expected) => {
    const { model } = await runTurn(["Done."], { files: { "AGENTS.md": "Use tabs." }, ...options });
    expect(model.requests[0].system).toMatch(expected);
  });
});

test("an AGENTS.md in UTF-16 is pointed to, not garbled", async () => {
  const { model } = await runTurn(["Done."], { files: { "AGENTS.md": Buffer.from("\ufeffUse tabs.", "utf16le") } });
  expect(model.requests[0].system).toMatch(/AGENTS.md holds instructions, but is not UTF-8/);
});

describe("structured output", () => {
  const Pet = z.strictObject({ name: z.string(), kind: z.enum(["cat", "dog"]), age: z.number().nullable() });
  const pydantic = {
    $defs: {
      Tag: { type: "object", properties: { v: { anyOf: [{ type: "integer" }, { type: "null" }] } }, required: ["v"] },
    },
    type: "object",
    properties: { tags: { type: "array", items: { $ref: "#/$defs/Tag" } }, kind: { const: "x" } },
    required: ["tags"],
  };
  const pet = { name: "Tom {", kind: "cat", age: null };
  const format = (schema) => ({
    outputFormat: { type: "json_schema", schema: Object.freeze(schema) },
    canUseTool: allow,
    files,
  });

  test.each([
    ["bare", z.toJSONSchema(Pet), JSON.stringify(pet), pet],
    ["fenced", z.toJSONSchema(Pet), `Here:\n\`\`\`json\n${JSON.stringify(pet)}\n\`\`\``, pet],
    ["in prose", z.toJSONSchema(Pet), `See [1]. It is ${JSON.stringify(pet)}, I think.`, pet],
    ["with references", pydantic, '{"tags": [{"v": 1}, {"v": null}]}', { tags: [{ v: 1 }, { v: null }] }],
    ["a scalar", { type: "boolean" }, "false", false],
  ])("%s", async (_, schema, text, value) => {
    const { result } = await runTurn([read, text], format(schema));
    expect(result).toMatchObject({ subtype: "success", result: text, structured_output: value });
  });

  test("a bad answer is retried with its faults, then the turn fails", async () => {
    const mended = await runTurn(['{"tags": [{"v": "one"}]}', '{"tags": []}'], format(pydantic));
    expect([mended.result.structured_output, mended.heard().includes("tags.0.v")]).toEqual([{ tags: [] }, true]);
    const { result } = await runTurn(() => "No idea.", format(pydantic));
    expect(result).toMatchObject({ subtype: "error_max_structured_output_retries", num_turns: 4 });
  });

  test.each([
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema#",
    "https://example.com/our-own-dialect",
  ])("a schema that declares %s is held to, and the model hears what would fit", async ($schema) => {
    const schema = {
      $schema,
      definitions: { "a/b c": { enum: ["cat", "dog"] } },
      properties: {
        kind: { $ref: "#/definitions/a~1b%20c" },
        "the mark": { $schema: "https://json-schema.org/draft/2019-09/schema", const: { $schema: "x" } },
      },
    };
    const good = { kind: "cat", "the mark": { $schema: "x" } };
    const { result, model } = await runTurn(['{"kind": 1, "the mark": {}}', JSON.stringify(good)], format(schema));
    expect(result.structured_output).toEqual(good);
    expect(model.requests[1].messages.at(-1).content[0].text).toContain(
      'kind: the value does not match any of ["cat","dog"]. the mark: the value does not match {"$schema":"x"}.',
    );
  });

  const draft = (number) => `http://json-schema.org/draft-0${number}/schema#`;
  const byId = { properties: { a: { $ref: "#text" } }, definitions: { text: { id: "#text", type: "string" } } };
  const byAddress = {
    id: "https://example.com/s",
    properties: { a: { $ref: "https://example.com/s#/definitions/text" } },
  };
  const dynamic = { $dynamicAnchor: "n", properties: { a: { $dynamicRef: "#n" }, k: { enum: [1] } } };
  test.each([
    ["an id in draft 4", { $schema: draft(4), ...byId }, { a: 1 }, { a: "x" }, "a: the value type"],
    ["an id in draft 7", { $schema: draft(7), ...byId }, { a: 1 }, { a: "x" }, "a: the value type"],
    ["an id at the root", { ...byId, ...byAddress }, { a: 1 }, { a: "x" }, "a: the value type"],
    ["a bound of draft 4", { $schema: draft(4), minimum: 0, exclusiveMinimum: true }, 0, 0.5, "equal to 0"],
    [
      "a property named enum",
      { properties: { enum: { $schema: draft(7), type: "string" } } },
      { enum: 1 },
      { enum: "x" },
      "enum: the value type",
    ],
    [
      "an id as a label",
      { properties: { a: { id: "A", $ref: "#/$defs/B" } }, $defs: { B: { type: "string" } } },
      { a: 1 },
      { a: "x" },
      "a: the value type",
    ],
    ["a dynamic reference", dynamic, { a: { k: 2 } }, { a: { k: 1 } }, "a.k: the value does not match any of [1]"],
  ])("a schema with %s tells a good answer from a bad one", async (_, schema, bad, good, fault) => {
    const { result, heard } = await runTurn([JSON.stringify(bad), JSON.stringify(good)], format(schema));
    expect([result.structured_output, heard()]).toEqual([good, expect.stringContaining(fault)]);
  });

  test("the field is absent with no schema", async () => {
    expect((await runTurn(["{}"])).result).not.toHaveProperty("structured_output");
  });
});
