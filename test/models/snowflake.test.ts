import { createHash, generateKeyPairSync } from "node:crypto";
import { call } from "assent-sdk/testing";
import { jwtVerify } from "jose";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { accountHost } from "../../src/models/snowflake/index.ts";
import { folder, writeFiles } from "../support/folder.ts";
import { json, messagesText, mockModel, rawServer, run } from "./support.ts";

const address = (url) => `protocol = "http"\nhost = "127.0.0.1"\nport = ${new URL(url).port}`;

/** `ADDRESS` in a file stands for the server's. Files lie in `~/.snowflake`. */
function home(url, files, save = (text) => text) {
  const entries = Object.entries(files).map(([name, text]) => [
    `.snowflake/${name}`,
    save(text.replaceAll("ADDRESS", address(url))),
  ]);
  return folder(Object.fromEntries(entries));
}

async function connect(files, { env, ...options } = {}, script = () => "Hi") {
  const mock = await mockModel(script);
  const HOME = home(mock.url, files);
  return { HOME, requests: mock.requests, ...(await run({ ...options, env: { HOME, ...env } })) };
}

const work = (keys) => ({ "connections.toml": `[work]\nADDRESS\n${keys}` });
const credentials = ({ headers }) => [headers.authorization, headers["x-snowflake-authorization-token-type"]];

describe("requests", () => {
  test("Claude is asked in Messages, within Snowflake's limits, and `auto` is reported", async () => {
    const { requests, init } = await connect(work('token = "t"'), { connection: "work" });
    const [{ path, headers, body }] = requests;
    expect(init).toMatchObject({ model: "auto", apiKeySource: "snowflake" });
    expect([path, headers["anthropic-version"], headers["x-api-key"]]).toEqual([
      "/api/v2/cortex/v1/messages",
      "2023-06-01",
      undefined,
    ]);
    expect([body.model, body.max_tokens, body.cache_control]).toEqual(["claude-sonnet-4-6", 16_384, undefined]);
    expect(body.messages[0].content.at(-1).cache_control).toEqual({ type: "ephemeral" });
  });

  test("a thinking budget stays under the output cap", async () => {
    const { requests } = await connect(work('token = "t"'), {
      connection: "work",
      model: "claude-sonnet-4-5",
      effort: "max",
    });
    expect(requests[0].body).toMatchObject({ max_tokens: 16_384, thinking: { budget_tokens: 12_288 } });
  });

  test.each([
    [{ model: "openai-gpt-5.2" }],
    [{ env: { CORTEX_AGENT_MODEL: "openai-gpt-5.2", ASSENT_MODEL: "ollama/x" } }],
  ])("other models are asked in Chat Completions, without the fields that are errors there: %j", async (options) => {
    const { requests } = await connect(work('token = "t"'), { connection: "work", ...options });
    const { messages, tools, ...settings } = requests[0].body;
    expect(requests[0].path).toBe("/api/v2/cortex/v1/chat/completions");
    expect(settings).toEqual({
      model: "openai-gpt-5.2",
      stream: true,
      stream_options: { include_usage: true },
      max_completion_tokens: 16_384,
    });
  });

  test("a GPT is asked for no more effort than Snowflake lists", async () => {
    const { requests } = await connect(work('token = "t"'), {
      connection: "work",
      model: "openai-gpt-5.2",
      effort: "max",
    });
    expect(requests[0].body.reasoning_effort).toBe("high");
  });

  test.each([
    ["myorg-my_account", undefined, "myorg-my-account.snowflakecomputing.com"],
    ["xy12345", "eu-west-1", "xy12345.eu-west-1.snowflakecomputing.com"],
    ["xy12345", "us-west-2", "xy12345.snowflakecomputing.com"],
    ["xy12345.us-east-2.aws", "us-east-2", "xy12345.us-east-2.aws.snowflakecomputing.com"],
    ["xy12345.cn-northwest-1.aws", undefined, "xy12345.cn-northwest-1.aws.snowflakecomputing.cn"],
    ["myorg-a.privatelink.snowflakecomputing.com", undefined, "myorg-a.privatelink.snowflakecomputing.com"],
  ])("the account %s in the region %s is at %s", (account, region, host) => {
    expect(accountHost(account, region)).toBe(host);
  });

  test("a resume finds the connection again", async () => {
    const { session, init, HOME, requests } = await connect(work('token = "t"'), { connection: "work", model: "opus" });
    await session.close();
    await run({ resume: session.sessionId, cwd: init.cwd, env: { HOME } });
    expect(requests.map(({ body }) => body.model)).toEqual(["claude-opus-4-6", "claude-opus-4-6"]);
  });

  test.each([
    [200, { code: "390112", message: "Your session has expired.", success: false }, "authentication_failed", 1],
    [403, { message: "Not authorized" }, "authentication_failed", 1],
    [402, { message: "Budget exceeded" }, "billing_error", 1],
    [400, { message: "unknown model" }, "invalid_request", 1],
    [400, { message: "Request was throttled" }, "rate_limit", 8],
    [503, { message: "inference timed out" }, "server_error", 8],
  ])("%i %j", async (status, body, kind, attempts) => {
    const server = await rawServer(json(status, body));
    const { error, result } = await run({ connection: "work", env: { HOME: home(server.url, work('token = "t"')) } });
    expect([error, server.requests.length]).toEqual([kind, attempts]);
    expect(result.errors[0]).toContain(body.message);
  });
});

