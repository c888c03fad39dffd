// What every adapter must do, through a real session.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { call, scriptedModel } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { folder } from "../support/folder.ts";
import { busy, image, mockModel, open, PNG, run, withProbe } from "./support.ts";

const KEY = "sk-dummy-0123456789";
const served = (optionsFor) => async (script) => {
  const mock = await mockModel(script);
  return { options: optionsFor(mock.url), requests: mock.requests };
};
const snowflake = (url) => {
  const { hostname, port } = new URL(url);
  return { SNOWFLAKE_HOST: hostname, SNOWFLAKE_PORT: port, SNOWFLAKE_PROTOCOL: "http", SNOWFLAKE_TOKEN: KEY };
};

const ADAPTERS = {
  Anthropic: served((url) => ({ model: "claude-opus-4-6", env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY } })),
  OpenAI: served((url) => ({ model: "openai/gpt-5.2", env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY } })),
  "Snowflake, Claude": served((url) => ({ model: "snowflake/claude-opus-4-6", env: snowflake(url) })),
  "Snowflake, GPT": served((url) => ({ model: "snowflake/openai-gpt-5.2", env: snowflake(url) })),
  "@ai-sdk/anthropic": served((url) => ({
    model: createAnthropic({ baseURL: `${url}/v1`, apiKey: KEY })("claude-opus-4-6"),
  })),
  "@ai-sdk/openai": served((url) => ({ model: createOpenAI({ baseURL: `${url}/v1`, apiKey: KEY }).chat("gpt-5.2") })),
  scriptedModel: async (script) => {
    const model = scriptedModel(script);
    return { options: { model }, requests: model.requests };
  },
};

const withEnv = (options, env) => ({ ...options, env: { ...options.env, ...env } });
const write = { name: "Write", input: { file_path: "new.txt", content: "some text that is long enough to cut" } };

