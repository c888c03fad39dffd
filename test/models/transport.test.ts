import { createServer } from "node:http";
import { call } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { pace } from "../../src/workspace/pace.ts";
import { chatText, chunk, json, listen, mockModel, open, rawServer, run, sse } from "./support.ts";

const model = "openai/some-model";
const noRetries = (server) => ({ model, env: { ...server.env, ASSENT_MAX_RETRIES: "0" } });
const streaming = (response) => response.writeHead(200, { "content-type": "text/event-stream" });

describe.each(["claude-opus-4-6", model])("%s", (model) => {
  test("each request of a 500-step turn extends the last, byte for byte", async () => {
    let [last, steps, rewrites] = ["]}", 0, 0];
    const mock = await mockModel(() => {
      const { bodyText } = mock.requests.pop();
      if (!bodyText.startsWith(last.slice(0, -"]}".length))) rewrites++;
      last = bodyText;
      return ++steps < 500 ? { thinking: "é", ...call("Read", { file_path: "a.txt" }) } : "Done";
    });
    const { turn } = await run({ model, env: mock.env });
    await turn("And a second turn");
    expect({ steps, rewrites }).toEqual({ steps: 501, rewrites: 0 });
  });

  test("a resumed session sends the same bytes", async () => {
    const mock = await mockModel([{ thinking: "Hm", ...call("Read", { file_path: "a.txt" }) }, "Done", "Again"]);
    const { session, init } = await run({ model, env: mock.env });
    await session.close();
    await run({ resume: session.sessionId, cwd: init.cwd, env: mock.env });
    const before = mock.requests[1].bodyText.slice(0, -"]}".length);
    expect(mock.requests[2].bodyText.slice(0, before.length)).toBe(before);
  });

  test("delivers each of 50,000 deltas in order", async () => {
    const text = Array.from({ length: 50_000 }, (_, index) => `${index} `);
    const mock = await mockModel([{ text }]);
    const { events, result } = await run({ model, env: mock.env, includePartialMessages: true });
    expect(events.flatMap(({ event }) => event?.delta?.text ?? []).join("|")).toBe(text.join("|"));
    expect(result.result).toBe(text.join(""));
  });

  test("sends no half of a surrogate pair", async () => {
    const mock = await mockModel(["Hi"]);
    await run({ model, env: mock.env }, "cut \ud83d, whole 😀, spelt \\ud83d");
    expect(mock.requests[0].messages[0].content[0].text).toBe("cut \ufffd, whole 😀, spelt \\ud83d");
  });
});

