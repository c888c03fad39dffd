import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { drivenSession } from "../support/driven-session.ts";
import { folder } from "../support/folder.ts";
import { alive, everythingOver, fixture, moody, node, official, pidsIn } from "./support.ts";

const has = (text) => expect.stringContaining(text);
const withServer = (config, options = {}) =>
  drivenSession({ mcpServers: { srv: config }, allowedTools: ["mcp__srv"], ...options });
const variable = (name) => `\${${name}}`;

describe("the reference servers", () => {
  test.each(["stdio", "http", "sse"])("server-everything over %s", async (type) => {
    const config = type === "stdio" ? node(official("everything")) : (await everythingOver(type)).config;
    const { use, status, warnings } = await withServer(config);
    expect(await status("srv")).toMatchObject({ status: "connected", scope: "session", config });
    expect((await use("mcp__srv__get-sum", { a: 2, b: 3 })).content).toContain("5");
    expect(await use("mcp__srv__get-sum", { a: "two" })).toMatchObject({ is_error: true });
    expect((await use("mcp__srv__get-tiny-image")).content.map((block) => block.type)).toContain("image");
    expect((await use("mcp__srv__get-resource-links", { count: 2 })).content).toContain("Resource demo://");
    const weather = await use("mcp__srv__get-structured-content", { location: "Chicago" });
    expect(JSON.parse(weather.content)).toHaveProperty("temperature");
    expect(warnings).toEqual([]);
  });

  test.each(["http", "sse"])("a call ends when its %s server dies", async (type) => {
    const { child, config } = await everythingOver(type);
    const kill = async () => void setTimeout(() => child.kill("SIGKILL"), 300);
    const { use } = await withServer(config, { hooks: { PreToolUse: [{ hooks: [kill] }] } });
    const result = await use("mcp__srv__trigger-long-running-operation", { duration: 600, steps: 1 });
    expect(result.is_error).toBe(true);
  });

  test("a URL with no type may be an SSE server's", async () => {
    const { use } = await withServer({ url: (await everythingOver("sse")).config.url });
    expect((await use("mcp__srv__get-sum", { a: 2, b: 3 })).content).toContain("5");
  });

  test("server-filesystem writes only with assent", async () => {
    const cwd = folder({ "a.txt": "alpha" });
    const { use } = await withServer(node(official("filesystem"), "."), {
      cwd,
      allowedTools: ["mcp__srv__read_text_file"],
      canUseTool: (_, input) => ({ behavior: input.arguments.content === "fine" ? "allow" : "deny" }),
    });
    const path = join(cwd, "a.txt");
    expect((await use("mcp__srv__write_file", { path, content: "bad" })).is_error).toBe(true);
    expect((await use("mcp__srv__read_text_file", { path })).content).toBe("alpha");
    await use("mcp__srv__write_file", { path, content: "fine" });
    expect(readFileSync(path, "utf8")).toBe("fine");
  });

  test("a server that speaks only the 2026 protocol", async () => {
    const { use } = await withServer(node(fixture("modern.mjs")));
    expect((await use("mcp__srv__greet")).content).toBe("hello");
  });
});

describe("tool lists", () => {
  test("every page is read", async () => {
    const { use, status } = await withServer(moody("paged"));
    expect((await status("srv")).tools).toHaveLength(256);
    expect((await use("mcp__srv__t249")).content).toBe("tool 249");
  });

  test("a change reaches the model", async () => {
    const { use, offered } = await withServer(moody());
    expect(await offered()).not.toContain("mcp__srv__grown");
    await use("mcp__srv__grow");
    await expect.poll(offered).toContain("mcp__srv__grown");
    expect((await use("mcp__srv__grown")).content).toBe("new here");
  });

  test("a server's own read-only hint is no proof in plan mode", async () => {
    const { use } = await withServer(moody(), { permissionMode: "plan" });
    expect(await use("mcp__srv__echo", { text: "hi" })).toMatchObject({
      is_error: true,
      content: expect.stringMatching(/plan mode/i),
    });
  });
});

