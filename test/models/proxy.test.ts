import { execFile, execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { builtPackage } from "../support/built.ts";
import { folder } from "../support/folder.ts";
import { chatText, listen, rawServer, run } from "./support.ts";

const model = "openai/some-model";
const { root } = builtPackage();

test.each([
  [{}, "proxy"],
  [{ NO_PROXY: "*" }, "server"],
  [{ no_proxy: "example.com, 127.0.0.1" }, "server"],
  [{ NO_PROXY: "HOST" }, "server"],
  [{ NO_PROXY: "10.0.0.0/8,127.0.0.0/8" }, "server"],
  [{ NO_PROXY: "127.0.0.2/31,::/0,127.0.0.1/33,127.0.0.1/,a/8" }, "proxy"],
  [{ NO_PROXY: "127.0.0.1:1,27.0.0.1" }, "proxy"],
  [{ HTTP_PROXY: undefined, HTTPS_PROXY: "PROXY" }, "server"],
  [{ HTTP_PROXY: undefined, http_proxy: "PROXY" }, "proxy"],
])("with a proxy and %j, the %s answers", async (variables, who) => {
  const [server, proxy] = [await rawServer(chatText("server")), await rawServer(chatText("proxy"))];
  const fill = (value) => ({ HOST: new URL(server.url).host, PROXY: new URL(proxy.url).host })[value] ?? value;
  const env = Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, fill(value)]));
  const { result } = await run({ model, env: { ...server.env, HTTP_PROXY: proxy.url, ...env } });
  expect(result.result).toBe(who);
});

test.each([
  ["model.test", "model.test"],
  ["model.test", ".MODEL.test"],
  ["api.model.test", "model.test"],
  ["api.model.test", "*.model.test"],
  ["model.test", "model.test:443"],
  ["[::1]", "::1"],
  ["[2001:db8::5]", "2001:db8::/32"],
])("%s is exempted by NO_PROXY=%s", async (host, NO_PROXY) => {
  // Only the choice of a route: nothing is sent.
  const { proxyTo } = await import("../../src/models/proxy.ts");
  const { Environment } = await import("../../src/core/environment.ts");
  const env = new Environment({ HTTPS_PROXY: "127.0.0.1:1", NO_PROXY });
  expect(await proxyTo(new URL(`https://${host}`), env)).toBeUndefined();
  expect(await proxyTo(new URL("https://othermodel.test"), env)).toBeDefined();
});

test("a proxy is given the whole URL and its password, turn after turn", async () => {
  const [server, proxy] = [await rawServer(""), await rawServer(chatText("Hi"))];
  const HTTP_PROXY = proxy.url.replace("//", "//me:p%40ss@");
  const { turn } = await run({ model, env: { ...server.env, HTTP_PROXY } });
  await turn();
  const expected = {
    path: `${server.url}/v1/chat/completions`,
    headers: { "proxy-authorization": `Basic ${btoa("me:p@ss")}` },
  };
  expect(proxy.requests).toMatchObject([expected, expected]);
});

async function tlsServer() {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(folder(), name));
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });
  const server = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (request, response) =>
    request.resume().on("end", () => response.end(chatText("Secure"))),
  );
  // It never closes an idle connection, so only the client can let its own process end.
  server.keepAliveTimeout = 0;
  const host = await listen(server);
  return { host, cert, port: server.address().port, env: { OPENAI_BASE_URL: `https://${host}/v1` } };
}

test("an untrusted certificate fails at once, and says how to trust it", async () => {
  const { result, warnings } = await run({ model, env: (await tlsServer()).env });
  expect([result.errors, warnings]).toEqual([[expect.stringContaining("NODE_EXTRA_CA_CERTS")], []]);
});

test("a proxy that refuses the tunnel is named, and its password is not", async () => {
  const server = await tlsServer();
  const proxy = await listen(
    createServer().on("connect", (_, socket) => socket.end("HTTP/1.1 407 Who are you\r\n\r\n")),
  );
  const { result } = await run({ model, env: { ...server.env, HTTPS_PROXY: `http://me:hunter2@${proxy}` } });
  expect(result.errors[0]).toMatch(new RegExp(`proxy ${proxy}.*407|407.*proxy ${proxy}`));
  expect(result.errors[0]).not.toContain("hunter2");
});

test.each([false, true])(
  "the built package speaks TLS, and an idle socket lets Node exit (proxy: %s)",
  async (proxied) => {
    const server = await tlsServer();
    const tunnels = [];
    const proxy = createServer().on("connect", (request, socket) => {
      tunnels.push(request.url);
      const upstream = connect(server.port, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
      socket
        .on("error", () => upstream.destroy())
        .pipe(upstream.on("error", () => socket.destroy()))
        .pipe(socket);
    });
    const script = join(root, "tls.mjs");
    writeFileSync(
      script,
      `import { query } from "assent-sdk";
    for (const prompt of ["One", "Two"])
      for await (const event of query({ prompt, options: { model: "${model}" } }))
        if (event.type === "result") console.log(event.result);`,
    );
    const env = {
      ...process.env,
      ...server.env,
      NODE_EXTRA_CA_CERTS: server.cert,
      HTTPS_PROXY: proxied ? await listen(proxy) : "",
    };
    const { stdout } = await promisify(execFile)(process.execPath, [script], { env, cwd: folder() });
    expect([stdout, tunnels]).toEqual(["Secure\nSecure\n", proxied ? [server.host] : []]);
  },
);
