import { describe, expect, test } from "vitest";
import { mockModel, rawServer, run, withProbe } from "./support.ts";

const ANTHROPIC = ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"];
const OPENAI = ["OPENAI_API_KEY", "OPENAI_BASE_URL"];
const [MESSAGES, CHAT] = ["/v1/messages", "/v1/chat/completions"];

test.each([
  [undefined, [...ANTHROPIC, ...OPENAI], MESSAGES, "claude-sonnet-5-6", "claude-sonnet-5-6", "ANTHROPIC_API_KEY"],
  ["auto", ANTHROPIC, MESSAGES, "claude-sonnet-5-6", "auto", "ANTHROPIC_API_KEY"],
  [undefined, [...OPENAI, "ANTHROPIC_BASE_URL"], CHAT, "gpt-5.2", "gpt-5.2", "OPENAI_API_KEY"],
  [undefined, [...OPENAI, ...ANTHROPIC, "ASSENT_MODEL"], MESSAGES, "claude-mock", "claude-mock", "ANTHROPIC_API_KEY"],
  ["opus", ANTHROPIC, MESSAGES, "claude-opus-5-6", "opus", "ANTHROPIC_API_KEY"],
  ["anthropic/haiku", ANTHROPIC, MESSAGES, "claude-haiku-5-5", "anthropic/haiku", "ANTHROPIC_API_KEY"],
  ["anthropic/glm-5", ["ANTHROPIC_BASE_URL"], MESSAGES, "glm-5", "anthropic/glm-5", "none"],
  ["gpt-5.2", [...ANTHROPIC, ...OPENAI], CHAT, "gpt-5.2", "gpt-5.2", "OPENAI_API_KEY"],
  ["qwen3:8b", ["OPENAI_BASE_URL"], CHAT, "qwen3:8b", "qwen3:8b", "none"],
  ["openai/anthropic/claude-x", OPENAI, CHAT, "anthropic/claude-x", "openai/anthropic/claude-x", "OPENAI_API_KEY"],
])("the model %s with %j", async (model, variables, path, sent, reported, apiKeySource) => {
  const mock = await mockModel(["Hi"]);
  const { init } = await run({ model, env: Object.fromEntries(variables.map((name) => [name, mock.env[name]])) });
  expect(mock.requests).toMatchObject([{ path, body: { model: sent } }]);
  expect(init).toMatchObject({ model: reported, apiKeySource });
});

test.each([
  ["ollama/qwen3:8b", "OLLAMA_HOST", "HOST", CHAT],
  ["ollama/qwen3:8b", "OLLAMA_HOST", "http://HOST/", CHAT],
  ["ollama/qwen3:8b", "OLLAMA_HOST", "http://HOST/v1", CHAT],
  ["claude-x", "ANTHROPIC_BASE_URL", "http://HOST/gateway/", `/gateway${MESSAGES}`],
  ["claude-x", "ANTHROPIC_BASE_URL", " http://HOST/v1\r", MESSAGES],
  ["openai/x", "OPENAI_BASE_URL", "http://HOST/v1/?api-version=1", `${CHAT}?api-version=1`],
])("%s with %s=%j", async (model, variable, address, path) => {
  const mock = await mockModel(["Hi"]);
  await run({ model, env: { [variable]: address.replace("HOST", new URL(mock.url).host) } });
  expect(mock.requests[0].path).toBe(path);
});

test.each([
  ["claude-x", { ANTHROPIC_API_KEY: "the-key\r\n" }, "the-key", undefined],
  ["claude-x", { ANTHROPIC_AUTH_TOKEN: "the-token" }, undefined, "Bearer the-token"],
  ["ollama/x", { OPENAI_API_KEY: "for-openai", ANTHROPIC_API_KEY: "for-anthropic" }, undefined, undefined],
])("%s with %j sends only its own key", async (model, keys, apiKey, authorization) => {
  const mock = await mockModel(["Hi"]);
  await run({ model, env: { ...keys, ANTHROPIC_BASE_URL: mock.url, OLLAMA_HOST: mock.url } });
  const { headers } = mock.requests[0];
  expect([headers["x-api-key"], headers.authorization]).toEqual([apiKey, authorization]);
});

