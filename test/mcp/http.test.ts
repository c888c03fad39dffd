import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { drivenSession } from "../support/driven-session.ts";
import { listen, say } from "./support.ts";

const has = (text) => expect.stringContaining(text);

/** A Streamable HTTP server with sessions. `intercept` may answer a request in its place. */
async function httpServer(intercept = () => false) {
  const state = { sessions: new Set(), started: 0, calls: 0, headers: [], result: say("pong"), unknown: 404 };
  const origin = await listen(async (request, response) => {
    state.headers.push(request.headers);
    if (intercept(request, response)) return;
    const session = request.headers["mcp-session-id"];
    if (session && !state.sessions.has(session)) return response.writeHead(state.unknown).end("No valid session ID");
    if (request.method === "DELETE") state.sessions.delete(session);
    if (request.method !== "POST") return response.writeHead(request.method === "GET" ? 405 : 204).end();
    const { id, method, params } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    let result = { tools: [{ name: "ping", inputSchema: { type: "object" } }] };
    if (method === "initialize") {
      state.sessions.add(`s${++state.started}`);
      response.setHeader("mcp-session-id", `s${state.started}`);
      result = { ...params, capabilities: { tools: {} }, serverInfo: { name: "plain", version: "1" } };
    }
    if (method === "tools/call") {
      state.calls++;
      result = state.result;
    }
    response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  return Object.assign(state, { url: `${origin}/mcp` });
}

const reach = (config, env = {}) => drivenSession({ mcpServers: { srv: config }, allowedTools: ["mcp__srv"], env });

test("headers go with every request, and closing ends the session", async () => {
  const server = await httpServer();
  const headers = { Authorization: `Bearer \${TOKEN}` };
  const { session, use } = await reach({ url: server.url, headers }, { TOKEN: "dummy-token" });
  expect((await use("mcp__srv__ping")).content).toBe("pong");
  expect(JSON.stringify(await session.mcpServerStatus())).not.toContain("dummy-token");
  await session.close();
  expect(new Set(server.headers.map(({ authorization }) => authorization))).toEqual(new Set(["Bearer dummy-token"]));
  expect(server.headers.at(-1)["mcp-protocol-version"]).toMatch(/^20/);
  expect(server.sessions.size).toBe(0);
});

test.each([404, 400])(
  "a session that the server forgot (%i) is started again, and the call runs once",
  async (unknown) => {
    const server = Object.assign(await httpServer(), { unknown });
    const { use } = await reach({ type: "http", url: server.url });
    server.sessions.clear();
    expect((await use("mcp__srv__ping")).content).toBe("pong");
    expect([server.started, server.calls]).toEqual([2, 1]);
  },
);

test.each(["http", "sse"])("401 over %s is needs-auth", async (type) => {
  const url = await listen((_, response) => response.writeHead(401).end());
  const { status } = await reach({ type, url });
  expect(await status("srv")).toMatchObject({ status: "needs-auth", error: has('"headers"') });
});

test("a redirect is followed within the origin, and headers never leave it", async () => {
  const elsewhere = await httpServer();
  const targets = { "/mcp/here": "/mcp", "/mcp/away": elsewhere.url };
  const server = await httpServer(
    ({ url }, response) => targets[url] && response.writeHead(307, { location: targets[url] }).end(),
  );
  expect((await (await reach({ url: `${server.url}/here` })).status("srv")).status).toBe("connected");
  expect((await (await reach({ url: `${server.url}/away` })).status("srv")).status).toBe("failed");
  expect(elsewhere.headers).toEqual([]);
});

test("an answer past the limit is refused, and the server stays usable", async () => {
  const server = await httpServer();
  const { use } = await reach({ url: server.url });
  server.result = say("x".repeat(33 * 1024 * 1024));
  expect(await use("mcp__srv__ping")).toMatchObject({ is_error: true, content: has("larger than 32 MB") });
  server.result = say("pong");
  expect((await use("mcp__srv__ping")).content).toBe("pong");
});

test.each(["http", "sse"])("a silent %s server times out", async (type) => {
  const { status } = await reach({ type, url: await listen(() => {}) }, { MCP_TIMEOUT: "200" });
  expect(await status("srv")).toMatchObject({ status: "failed", error: has("within 200 ms") });
});

test.each([
  ["", "proxy"],
  ["127.0.0.0/8", "server"],
])("with a proxy and NO_PROXY=%s, the %s is asked", async (NO_PROXY, who) => {
  const [server, proxy] = [await httpServer(), await httpServer()];
  server.result = say("server");
  proxy.result = say("proxy");
  const { use } = await reach({ url: server.url }, { http_proxy: new URL(proxy.url).origin, NO_PROXY, no_proxy: "" });
  expect((await use("mcp__srv__ping")).content).toBe(who);
});

test("a proxy that fails is named, and its password is not", async () => {
  const [server, proxy] = [await httpServer(), await listen(({ socket }) => socket.destroy())];
  const env = { http_proxy: proxy.replace("//", "//me:hunter2@"), NO_PROXY: "", no_proxy: "" };
  const { error } = await (await reach({ url: server.url }, env)).status("srv");
  expect(error).toContain(`through the proxy ${new URL(proxy).host}`);
  expect(error).not.toContain("hunter2");
});

test("a URL that serves neither transport fails with its first answer", async () => {
  const url = await listen((_, response) => response.writeHead(404).end("No such page"));
  expect(await (await reach({ url })).status("srv")).toMatchObject({ status: "failed", error: has("No such page") });
});