describe("connections", () => {
  test("one socket serves turn after turn", async () => {
    const server = await rawServer(chatText("Hi"));
    const { turn } = await run(noRetries(server));
    await turn();
    expect(server.requests[1].socket).toBe(server.requests[0].socket);
  });

  test("a reused socket that was closed costs no retry", async () => {
    const server = await rawServer(chatText("One"), (response) => response.destroy(), chatText("Two"));
    const { turn, warnings } = await run(noRetries(server));
    expect([(await turn()).result.result, warnings]).toEqual(["Two", []]);
  });

  test.each([
    ["never ends the response", (response) => streaming(response).write(chatText("Hi"))],
    [
      "drops the connection after the last event",
      (response) => streaming(response).write(chatText("Hi"), () => response.destroy()),
    ],
    ["leaves out the last blank line", sse(chunk({ content: "Hi" }, "stop")).trimEnd()],
    [
      "calls the stream plain text",
      (response) => response.writeHead(200, { "content-type": "text/plain" }).end(chatText("Hi")),
    ],
  ])("a reply is whole though the server %s", async (_, answer) => {
    expect((await run(noRetries(await rawServer(answer)))).result.result).toBe("Hi");
  });

  test("a reply is whole though the connection drops while other sessions hold its reader up", async () => {
    const server = await rawServer((response) => {
      streaming(response).write(sse(chunk({ content: "Oh, " })));
      response.write(chatText("hi"), () => response.destroy());
      // Each of these takes a whole turn of the event loop.
      const work = async () => {
        for (let round = 0; round < 3; round++) await pace(100);
      };
      for (let session = 0; session < 20; session++) void work();
    });
    expect((await run(noRetries(server))).result.result).toBe("Oh, hi");
  });

  test("an interrupt closes the connection", async () => {
    const server = await rawServer((response) => streaming(response).write(sse(chunk({ content: "Ha" }))));
    const { session, turn } = await open(noRetries(server));
    const ended = turn();
    await expect.poll(() => server.requests[0]?.body).toBeDefined();
    await session.interrupt();
    await ended;
    await expect.poll(() => server.requests[0].socket.destroyed).toBe(true);
  });

  test("a stall is retried twice", async () => {
    const server = await rawServer(() => {});
    const { result } = await run({ model, env: { ...server.env, ASSENT_STALL_TIMEOUT_MS: "50" } });
    expect(result.errors[0]).toMatch(/stalled.*ASSENT_STALL_TIMEOUT_MS.*3 attempts/);
  });

  test("a server that is not running is named, with the variable to check", async () => {
    const server = createServer();
    const host = await listen(server);
    server.close();
    const { result } = await run({ model: "ollama/qwen3", env: { OLLAMA_HOST: host, ASSENT_MAX_RETRIES: "0" } });
    expect(result.errors[0]).toMatch(new RegExp(`${host}.*ECONNREFUSED.*OLLAMA_HOST`));
  });

  test.each([
    [
      "a web page",
      (response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>Hello"),
      /text\/html/,
    ],
    ["a redirect", (response) => response.writeHead(307, { location: "/elsewhere" }).end(), /redirect to \/elsewhere/],
  ])("%s is explained, and neither followed nor retried", async (_, answer, words) => {
    const server = await rawServer(answer);
    const { result } = await run({ model, env: server.env });
    expect(result.errors[0]).toMatch(words);
    expect(result.errors[0]).toContain("OPENAI_BASE_URL");
    expect(server.requests).toHaveLength(1);
  });
});

describe("limits", () => {
  const endless = (status, piece) => (response) => {
    const flood = () => {
      while (response.write(piece));
    };
    response.writeHead(status).on("drain", flood);
    flood();
  };

  test.each([
    ["text", endless(200, sse(chunk({ content: "x".repeat(60_000) }))), /128000000 characters/],
    ["line", endless(200, "x".repeat(60_000)), /128 MB in one event/],
    ["run of blocks", endless(200, sse(chunk({ content: "x", reasoning: "y" }))), /2000 blocks/],
    ["error", endless(400, "no ".repeat(9000)), /^.{0,2200}$/],
  ])("an endless %s is cut short", async (_, answer, words) => {
    const server = await rawServer(answer);
    const { result } = await run({ model, env: server.env });
    expect([result.errors, server.requests.length]).toEqual([[expect.stringMatching(words)], 1]);
  });

  test("50 MB in one event passes", async () => {
    const server = await rawServer(chatText("x".repeat(50e6)));
    expect((await run({ model, env: server.env })).result.result.length).toBe(50e6);
  });
});

describe("retry-after", () => {
  test.each([
    [{ "retry-after": "0.1" }, "0.1 s"],
    [{ "retry-after-ms": "400", "retry-after": "9" }, "0.4 s"],
    [{ "retry-after": "Mon, 01 Jan 2001 00:00:00 GMT" }, "0.0 s"],
  ])("%j is a wait of %s", async (headers, wait) => {
    const mock = await mockModel([{ fail: { status: 429, headers } }, "Hi"]);
    expect((await run({ env: mock.env })).warnings).toEqual([expect.stringContaining(`Retry 1 in ${wait}`)]);
  });

  test("a wait beyond the budget fails at once, and says how long", async () => {
    const mock = await mockModel([{ fail: { status: 429, headers: { "retry-after": "3600" } } }]);
    const { error, result } = await run({ env: mock.env });
    expect([error, result.errors]).toEqual(["rate_limit", [expect.stringContaining("3600 s")]]);
  });
});

test.each([
  ["Anthropic", 400, { error: { message: "prompt is too long: 213462 tokens > 200000 maximum" } }],
  [
    "Anthropic, with output",
    400,
    { error: { message: "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000" } },
  ],
  ["Anthropic, by size", 413, { error: { type: "request_too_large", message: "Request exceeds the maximum size" } }],
  ["OpenAI", 400, { error: { code: "context_length_exceeded", message: "Input tokens exceed the configured limit" } }],
  [
    "OpenAI, by tier",
    429,
    { error: { code: "rate_limit_exceeded", message: "Request too large for gpt-4o in organization org-1" } },
  ],
  ["vLLM", 400, { object: "error", message: "This model's maximum context length is 4096 tokens." }],
  [
    "llama.cpp",
    500,
    {
      error: { type: "exceed_context_size_error", message: "request (9000 tokens) exceeds the available context size" },
    },
  ],
  ["Ollama", 400, { error: "the input length exceeds the context length" }],
  [
    "LM Studio",
    400,
    { error: "The number of tokens to keep from the initial prompt is greater than the context length" },
  ],
  [
    "Gemini",
    400,
    [{ error: { message: "The input token count (1196265) exceeds the maximum number of tokens allowed" } }],
  ],
  ["Bedrock", 400, { message: "Input is too long for requested model." }],
  ["Snowflake", 400, { message: "max tokens of 200000 exceeded" }],
  ["xAI", 400, { error: "This model's maximum prompt length is 131072 but the request contains 537812 tokens." }],
  ["Mistral", 400, { message: "Prompt contains 40000 tokens, too large for model with 32768 maximum context length" }],
  ["a gateway", 200, { error: { code: 400, message: "Your input exceeds the context window of this model." } }],
])("a context that is too long, as %s says it, is compacted", async (_, status, body) => {
  const server = await rawServer(chatText("One"), json(status, body), chatText("A summary"), chatText("Two"));
  const { turn } = await run({ model, env: server.env }, "Words ".repeat(500));
  expect((await turn()).result.result).toBe("Two");
});
