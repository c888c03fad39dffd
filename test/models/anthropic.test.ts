import Anthropic from "@anthropic-ai/sdk";
import { call } from "assent-sdk/testing";
import { expect, test } from "vitest";
import { json, messageEvents, messagesText, mockModel, rawServer, run, sse, textBlock } from "./support.ts";

const model = "claude-opus-4-6";
const adaptive = { type: "adaptive" };
const shown = { type: "adaptive", display: "summarized" };
const budget = (budget_tokens) => ({ type: "enabled", budget_tokens });

test.each([
  ["claude-sonnet-5-6", undefined, 64_000, undefined, undefined],
  ["claude-sonnet-4-6", undefined, 32_000, undefined, undefined],
  ["claude-sonnet-5-6", "xhigh", 64_000, shown, "xhigh"],
  ["claude-opus-5", "minimal", 64_000, shown, "low"],
  ["claude-opus-4-7", "max", 64_000, shown, "max"],
  ["claude-opus-4-6", "xhigh", 64_000, adaptive, "high"],
  ["claude-sonnet-4-6", "medium", 64_000, adaptive, "medium"],
  ["anthropic/us.anthropic.claude-opus-4-6-v1", "low", 64_000, adaptive, "low"],
  ["claude-haiku-4-5-20251001", "minimal", 64_000, budget(1024), undefined],
  ["claude-sonnet-4-5", "max", 64_000, budget(48_000), undefined],
  ["claude-opus-4-20250514", "max", 32_000, budget(24_000), undefined],
  ["claude-3-7-sonnet-latest", "low", 32_000, budget(4096), undefined],
  ["claude-3-5-haiku-latest", "high", 8192, undefined, undefined],
])("%s with effort %s", async (model, effort, maxTokens, thinking, level) => {
  const mock = await mockModel(["Hi"]);
  await run({ model, effort, env: mock.env });
  const { body } = mock.requests[0];
  expect([body.max_tokens, body.thinking, body.output_config?.effort]).toEqual([maxTokens, thinking, level]);
});

test("sends a request that the official client would send alike", async () => {
  const mock = await mockModel(() => "Hi");
  await run({ model, env: mock.env });
  const client = new Anthropic({ baseURL: mock.url, apiKey: mock.env.ANTHROPIC_API_KEY });
  await client.messages.stream(mock.requests[0].body).done();
  const [ours, theirs] = mock.requests;
  expect([ours.path, ours.body, ours.headers["content-type"]]).toEqual([
    theirs.path,
    theirs.body,
    theirs.headers["content-type"],
  ]);
  // That client has moved on to a version and a Bearer key that not all gateways take.
  expect(ours.headers).toMatchObject({ "anthropic-version": "2023-06-01", "x-api-key": mock.env.ANTHROPIC_API_KEY });
});

test("sends a reply back as the official client parses it", async () => {
  const events = messageEvents(
    [
      [
        { type: "thinking", thinking: "", signature: "" },
        { type: "thinking_delta", thinking: "Let me see" },
        { type: "signature_delta", signature: "c2ln" },
      ],
      [{ type: "redacted_thinking", data: "c2VjcmV0" }],
      [
        { type: "thinking", thinking: "", signature: "" },
        { type: "signature_delta", signature: "b21pdHRlZA" },
      ],
      textBlock("Reading"),
      [
        { type: "tool_use", id: "toolu_1", name: "Read", input: {} },
        ...["", '{"file_', 'path": "a.txt"}'].map((partial_json) => ({ type: "input_json_delta", partial_json })),
      ],
      [{ type: "tool_use", id: "toolu_2", name: "Glob", input: {} }],
      [{ type: "tool_use", id: "toolu_3", name: "Read", input: { file_path: "a.txt" } }],
    ],
    "tool_use",
  );
  const stream = sse(events[0], { type: "ping" }, { type: "a_future_event" }, ...events.slice(1));
  const server = await rawServer(stream, stream, messagesText("Done"));
  const client = new Anthropic({ baseURL: server.url, apiKey: "dummy" });
  const parsed = await client.messages.stream({ model, max_tokens: 9, messages: [] }).finalMessage();
  await run({ model, env: server.env });
  expect(server.requests[2].body.messages[1].content).toEqual(JSON.parse(JSON.stringify(parsed.content)));
});

