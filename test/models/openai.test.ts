import { call } from "assent-sdk/testing";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { chatText, chunk, json, mockModel, PNG, rawServer, run, sse, withProbe } from "./support.ts";

const model = "openai/some-model";

test.each([
  ["gpt-4o", "high", undefined],
  ["gpt-4.1", "low", undefined],
  ["o3", "minimal", "low"],
  ["o4-mini", "max", "high"],
  ["gpt-5", "minimal", "minimal"],
  ["gpt-5-mini", "xhigh", "high"],
  ["gpt-5.1", "minimal", "low"],
  ["gpt-5.2", "max", "xhigh"],
  ["gpt-5.2", undefined, "medium"],
  ["gpt-5.4", undefined, undefined],
  ["gpt-6-sol", "max", "max"],
  ["gpt-oss-20b", "max", "high"],
  ["Qwen/Qwen3-8B", "medium", "medium"],
])("%s with effort %s", async (name, effort, sent) => {
  const mock = await mockModel(["Hi"]);
  await run({ model: `openai/${name}`, effort, env: mock.env });
  expect([mock.requests[0].body.model, mock.requests[0].body.reasoning_effort]).toEqual([name, sent]);
});

test("sends what the official client sends, and a reply back as that client parses it", async () => {
  const mock = await mockModel(({ messages }) =>
    messages.length > 1
      ? "Done"
      : { text: ["a", "b"], calls: [{ id: "c", name: "Read", input: { file_path: "a.txt" } }] },
  );
  await run({ model, env: mock.env });
  const client = new OpenAI({ baseURL: mock.env.OPENAI_BASE_URL, apiKey: mock.env.OPENAI_API_KEY });
  const parsed = await client.chat.completions.stream(mock.requests[0].body).finalMessage();
  const essentials = ({ path, body, headers }) => [path, body, headers.authorization, headers["content-type"]];
  expect(essentials(mock.requests[0])).toEqual(essentials(mock.requests[2]));
  expect(parsed).toMatchObject(mock.requests[1].body.messages[2]);
});

const [A, B] = ['{"file_path":"a.txt"}', '{"file_path":"b.txt"}'];
const read = (json, fields = {}) => ({ ...fields, function: { name: "Read", arguments: json } });
const more = (json, fields = {}) => ({ ...fields, function: { arguments: json } });
const pieces = (...calls) => calls.map((piece) => chunk({ tool_calls: [piece] }));
const END = [chunk({}, "tool_calls"), "[DONE]"];
const both = pieces(read(A, { index: 0, id: "a" }), read(B, { index: 1, id: "b" }));

test.each([
  [
    "interleaved",
    [
      ...pieces(
        read("", { index: 0, id: "a" }),
        read("", { index: 1, id: "b" }),
        more(A, { index: 0 }),
        more(B, { index: 1 }),
      ),
      ...END,
    ],
  ],
  [
    "whole, in one chunk",
    [chunk({ tool_calls: [read(A, { index: 0, id: "a" }), read(B, { index: 1, id: "b" })] }, "stop")],
  ],
  ["with no ids", [...pieces(read(A, { index: 0 }), read(B, { index: 1 })), ...END]],
  ["with no indexes", [...pieces(read("", { id: "a" }), more(A), read("", { id: "b" }), more(B)), ...END]],
  ["with neither", [...pieces(read(A), read(B)), ...END]],
  ["all at index 0", [...pieces(read(A, { index: 0, id: "a" }), read(B, { index: 0, id: "b" })), ...END]],
  ["with one id for both", [...pieces(read(A, { index: 0, id: "a" }), read(B, { index: 1, id: "a" })), ...END]],
  [
    "with id and name in every piece",
    [...pieces(read(A.slice(0, 5), { index: 0, id: "a" }), read(A.slice(5), { index: 0, id: "a" })), both[1], ...END],
  ],
  [
    "with a new id in every piece",
    [...pieces(read(A.slice(0, 5), { index: 0, id: "a" }), more(A.slice(5), { index: 0, id: "x" })), both[1], ...END],
  ],
  [
    "with the name repeated at the end",
    [...pieces(read(A, { index: 0, id: "a" }), read("", { index: 0 })), both[1], ...END],
  ],
  [
    "with nulls for what is absent",
    [
      ...pieces(read(null, { index: 0, id: "a" }), { index: 0, id: null, function: { name: null, arguments: A } }),
      both[1],
      chunk({ content: null, tool_calls: null }),
      ...END,
    ],
  ],
  [
    "with objects for arguments",
    [...pieces(read(JSON.parse(A), { index: 0 }), read(JSON.parse(B), { index: 1 })), ...END],
  ],
  ["with no finish_reason", [...both, "[DONE]"]],
  ["ending in counts alone", [...both, { choices: [], usage: { prompt_tokens: 1, completion_tokens: 1 } }]],
  ["after a chunk with no choices", [{ id: "", choices: [], prompt_filter_results: [] }, ...both, ...END]],
])("reads two calls that come %s", async (_, events) => {
  const server = await rawServer(sse(...events), chatText("Done"));
  const { blocks } = await run({ model, env: server.env });
  expect(blocks).toMatchObject([
    { name: "Read", input: JSON.parse(A) },
    { name: "Read", input: JSON.parse(B) },
    { text: "Done" },
  ]);
  const [, , assistant, ...results] = server.requests[1].body.messages;
  expect(results.map(({ tool_call_id }) => tool_call_id)).toEqual(assistant.tool_calls.map(({ id }) => id));
  expect(blocks[0].id).not.toBe(blocks[1].id);
});