describe.each(Object.entries(ADAPTERS))("%s", (name, start) => {
  test("streams text, calls tools and returns their results in order", async () => {
    const calls = [
      { name: "Read", input: { file_path: "a.txt" }, id: "first" },
      { name: "Read", input: { file_path: "missing.txt" }, id: "second" },
    ];
    const { options, requests } = await start([{ text: ["Look", "ing é😀"], calls }, "Done"]);
    const { result, events } = await run({ ...options, includePartialMessages: true, systemPrompt: "Be brief." });

    expect(result).toMatchObject({ subtype: "success", result: "Done" });
    const partials = events.filter(({ type }) => type === "stream_event").map(({ event }) => event);
    expect(partials.flatMap(({ delta }) => delta?.text ?? [])).toEqual(["Look", "ing é😀", "Done"]);
    const count = (type) => partials.filter((event) => event.type === type).length;
    expect(["message_start", "content_block_start", "content_block_stop", "message_stop"].map(count)).toEqual([
      2, 4, 4, 2,
    ]);
    expect(requests[1].system).toContain("Be brief.");
    expect(requests[1].tools).toContain("Read");
    expect(requests[1].messages.slice(1)).toMatchObject([
      { role: "assistant", content: [{ text: "Looking é😀" }, ...calls] },
      {
        role: "user",
        content: [{ tool_use_id: "first", content: expect.stringContaining("alpha") }, { tool_use_id: "second" }],
      },
    ]);
  });

  test("counts cached input apart from the rest", async () => {
    const usage = { input_tokens: 7, output_tokens: 11, cache_read_input_tokens: 900 };
    const { options } = await start([{ text: "Hi", usage }]);
    expect((await run(options)).result.usage).toMatchObject(usage);
  });

  // That provider does not read reasoning from Chat Completions.
  test.skipIf(name === "@ai-sdk/openai")("sends thinking back as it came", async () => {
    const { options, requests } = await start([
      { thinking: ["Hm", "m."], ...call("Read", { file_path: "a.txt" }) },
      "Done",
    ]);
    const { blocks } = await run(options);
    const { type, thinking, signature } = blocks[0];
    expect([type, thinking]).toEqual(["thinking", "Hmm."]);
    expect(requests[1].messages[1].content[0]).toEqual({ type, thinking, signature });
  });

  test("shows the model an image from a prompt and one from a tool", async () => {
    const { options, requests } = await start([call("mcp__kit__probe"), "Seen"]);
    await run({ ...options, ...withProbe([{ type: "image", mimeType: "image/png", data: PNG }]) }, [image]);
    const [prompt, , answer] = requests[1].messages;
    expect(prompt.content).toContainEqual(image);
    expect(answer.content.flatMap((block) => block.content ?? block)).toContainEqual(image);
  });

  test("retries 429, 5xx, errors in the stream, dropped streams and empty replies", async () => {
    for (const faults of [
      [busy(429), busy(500), busy(529)],
      [{ text: "Ha", fail: "overloaded" }],
      [{ text: "Ha", fail: "drop" }],
      [{}],
    ]) {
      const { options, requests } = await start([...faults, "Whole"]);
      const { result, blocks, warnings } = await run(options);
      expect(result.result).toBe("Whole");
      expect(blocks).toMatchObject([{ text: "Whole" }]);
      expect(requests).toHaveLength(faults.length + 1);
      expect(warnings.filter((line) => line.includes("Retry"))).toHaveLength(faults.length);
    }
  });

  test.each(["drop", "stall", "overloaded"])("runs no call from a stream that ends in %s", async (fail) => {
    const { options } = await start([{ calls: [write], fail }]);
    const env = { ASSENT_MAX_RETRIES: "0", ...(fail === "stall" && { ASSENT_STALL_TIMEOUT_MS: "100" }) };
    const { error, asked } = await run(withEnv(options, env));
    expect([error, asked]).toEqual(["server_error", []]);
  });

  test("gives up after a finite budget, and the session goes on", async () => {
    let failing = true;
    const { options, requests } = await start(() => (failing ? busy(429) : "Back"));
    const { error, result, turn } = await run(options, "One");
    expect([error, result.is_error, requests.length]).toEqual(["rate_limit", true, 8]);
    failing = false;
    expect((await turn("Two")).result.result).toBe("Back");
    expect(JSON.stringify(requests.at(-1).messages)).toMatch(/One.*Two/);
  });

  test.each([
    [401, { error: { message: `Incorrect key: ${KEY}` } }, "authentication_failed", /Check .*(KEY|key)/],
    [429, { error: { message: "You exceeded your quota", code: "insufficient_quota" } }, "billing_error", /Add credit/],
    [400, { error: { message: "Your credit balance is too low" } }, "billing_error", /Add credit/],
    [404, { error: { message: "No such model" } }, "invalid_request", /model's name/],
  ])("fails at once on %i %j", async (status, body, kind, cure) => {
    const { options, requests } = await start([{ fail: { status, body } }, "Unreached"]);
    const { error, result, events } = await run(options);
    expect([error, requests.length]).toEqual([kind, 1]);
    expect(result.errors[0]).toMatch(cure);
    expect(JSON.stringify(events)).not.toContain(KEY);
  });

  test.each([
    ["cut off", { calls: [write], fail: "cut_off" }, /cut off/],
    ["mended by the server", { calls: [write], stop: "max_tokens" }, /cut off/],
    ["part of a refusal", { text: "No.", calls: [write, write], stop: "refusal" }, /cut off/],
    ["not JSON", { calls: [{ name: "Write", input: "{file_path: new.txt" }] }, /not valid JSON/],
    ["not an object", { calls: [{ name: "Write", input: "[1]" }] }, /JSON object/],
    ["too deep", { calls: [{ name: "Write", input: `{"a":${"[".repeat(200)}${"]".repeat(200)}}` }] }, /nest deeper/],
  ])("never runs a call that is %s", async (_, step, why) => {
    const cwd = folder();
    const { options, requests } = await start([step, "Done"]);
    const { result, asked } = await run({ ...options, cwd });
    expect([result.result, asked, existsSync(join(cwd, "new.txt"))]).toEqual(["Done", [], false]);
    expect(requests[1].messages[1].content.at(-1).input).toEqual({});
    expect(requests[1].messages[2].content[0].content).toMatch(why);
  });

  test("compacts when the provider says that the context is too long", async () => {
    const { options } = await start(["First", { fail: "too_long" }, "A summary", "Second"]);
    const { turn } = await run(options, "One ".repeat(500));
    const { result, events } = await turn("Two");
    expect(result.result).toBe("Second");
    expect(events).toContainEqual(expect.objectContaining({ subtype: "compact_boundary" }));
  });

  test.each([
    ["an open stream", { text: "Ha", fail: "stall" }],
    ["a wait for the first byte", () => new Promise(() => {})],
    ["a wait to retry", { fail: { status: 429, headers: { "retry-after": "200" } } }],
  ])("an interrupt ends %s", async (_, step) => {
    const { options, requests } = await start([step, "Next"]);
    const { session, turn } = await open(options);
    const first = turn();
    await expect.poll(() => requests.length).toBe(1);
    await session.interrupt();
    expect((await first).result.subtype).toBe("error_during_execution");
    expect((await turn()).result.result).toBe("Next");
  });

  test("takes over a history that another provider wrote", async () => {
    const id = `functions.Read:0|${"x".repeat(80)}`;
    const calls = [
      { name: "Read", input: { file_path: "a.txt" }, id },
      { name: "no such.tool", input: {} },
    ];
    const other = await mockModel([
      { thinking: "Private", text: " ", calls },
      { thinking: "Private", stop: "max_tokens" },
    ]);
    const { options, requests } = await start(["Carried on"]);
    const { session, turn } = await run({ model: "ollama/other", env: { ...options.env, OLLAMA_HOST: other.url } });
    await session.setModel(options.model);

    expect((await turn("More")).result.result).toBe("Carried on");
    expect(JSON.stringify(requests[0].messages)).not.toContain("Private");
    const fitting = expect.stringMatching(/^[\w-]{1,40}$/);
    expect(requests[0].messages[1].content).toMatchObject([{ id: fitting, name: "Read" }, { name: fitting }]);
  });

  test.each([
    ["thinking", "Invalid `signature` in `thinking` block. The block is bound to a different conversation."],
    ["image", "image input is not supported"],
    ["image", "Could not process image"],
    ["image", "Unable to download the file. Please verify the URL and try again."],
  ])("goes on without the %s that the provider refuses", async (type, body) => {
    const has = ({ messages }) => messages.some(({ content }) => content.some((block) => block.type === type));
    const { options, requests } = await start((request) =>
      has(request) ? { fail: { status: 400, body } } : { thinking: type === "thinking" ? "Hm" : [], text: "Fine" },
    );
    const { turn } = await run(options, [image]);
    expect((await turn()).result.result).toBe("Fine");
    expect(has(requests.at(-1))).toBe(false);
  });
});