test("marks the system prompt for the cache, and lets the API mark the end", async () => {
  const mock = await mockModel(["Hi"]);
  await run({ model, env: mock.env });
  const cache_control = { type: "ephemeral" };
  expect(mock.requests[0].body).toMatchObject({ cache_control, system: [{ cache_control }] });
});

test("marks the last block for a gateway that refuses the mark at the top", async () => {
  const refusal = { fail: { status: 400, body: "cache_control: Extra inputs are not permitted" } };
  const mock = await mockModel([refusal, call("Read", { file_path: "a.txt" }), "Done"]);
  await run({ model, env: mock.env });
  const { body } = mock.requests[2];
  expect(body.cache_control).toBeUndefined();
  expect(body.messages.map(({ content }) => "cache_control" in content.at(-1))).toEqual([false, false, true]);
});

test.each([
  "output_config: not permitted",
  "adaptive thinking is not supported on this model",
  "thinking: Extra inputs are not permitted",
])("drops an effort, and says so, after: %s", async (message) => {
  const server = await rawServer(json(400, { error: { message } }), messagesText("Hi"));
  const { result, warnings } = await run({ model, effort: "high", env: server.env });
  expect([result.result, server.requests[1].body.output_config]).toEqual(["Hi", undefined]);
  expect(warnings.join()).toContain("own effort");
});

test("sends PDF and text documents in the API's shapes", async () => {
  const mock = await mockModel(["Hi"]);
  const document = (media_type) => ({ type: "document", source: { type: "base64", media_type, data: "aMOp" } });
  await run({ model, env: mock.env }, [document("application/pdf"), document("text/markdown")]);
  expect(mock.requests[0].body.messages[0].content).toEqual([
    document("application/pdf"),
    { type: "document", source: { type: "text", media_type: "text/plain", data: "hé" } },
  ]);
});

test.each([
  ["overloaded_error", "server_error", 2],
  ["api_error", "server_error", 2],
  ["rate_limit_error", "rate_limit", 2],
  ["invalid_request_error", "invalid_request", 1],
  ["authentication_error", "authentication_failed", 1],
  ["billing_error", "billing_error", 1],
])("an %s inside the stream is %s", async (type, kind, attempts) => {
  const server = await rawServer(sse(messageEvents([])[0], { type: "error", error: { type, message: "No" } }));
  const { error } = await run({ model, env: { ...server.env, ASSENT_MAX_RETRIES: "1" } });
  expect([error, server.requests.length]).toEqual([kind, attempts]);
});

test("a refusal with no words is an error that is not retried", async () => {
  const server = await rawServer(sse(...messageEvents([], "refusal")));
  const { result } = await run({ model, env: server.env });
  expect([result.errors, server.requests.length]).toEqual([[expect.stringContaining("refused")], 1]);
});

test("keeps to the output limit that a refusal names, once", async () => {
  const message = "max_tokens: 32000 > 8191, which is the maximum allowed number of output tokens";
  const server = await rawServer(json(400, { error: { message } }));
  await run({ model: "anthropic/house-model", effort: "max", env: server.env });
  expect(server.requests.map(({ body }) => [body.max_tokens, body.thinking.budget_tokens])).toEqual([
    [32_000, 24_000],
    [8191, 6143],
  ]);
});

test("runs no call from a reply that the provider marks as breaking its schema", async () => {
  const read = [{ type: "tool_use", id: "toolu_1", name: "Read", input: { file_path: "a.txt" } }];
  const server = await rawServer(sse(...messageEvents([read], "schema_enforcement_failed")), messagesText("Hi"));
  const { result, asked } = await run({ model, env: server.env });
  expect([result.result, asked]).toEqual(["Hi", []]);
});