describe("what cannot be used says what to set", () => {
  test.each([
    [undefined, {}, "authentication_failed", /ANTHROPIC_API_KEY or OPENAI_API_KEY/],
    ["claude-opus-4-6", {}, "authentication_failed", /Set ANTHROPIC_API_KEY/],
    ["openai/gpt-5.2", {}, "authentication_failed", /Set OPENAI_API_KEY/],
    ["snowflake/auto", {}, "authentication_failed", /connections\.toml/],
    ["opnai/gpt-5.2", {}, "invalid_request", /Did you mean "?openai/],
    ["llama3", {}, "invalid_request", /provider\/llama3/],
    ["openai/", {}, "invalid_request", /after the slash/],
    ["openai/x", { OPENAI_BASE_URL: "localhost:8080" }, "invalid_request", /OPENAI_BASE_URL must be a URL/],
  ])("%s with %j", async (model, env, kind, words) => {
    const { error, result } = await run({ model, env });
    expect([error, result.errors]).toEqual([kind, [expect.stringMatching(words)]]);
  });

  test.each([
    ["OPENAI_API_KEY", "“pasted”"],
    ["ASSENT_CONTEXT_WINDOW", "128k"],
    ["ASSENT_MAX_RETRIES", "-1"],
    ["ASSENT_STALL_TIMEOUT_MS", "1e12"],
    ["HTTP_PROXY", "socks5://127.0.0.1"],
  ])("%s=%s", async (name, value) => {
    const server = await rawServer("");
    const { result } = await run({ model: "openai/x", env: { ...server.env, [name]: value } });
    expect([result.errors, server.requests]).toEqual([[expect.stringContaining(name)], []]);
  });
});

test.each([
  [{}, false],
  [{ ASSENT_CONTEXT_WINDOW: "30000" }, true],
])("with %j, 28,000 tokens are compacted: %s", async (env, compacted) => {
  const mock = await mockModel(() => ({ text: "Hi", usage: { input_tokens: 28_000 } }));
  const { turn } = await run({ model: "openai/unknown", env: { ...mock.env, ...env } });
  expect((await turn()).events.some(({ subtype }) => subtype === "compact_boundary")).toBe(compacted);
});

const [text, number] = [{ type: "string" }, { type: "number" }];
const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });

test.each([
  ["has no properties", { type: "object", $schema: "http://json-schema.org/draft-07/schema#" }, object({})],
  [
    "is a choice at the top",
    { type: "object", anyOf: [object({ a: text, b: text }, { required: ["b"] }), object({ a: number })] },
    object({ a: { anyOf: [text, number] }, b: text }),
  ],
  [
    "is made of references at the top",
    {
      type: "object",
      $ref: "#/$defs/A",
      allOf: [object({ b: text }, { required: ["b"] })],
      $defs: { A: object({ a: text }, { required: ["a"] }) },
    },
    object({ a: text, b: text }, { required: ["a", "b"], $defs: { A: object({ a: text }, { required: ["a"] }) } }),
  ],
  [
    "has leftovers of old drafts",
    object({
      list: { type: "array" },
      pair: { type: "array", items: [text, number] },
      n: { ...number, required: true, exclusiveMinimum: true },
    }),
    object({
      list: { type: "array", items: {} },
      pair: { type: "array", items: { anyOf: [text, number] } },
      n: number,
    }),
  ],
  [
    "names its properties like keywords",
    object({ anyOf: text, items: text, required: { const: { required: true } } }, { required: ["items"] }),
    object({ anyOf: text, items: text, required: { const: { required: true } } }, { required: ["items"] }),
  ],
])("a tool's schema that %s is sent in a form that providers take", async (_, schema, sent) => {
  const mock = await mockModel(() => "Hi");
  for (const model of ["claude-x", "openai/x"]) await run({ model, env: mock.env, ...withProbe([], schema) });
  expect(mock.requests[0].body.tools.find(({ name }) => name === "mcp__kit__probe").input_schema).toEqual(sent);
  expect(
    mock.requests[1].body.tools.find((tool) => tool.function.name === "mcp__kit__probe").function.parameters,
  ).toEqual(sent);
});