describe("a server in trouble", () => {
  test.each([
    [{ command: "no-such-program" }, "was not found. Install it"],
    [{ command: "node server.js" }, 'Put its arguments in "args"'],
    [{ command: "node", args: "server.js" }, '"args" must be a list'],
    [{ command: "node", env: { A: {} } }, '"env.A" must be a string'],
    [{}, 'Give it a "command"'],
    [{ type: "htp", url: "http://127.0.0.1:1" }, 'Did you mean "http"?'],
    [{ type: "http", url: "localhost/mcp" }, "must start with http://"],
    [{ type: "snowflake-external" }, "only on Snowflake's servers"],
    [{ command: variable("NOT_SET") }, "NOT_SET is not set"],
    [moody("crash"), "exited with code 1. Its last output: Bad token"],
  ])("%j fails, saying why", async (config, cause) => {
    const { status, warnings, turn } = await withServer(config);
    expect(await status("srv")).toMatchObject({ status: "failed", error: has(cause) });
    expect(warnings.join()).toContain(cause);
    expect((await turn()).at(-1).subtype).toBe("success");
  });

  test("log lines on standard output are skipped", async () => {
    const { use } = await withServer(moody("noisy"));
    expect((await use("mcp__srv__echo", { text: "hi" })).content).toBe("hi");
  });

  test.each([
    ["die", "out of cheese"],
    ["flood", "larger than 32 MB"],
  ])("%s costs only that server's tools, until it is reconnected", async (name, cause) => {
    const { session, use, status, offered } = await drivenSession({
      mcpServers: { srv: moody(), other: moody() },
      allowedTools: ["mcp__srv", "mcp__other"],
    });
    expect(await use(`mcp__srv__${name}`)).toMatchObject({ is_error: true, content: has(cause) });
    expect(await status("srv")).toMatchObject({ status: "failed", error: has(cause) });
    expect(await offered()).not.toContain("mcp__srv__echo");
    expect((await use("mcp__other__echo", { text: "here" })).content).toBe("here");
    await session.reconnectMcpServer("srv");
    expect((await use("mcp__srv__echo", { text: "back" })).content).toBe("back");
  });

  test("a slow start is left pending, and joins later", async () => {
    const { cwd, status, use } = await withServer(moody("late"));
    expect((await status("srv")).status).toBe("pending");
    writeFileSync(join(cwd, "go"), "");
    await expect.poll(() => status("srv")).toMatchObject({ status: "connected" });
    expect((await use("mcp__srv__echo", { text: "hi" })).content).toBe("hi");
  });

  test("a start that never ends times out", async () => {
    const { status } = await withServer(moody("late"), { env: { MCP_TIMEOUT: "200" } });
    expect(await status("srv")).toMatchObject({ status: "failed", error: has("within 200 ms") });
  });

  test("a call that never ends times out", async () => {
    const { use } = await withServer(moody(), { env: { MCP_TOOL_TIMEOUT: "200" } });
    expect(await use("mcp__srv__hang")).toMatchObject({ is_error: true, content: has("within 200 ms") });
  });

  test("a call that only ever reports progress times out, and is cancelled", async () => {
    const { cwd, use } = await withServer(moody("busy"), { env: { MCP_TOOL_TIMEOUT: "200" } });
    expect(await use("mcp__srv__hang")).toMatchObject({ is_error: true, content: has("No answer came") });
    await expect.poll(() => existsSync(join(cwd, "cancelled"))).toBe(true);
  });

  test("a server that closes its output ends the call", async () => {
    const { use, status } = await withServer(moody("mute"));
    expect([(await use("mcp__srv__hang")).is_error, (await status("srv")).status]).toEqual([true, "failed"]);
  });

  test("an interrupt cancels the call at the server", async () => {
    const { cwd, session, turn, use } = await withServer(moody());
    const events = turn([call("mcp__srv__hang", {})]);
    await expect.poll(() => existsSync(join(cwd, "hanging"))).toBe(true);
    await session.interrupt();
    expect((await events).at(-1).subtype).toBe("error_during_execution");
    await expect.poll(() => existsSync(join(cwd, "cancelled"))).toBe(true);
    expect((await use("mcp__srv__echo", { text: "hi" })).content).toBe("hi");
  });

  test("closing stops a server that ignores SIGTERM, and its children", async () => {
    const { cwd, session } = await withServer(moody("stubborn"));
    expect(pidsIn(cwd).map(alive)).toEqual([true, true]);
    await session.close();
    await expect.poll(() => pidsIn(cwd).map(alive)).toEqual([false, false]);
  });
});