const detail = (fields) =>
  chunk({ reasoning: fields.text, reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
const signed = { google: { thought_signature: "c2ln" } };

test.each([
  [[chunk({ reasoning_content: "H" }), chunk({ reasoning_content: "m" })], { reasoning_content: "Hm" }],
  [[chunk({ reasoning: "Hm" })], { reasoning: "Hm" }],
  [[chunk({ reasoning: "Hm", reasoning_content: "Hm" })], { reasoning_content: "Hm" }],
  [
    [detail({ text: "H" }), detail({ text: "m" }), detail({ signature: "c2ln" })],
    { reasoning: "Hm", reasoning_details: [{ type: "reasoning.text", index: 0, text: "Hm", signature: "c2ln" }] },
  ],
])("returns reasoning in the fields that it came in (%#)", async (thoughts, fields) => {
  const toolCall = read(A, { id: "a", type: "function", extra_content: signed });
  const server = await rawServer(sse(...thoughts, ...pieces(toolCall), ...END), chatText("Done"));
  const { blocks } = await run({ model, env: server.env });
  expect(blocks[0]).toMatchObject({ type: "thinking", thinking: "Hm" });
  expect(server.requests[1].body.messages[2]).toEqual({
    role: "assistant",
    content: "",
    ...fields,
    tool_calls: [toolCall],
  });
});

test("moves a tool's image to a user message after all the results", async () => {
  const mock = await mockModel([
    { calls: [{ name: "mcp__kit__probe", input: {} }, ...call("Read", { file_path: "a.txt" }).calls] },
    "Ok",
  ]);
  await run({ model, env: mock.env, ...withProbe([{ type: "image", mimeType: "image/png", data: PNG }]) });
  expect(mock.requests[1].body.messages.slice(3)).toMatchObject([
    { role: "tool", content: "(The image follows.)" },
    { role: "tool", content: expect.stringContaining("alpha") },
    { role: "user", content: [{ type: "text" }, { image_url: { url: `data:image/png;base64,${PNG}` } }] },
  ]);
});

test("gives Mistral the nine-character ids that it insists on", async () => {
  const mock = await mockModel([call("Read", { file_path: "a.txt" }), "Done"]);
  expect((await run({ model: "openai/devstral-small", env: mock.env })).result.result).toBe("Done");
  expect(mock.requests[1].body.messages[3].tool_call_id).toMatch(/^[a-zA-Z0-9]{9}$/);
});

test.each([
  [
    "Function tools with reasoning_effort are not supported. Use /v1/responses or set reasoning_effort to 'none'.",
    "reasoning_effort",
    "none",
  ],
  ["Unrecognized request argument supplied: reasoning_effort", "reasoning_effort", undefined],
  ['"llama3" does not support thinking', "reasoning_effort", undefined],
  ["Unknown field: stream_options", "stream_options", undefined],
])("adapts, for the rest of the session, to: %s", async (message, field, value) => {
  const server = await rawServer(json(400, { error: { message } }), chatText("Hi"));
  const { turn, warnings } = await run({ model, effort: "high", env: server.env });
  await turn();
  expect(server.requests.map(({ body }) => body[field])).toEqual([expect.anything(), value, value]);
  expect(warnings).toEqual([expect.stringContaining("Going on")]);
});

test("stops adapting when that does not help", async () => {
  const server = await rawServer(
    json(400, { error: { message: "stream_options, or set reasoning_effort to 'none'" } }),
  );
  const { error } = await run({ model, effort: "high", env: server.env });
  expect([error, server.requests.length]).toEqual(["invalid_request", 4]);
});

test.each([
  ["ends cleanly but early", sse(chunk({ content: "Ha" }))],
  ["finishes with an error", sse(chunk({ content: "Ha" }, "error"), "[DONE]")],
  ["has an error chunk", sse(chunk({ content: "Ha" }), { error: { code: 502, message: "Upstream" } }, "[DONE]")],
  ["has a line that is not JSON", `${sse(chunk({ content: "Ha" }))}data: {"choi\n\n${chatText("lf")}`],
])("retries a stream that %s", async (_, stream) => {
  const server = await rawServer(stream, chatText("Whole"));
  expect((await run({ model, env: server.env })).result.result).toBe("Whole");
});

test("no schema has a bound so large that llama.cpp would drop its grammar", async () => {
  const mock = await mockModel(["Hi"]);
  const schema = { type: "object", properties: { list: { type: "array", maxItems: 5000, minItems: 2 } } };
  await run({ model: "openai/mock", env: mock.env, ...withProbe([], schema) });
  expect(mock.requests[0].bodyText).toContain('"minItems":2');
  expect(mock.requests[0].bodyText).not.toMatch(/"(min|max)(Length|Items)":\d{4}/);
});

test("a made-up tool name goes back within the API's 64 characters", async () => {
  const server = await rawServer(
    sse(...pieces({ id: "a", function: { name: "x.".repeat(50), arguments: "{}" } }), ...END),
    chatText("Done"),
  );
  await run({ model, env: server.env });
  expect(server.requests[1].body.messages[2].tool_calls[0].function.name).toBe("x_".repeat(32));
});
