import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createAnthropic as createAnthropic3 } from "ai-sdk-anthropic-3";
import { createOpenAI as createOpenAI3 } from "ai-sdk-openai-3";
import { expect, test } from "vitest";
import {
  chatText,
  chunk,
  image,
  messageEvents,
  messagesText,
  mockModel,
  open,
  PNG,
  rawServer,
  run,
  sse,
  withProbe,
} from "./support.ts";

/** A model that streams the next list of parts for each call. */
function handMade(specificationVersion, ...replies) {
  const calls = [];
  const doStream = async (options) => {
    calls.push(options);
    return { stream: ReadableStream.from(replies.shift()) };
  };
  return { specificationVersion, provider: "acme", modelId: "one", doStream, calls };
}

const FINISH = {
  v2: { type: "finish", finishReason: "stop", usage: { inputTokens: 10, outputTokens: 2, cachedInputTokens: 4 } },
  v3: {
    type: "finish",
    finishReason: { unified: "stop" },
    usage: { inputTokens: { total: 10, cacheRead: 4 }, outputTokens: { total: 2 } },
  },
};
const done = (finish) => [{ type: "text-delta", id: "0", delta: "Done" }, finish];
const probe = { type: "tool-call", toolCallId: "c", toolName: "mcp__kit__probe", input: "{}" };
const mediaType = "image/png";
const tagged = { type: "file", mediaType, data: { type: "data", data: PNG } };

test.each([
  ["v2", FINISH.v2, { type: "file", mediaType, data: PNG }, { type: "media", mediaType, data: PNG }, undefined],
  ["v3", FINISH.v3, { type: "file", mediaType, data: PNG }, { type: "image-data", mediaType, data: PNG }, undefined],
  ["v4", FINISH.v3, tagged, tagged, "high"],
])("speaks %s of the specification", async (version, finish, inPrompt, inResult, reasoning) => {
  const model = handMade(version, [probe, finish], done(finish));
  const { result } = await run(
    { model, effort: "high", ...withProbe([{ type: "image", mimeType: mediaType, data: PNG }]) },
    [image],
  );
  expect(result).toMatchObject({
    result: "Done",
    usage: { input_tokens: 12, cache_read_input_tokens: 8, output_tokens: 4 },
  });
  expect(model.calls[1].reasoning).toBe(reasoning);
  expect(model.calls[1].prompt.slice(1)).toEqual([
    { role: "user", content: [inPrompt] },
    { role: "assistant", content: [{ ...probe, input: {} }] },
    {
      role: "tool",
      content: [
        {
          type: "tool-result",
          toolCallId: "c",
          toolName: probe.toolName,
          output: { type: "content", value: [inResult] },
        },
      ],
    },
  ]);
});

test("carries opaque provider fields through the log, and back to that provider alone", async () => {
  const fields = (acme) => ({ providerMetadata: { acme } });
  const reply = [
    { type: "reasoning-start", id: "r", ...fields({ item: 1 }) },
    { type: "text-start", id: "t", ...fields({ item: 2 }) },
    { type: "reasoning-end", id: "r", ...fields({ sealed: "abc" }) },
    { type: "text-delta", id: "t", delta: "Hi" },
    { ...probe, ...fields({ signature: "xyz" }) },
    FINISH.v3,
  ];
  const model = handMade("v3", reply, done(FINISH.v3), done(FINISH.v3));
  const first = await run({ model, ...withProbe([]) });
  await first.session.close();
  const { session, turn } = await run({ model, resume: first.session.sessionId, cwd: first.init.cwd });
  const kept = ({ prompt }) => prompt[2].content.map(({ providerOptions }) => providerOptions?.acme);
  expect(kept(model.calls[2])).toEqual([{ item: 1, sealed: "abc" }, { item: 2 }, { signature: "xyz" }]);

  const other = { ...handMade("v3", done(FINISH.v3)), provider: "other" };
  await session.setModel(other);
  await turn();
  expect(kept(other.calls[0])).toEqual([undefined, undefined]);
});

test("runs neither a call that was never completed nor one that the provider ran", async () => {
  const parts = [
    { type: "tool-input-start", id: "a", toolName: probe.toolName },
    { ...probe, providerExecuted: true },
    FINISH.v3,
  ];
  const { result, asked } = await run({ model: handMade("v3", parts, done(FINISH.v3)), ...withProbe([]) });
  expect([result.result, asked]).toEqual(["Done", []]);
});