describe("finding the connection", () => {
  const tables = (prefix) =>
    ["default", "a", "b"].map((name) => `[${prefix}${name}]\nADDRESS\ntoken = "${prefix}${name}"\n`).join("");
  const connections = { "connections.toml": tables("") };
  const config = { "config.toml": `default_connection_name = "a"\n${tables("connections.")}` };

  test.each([
    ["`default`", connections, {}, "default"],
    ["`default`, for a Claude with no Anthropic key", connections, { model: "claude-sonnet-4-5" }, "default"],
    ["by name, in any case", connections, { connection: "B" }, "b"],
    ["in the model's id", connections, { model: "snowflake:b/auto" }, "b"],
    ["config.toml's default", config, {}, "connections.a"],
    ["connections.toml before config.toml", { ...connections, ...config }, {}, "a"],
    ["the variable's default", config, { env: { SNOWFLAKE_DEFAULT_CONNECTION_NAME: "b" } }, "connections.b"],
    [
      "the one for inference",
      { ...config, "cortex/settings.json": '{"cortexAgentConnectionName": "b"}' },
      {},
      "connections.b",
    ],
    ["its own variable before the file", connections, { env: { SNOWFLAKE_CONNECTIONS_DEFAULT_TOKEN: "own" } }, "own"],
    ["the file before a generic variable", connections, { env: { SNOWFLAKE_TOKEN: "generic" } }, "default"],
    ["a generic variable for a gap", work(""), { connection: "work", env: { SNOWFLAKE_TOKEN: "generic" } }, "generic"],
    [
      "in SNOWFLAKE_HOME",
      { "x/connections.toml": tables("") },
      { env: { SNOWFLAKE_HOME: "~/.snowflake/x" } },
      "default",
    ],
  ])("%s", async (_, files, options, token) => {
    expect((await connect(files, options)).requests[0].headers.authorization).toBe(`Bearer ${token}`);
  });

  test.each([
    ["UTF-8", (text) => Buffer.from(text)],
    ["UTF-16 LE", (text) => Buffer.from(text, "utf16le")],
    ["UTF-16 BE", (text) => Buffer.from(text, "utf16le").swap16()],
  ])("files saved as %s, with a byte order mark, CRLF, comments and capitals", async (_, encode) => {
    const mock = await mockModel(["Hi"]);
    const files = {
      ...work("# é\nAUTHENTICATOR = \"OAuth\" # ours\nToken_File_Path = '~/.snowflake/token'"),
      token: "abc\n",
    };
    const HOME = home(mock.url, files, (text) => encode(`\ufeff${text.replaceAll("\n", "\r\n")}`));
    await run({ connection: "work", env: { HOME } });
    expect(credentials(mock.requests[0])).toEqual(["Bearer abc", "OAUTH"]);
  });

  test.each([
    [
      "a misspelt name",
      { "connections.toml": "[worm]\nADDRESS" },
      /no Snowflake connection "work".*Did you mean "?worm/,
    ],
    [
      "a broken file",
      work('password = "hunter2-secret"\nprivate_key_file = "C:\\Users\\me"'),
      /connections\.toml, line 6.*single quotes/,
    ],
    ["a password", work('password = "hunter2-secret"'), /has a password.*programmatic_access_token/],
    ["a browser login", work('authenticator = "EXTERNALBROWSER"'), /externalbrowser.*snowflake_jwt/],
    ["no token", work('authenticator = "oauth"'), /has no token/],
    ["a missing token file", work('token_file_path = "~/gone"'), /Cannot read .*gone/],
    ["no account", { "connections.toml": '[work]\ntoken = "t"' }, /needs an account/],
    ["half a key pair", work('authenticator = "snowflake_jwt"'), /needs account, user and private_key_file/],
    ["a key that is none", work('account = "a"\nuser = "u"\nprivate_key_raw = "hunter2-secret"'), /not an RSA key/],
  ])("%s is explained, and nothing is sent or shown", async (_, files, words) => {
    const { result, requests } = await connect(files, { connection: "work" });
    expect([result.errors, requests]).toEqual([[expect.stringMatching(words)], []]);
    expect(result.errors[0]).not.toContain("hunter2");
  });
});