describe("variables", () => {
  const env = { ANTHROPIC_API_KEY: "dummy-model-key", SECRET: "dummy-server-token", PLAIN: "inherited" };

  test("they expand, with defaults, and no model key is inherited", async () => {
    const config = { ...moody(), env: { TOKEN: `t-${variable("SECRET")}`, LEVEL: variable("NOT_SET:-low"), PORT: 80 } };
    const { use, status } = await withServer(config, { env });
    const values = [];
    for (const name of ["TOKEN", "LEVEL", "PORT", "PLAIN", "ANTHROPIC_API_KEY"]) {
      values.push((await use("mcp__srv__variable", { name })).content);
    }
    expect(values).toEqual(["t-dummy-server-token", "low", "80", "inherited", "unset"]);
    expect((await status("srv")).config).toEqual(config);
  });

  test("none expands to a model key", async () => {
    const { status, cwd } = await withServer({ ...moody(), env: { KEY: variable("ANTHROPIC_API_KEY") } }, { env });
    expect(await status("srv")).toMatchObject({ status: "failed", error: has("session's own credential") });
    expect(existsSync(join(cwd, "pids"))).toBe(false);
  });

  test("an error shows the name in place of the value", async () => {
    const { status, warnings } = await withServer({ ...moody("crash"), env: { TOKEN: variable("SECRET") } }, { env });
    expect((await status("srv")).error).toContain(`Bad token ${variable("SECRET")}`);
    expect(warnings.join()).not.toContain(env.SECRET);
  });
});

describe("changing servers", () => {
  test("toggling stops and starts the process", async () => {
    const { cwd, session, status, offered } = await withServer(moody());
    await session.toggleMcpServer("srv", false);
    expect([(await status("srv")).status, ...pidsIn(cwd).map(alive)]).toEqual(["disabled", false]);
    expect(await offered()).not.toContain("mcp__srv__echo");
    await expect(session.reconnectMcpServer("srv")).rejects.toThrow("switched off");
    await session.toggleMcpServer("srv", true);
    expect(await offered()).toContain("mcp__srv__echo");
  });

  test("of overlapping toggles the last holds", async () => {
    const { cwd, session, status } = await withServer(moody());
    await Promise.all([false, true, false, true, false].map((on) => session.toggleMcpServer("srv", on)));
    expect([(await status("srv")).status, ...pidsIn(cwd).map(alive)]).toEqual(["disabled", false]);
  });

  test("setting servers keeps the unchanged ones, and those from files", async () => {
    const cwd = folder({ ".assent/mcp.json": JSON.stringify({ mcpServers: { filed: moody() } }) });
    const { session, use } = await drivenSession({
      cwd,
      settingSources: ["project"],
      mcpServers: { kept: moody(), old: moody() },
      allowedTools: ["mcp__fresh"],
    });
    expect(await session.setMcpServers({ kept: moody(), fresh: moody(), bad: { command: "no-such-program" } })).toEqual(
      {
        added: ["fresh", "bad"],
        removed: ["old"],
        errors: { bad: has("not found") },
      },
    );
    expect((await session.mcpServerStatus()).map(({ name, scope, status }) => `${name} ${scope} ${status}`)).toEqual([
      "filed project connected",
      "kept session connected",
      "fresh session connected",
      "bad session failed",
    ]);
    expect((await use("mcp__fresh__echo", { text: "hi" })).content).toBe("hi");
  });

  test("a session that began with no server can be given one", async () => {
    const { session, offered } = await drivenSession({});
    await session.setMcpServers({ srv: moody() });
    expect(await offered()).toContain("mcp__srv__echo");
  });

  test.each([
    [{}, ["filed", "given"]],
    [{ onlyExplicitMcpServers: true }, ["given"]],
    [{ noMcp: true }, []],
  ])("with %j the servers are %j", async (options, names) => {
    const off = { ...moody(), disabled: true };
    const cwd = folder({ "extra.json": JSON.stringify({ mcpServers: { filed: off } }) });
    const { session } = await drivenSession({ cwd, settings: "extra.json", mcpServers: { given: off }, ...options });
    expect(await session.mcpServerStatus()).toMatchObject(names.map((name) => ({ name, status: "disabled" })));
  });
});