test("an error of the model's own is reported, and not retried", async () => {
  const model = { ...handMade("v3"), doStream: () => Promise.reject(new TypeError("a bug")) };
  const { error, result, warnings } = await run({ model });
  expect([error, result.errors, warnings]).toEqual(["unknown", [expect.stringContaining("a bug")], []]);
});

test("an interrupt ends a stream that never waits, and cancels it", async () => {
  let cancelled = false;
  function* endless() {
    try {
      setImmediate(() => session.interrupt());
      for (;;) yield { type: "raw" };
    } finally {
      cancelled = true;
    }
  }
  const { session, turn } = await open({ model: handMade("v3", endless()) });
  expect((await turn()).result.subtype).toBe("error_during_execution");
  await expect.poll(() => cancelled).toBe(true);
});

test("a V1 model is refused by name", async () => {
  await expect(run({ model: handMade("v1") })).rejects.toThrow("v2 to v4");
});

test("a provider with no key says which to set", async () => {
  const { error, result } = await run({ model: createOpenAI({ baseURL: (await rawServer("")).url }).chat("gpt-5.2") });
  expect([error, result.errors]).toEqual(["authentication_failed", [expect.stringContaining("OPENAI_API_KEY")]]);
});

test.each(["interrupted", "a-future-reason"])("a reply that finishes as %s is asked for again", async (unified) => {
  const cut = [
    { type: "text-delta", id: "0", delta: "Ha" },
    { ...FINISH.v3, finishReason: { unified } },
  ];
  expect((await run({ model: handMade("v4", cut, done(FINISH.v3)) })).result.result).toBe("Done");
});

test("a server that never gives a finish reason is soon given up on, with the cure", async () => {
  const server = await rawServer(...Array(8).fill(sse(chunk({ content: "Hi" }), "[DONE]")));
  const { result } = await run({ model: createOpenAI({ baseURL: server.url, apiKey: "dummy" }).chat("gpt-5.2") });
  expect(result.errors).toEqual([expect.stringMatching(/\(interrupted\).*openai\/<id>.*after 3 attempts/)]);
});

test.each([
  ["v3", createOpenAI3],
  ["v4", createOpenAI],
])("a stream that ends early is retried, though the %s provider reports a finish", async (_, createOpenAI) => {
  const server = await rawServer(sse(chunk({ content: "Ha" })), chatText("Whole"));
  const model = createOpenAI({ baseURL: server.url, apiKey: "dummy" }).chat("gpt-5.2");
  expect((await run({ model })).result.result).toBe("Whole");
});

test.each([
  ["v3", createAnthropic3, createOpenAI3, 4096],
  // This provider works the budget out itself.
  ["v4", createAnthropic, createOpenAI, 6400],
])(
  "effort and cache marks reach the wire through the real %s providers",
  async (_, createAnthropic, createOpenAI, budget) => {
    const mock = await mockModel(() => "Hi");
    const settings = { baseURL: `${mock.url}/v1`, apiKey: "dummy" };
    const anthropic = createAnthropic(settings);
    for (const model of [
      anthropic("claude-opus-4-6"),
      anthropic("claude-haiku-4-5"),
      createOpenAI(settings).chat("gpt-5.2"),
    ]) {
      await run({ model, effort: "low" });
    }
    const marked = [{ cache_control: { type: "ephemeral" } }];
    expect(mock.requests.map(({ body }) => body)).toMatchObject([
      {
        thinking: { type: "adaptive" },
        output_config: { effort: "low" },
        system: marked,
        messages: [{ content: marked }],
      },
      { thinking: { type: "enabled", budget_tokens: budget } },
      { reasoning_effort: "low" },
    ]);
  },
);

test("redacted thinking goes back through the real provider", async () => {
  const blocks = [
    { type: "redacted_thinking", data: "c2VjcmV0" },
    { type: "text", text: "" },
  ];
  const server = await rawServer(
    sse(...messageEvents([[blocks[0]], [blocks[1], { type: "text_delta", text: "Hi" }]])),
    messagesText("Bye"),
  );
  const { turn } = await run({ model: createAnthropic({ baseURL: server.url, apiKey: "dummy" })("claude-opus-4-6") });
  await turn();
  expect(server.requests[1].body.messages[1].content[0]).toEqual(blocks[0]);
});