describe("tokens", () => {
  test.each([
    ['authenticator = "PROGRAMMATIC_ACCESS_TOKEN"\ntoken = "abc"', "abc", "PROGRAMMATIC_ACCESS_TOKEN"],
    ['authenticator = "programmatic_access_token"\npassword = "abc"', "abc", "PROGRAMMATIC_ACCESS_TOKEN"],
    ['password = "eyJraWQ.eyJw.sig"', "eyJraWQ.eyJw.sig", undefined],
    ['authenticator = "oauth"\ntoken = "abc"', "abc", "OAUTH"],
  ])("%j", async (keys, token, type) => {
    const { requests } = await connect(work(keys), { connection: "work" });
    expect(credentials(requests[0])).toEqual([`Bearer ${token}`, type]);
  });

  test("a rotating file is read for each request, and again when its token has expired", async () => {
    const rotate = (token) => writeFiles(HOME, { ".snowflake/token": token });
    const expire = (response) => {
      rotate("third");
      json(200, { code: "390112", message: "Expired" })(response);
    };
    const server = await rawServer(messagesText("One"), expire, messagesText("Two"));
    const HOME = home(server.url, {
      ...work('authenticator = "oauth"\ntoken_file_path = "~/.snowflake/token"'),
      token: "first",
    });
    const { turn } = await run({ connection: "work", env: { HOME } });
    rotate("second");
    expect((await turn()).result.result).toBe("Two");
    expect(server.requests.map(({ headers }) => headers.authorization)).toEqual([
      "Bearer first",
      "Bearer second",
      "Bearer third",
    ]);
  });

  test("a token from a file is kept out of errors and tool results", async () => {
    const token = "a-token-that-is-secret";
    const steps = [call("Read", { file_path: "leak.txt" }), { fail: { status: 401, body: `Bad token ${token}` } }];
    const options = { connection: "work", cwd: folder({ "leak.txt": token }) };
    const { events, error } = await connect(work(`token = "${token}"`), options, steps);
    expect(error).toBe("authentication_failed");
    expect(JSON.stringify(events)).not.toContain(token);
  });
});

describe("a key pair", () => {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const fingerprint = createHash("sha256")
    .update(publicKey.export({ type: "spki", format: "der" }))
    .digest("base64");
  const plain = privateKey.export({ type: "pkcs8", format: "pem" });
  const locked = privateKey.export({ type: "pkcs8", format: "pem", cipher: "aes-256-cbc", passphrase: "open sesame" });
  const files = (account, keys, key) => ({ ...work(`account = "${account}"\nuser = "me"\n${keys}`), key });
  const FILE = 'private_key_file = "~/.snowflake/key"';
  const claimsOf = async (request) =>
    (await jwtVerify(credentials(request)[0].slice("Bearer ".length), publicKey)).payload;

  test.each([
    ["myorg-my_account", `authenticator = "SNOWFLAKE_JWT"\n${FILE}`, plain, {}, "MYORG-MY_ACCOUNT.ME"],
    ["xy12345.us-east-2.aws", FILE.replace("file", "path"), plain.replaceAll("\n", "\r\n"), {}, "XY12345.ME"],
    ["xy12345-abc.global", "", "", { SNOWFLAKE_PRIVATE_KEY_RAW: plain }, "XY12345.ME"],
    ["a", FILE, locked, { PRIVATE_KEY_PASSPHRASE: "open sesame" }, "A.ME"],
    ["b", `${FILE}\nprivate_key_file_pwd = "open sesame"`, locked, {}, "B.ME"],
    ["d", `${FILE}\nprivate_key_file_pwd = "stale"`, locked, { PRIVATE_KEY_PASSPHRASE: "open sesame" }, "D.ME"],
    ["e", FILE.replace("file", "path"), plain, { SNOWFLAKE_PRIVATE_KEY_FILE: "~/another" }, "E.ME"],
  ])("signs for the account %s", async (account, keys, key, env, sub) => {
    const { requests } = await connect(files(account, keys, key), { connection: "work", env });
    const claims = await claimsOf(requests[0]);
    expect(claims).toMatchObject({ sub, iss: `${sub}.SHA256:${fingerprint}` });
    expect(claims.exp - claims.iat).toBeLessThanOrEqual(3600);
    expect(credentials(requests[0])[1]).toBe("KEYPAIR_JWT");
  });

  test("signs again before the token expires", async () => {
    const { turn, requests } = await connect(files("later", FILE, plain), { connection: "work" });
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 58 * 60_000 });
    onTestFinished(() => void vi.useRealTimers());
    await turn();
    expect((await claimsOf(requests[1])).exp - Date.now() / 1000).toBeGreaterThan(3000);
  });

  test("an encrypted key without its passphrase says what to set", async () => {
    const { result } = await connect(files("c", FILE, locked), { connection: "work" });
    expect(result.errors[0]).toContain("PRIVATE_KEY_PASSPHRASE");
  });
});
