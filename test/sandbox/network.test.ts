import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { openApprovals } from "assent-sdk";
import { expect, onTestFinished, test } from "vitest";
import { allow, defer, deny, never, recording } from "../support/agent.ts";
import { folder } from "../support/folder.ts";
import { confined, server } from "./support.ts";

const CURL = "curl -sS";

test.each([
  ["a request", CURL],
  ["a tunnel", `${CURL} --proxytunnel`],
])("%s to an unlisted host is asked about once for each command", async (_, curl) => {
  const { url, port, seen } = await server();
  const canUseTool = recording(allow);
  const { script } = await confined({ canUseTool });
  expect((await script(`${curl} ${url}/a -d body; ${curl} ${url}/b`)).text).toBe("served bodyserved ");
  expect(seen).toEqual(["/a", "/b"]);
  expect(canUseTool.asked).toMatchObject([
    {
      name: "Bash",
      input: { action: "web_access" },
      context: { accesses: [{ host: "127.0.0.1", port, private: true }] },
    },
  ]);
  await script(`${curl} ${url}/c`);
  expect(canUseTool.asked).toHaveLength(2);
});

test.each([
  ["a denial", { canUseTool: deny }, "not today"],
  ["a defer", { canUseTool: defer }, "cannot wait"],
  ["nobody to ask", {}, "WebFetch(domain:127.0.0.1"],
  ["autoAllow", { sandbox: { autoAllow: true } }, "No rule covers"],
  ["bare Bash", { allowedTools: ["Bash"] }, "No rule covers"],
  ["a deny rule", { canUseTool: allow, disallowedTools: ["WebFetch(domain:127.0.0.1)"] }, "denies"],
  ["plan mode", { canUseTool: allow, permissionMode: "plan" }, "Plan mode"],
])("under %s nothing connects, and the model hears why", async (_, options, why) => {
  const { url, port, seen } = await server();
  const { text } = await (await confined(options)).script(`${CURL} -o /dev/null ${url}; ${CURL} -p ${url}; true`);
  expect(text).toContain(`The sandbox refused a connection to 127.0.0.1:${port}.`);
  expect(text).toContain(why);
  expect(seen).toEqual([]);
});

test.each([
  ["git", (url) => `git ls-remote ${url}/repo`],
  ["npm", (url) => `npm view left-pad --registry ${url} --no-update-notifier --fetch-retries 0`],
  ["Python", (url) => `/usr/bin/python3 -c 'import urllib.request as r; r.urlopen("${url}")'`],
])("%s finds its way through the proxy", async (_, line) => {
  const { url, seen } = await server();
  const { script } = await confined({ allowedTools: ["WebFetch(domain:127.0.0.1)"] });
  await script(line(url));
  expect(seen).not.toEqual([]);
});

test("a large body passes whole in both directions", async () => {
  const { url } = await server();
  const { script } = await confined({ allowedTools: ["WebFetch(domain:127.0.0.1)"] });
  const send = (flag) => `${CURL} ${flag} --data-binary @body ${url} | wc -c`;
  const { text } = await script(`head -c 20000000 /dev/zero > body; ${send("")}; ${send("-p")}`);
  expect(text).toBe("20000007\n20000007");
});

test("a name is refused before it is looked up", async () => {
  const canUseTool = recording(deny);
  const { text } = await (await confined({ canUseTool })).script("curl -sS https://packages.invalid/x");
  expect(text).toContain("refused a connection to packages.invalid:443");
  expect(canUseTool.asked[0].input.resource).toBe("https://packages.invalid/");
});

const CLIENTS = {
  curl: (url) => `curl -sSf ${url}`,
  "Node's fetch": (url) => `node -e 'fetch("${url}").then((reply) => reply.text()).then(console.log)'`,
  "Node's http": (url) => `node -e 'http.get("${url}", (reply) => reply.pipe(process.stdout))'`,
  Python: (url) => `/usr/bin/python3 -c 'import urllib.request as r; print(r.urlopen("${url}").read())'`,
};

test.each(Object.keys(CLIENTS))("%s reaches a port of the host only with an answer", async (name) => {
  const { port, seen } = await server();
  for (const [answer, host] of [
    [deny, "127.0.0.1"],
    [allow, "127.0.0.1"],
    [allow, "localhost"],
  ]) {
    const canUseTool = recording(answer);
    const { text } = await (await confined({ canUseTool })).script(CLIENTS[name](`http://${host}:${port}/`));
    expect(text).toContain(answer === allow ? "served" : "refused a connection");
    expect(canUseTool.asked).toMatchObject([{ context: { accesses: [{ action: "web_access", host, port }] } }]);
  }
  expect(seen).toHaveLength(2);
});

test("a server in the background serves later commands of its session, and no one else", async () => {
  const canUseTool = recording(deny);
  const { script, session } = await confined({ canUseTool, allowedTools: ["WebFetch(domain:localhost:18123)"] });
  const url = "http://localhost:18123";
  const serve = `node -e 'http.createServer((_, reply) => reply.end("dev")).listen(18123)'`;
  await script(serve, { run_in_background: true });
  expect((await script(`until curl -s ${url}; do sleep 0.1; done; curl -s --noproxy '*' ${url}`)).text).toBe("devdev");
  for (const line of Object.values(CLIENTS)) expect((await script(line(url))).text).toContain("dev");
  expect(canUseTool.asked).toEqual([]);

  expect((await (await confined({ canUseTool: allow })).script(CLIENTS.curl(url))).isError).toBe(true);
  await session.setPermissionMode("plan");
  expect((await script(CLIENTS.curl(url))).isError).toBe(true);
});

test.each(["127.0.0.1", "::1", "::"])("localhost leads to a command's own server on %s", async (address) => {
  const client = `child_process.exec("${CURL} localhost:8123", (_, text) => { console.log(text); process.exit(); })`;
  const line = `node -e 'http.createServer((_, reply) => reply.end("own")).listen(8123, "${address}", () => ${client})'`;
  expect((await (await confined()).script(line)).text).toBe("own");
});

test("a request is withdrawn when its command ends", async () => {
  const { url } = await server();
  const canUseTool = recording(never);
  const { script, use, session } = await confined({ canUseTool });
  const pending = async () => (await openApprovals()).list({ sessionId: session.sessionId });
  await script(`${CURL} ${url}`, { run_in_background: true });
  await expect.poll(() => canUseTool.asked).toHaveLength(1);
  expect(await pending()).toHaveLength(1);
  await use("KillShell", { shell_id: "bash_1" });
  await expect.poll(pending).toEqual([]);
  expect(canUseTool.asked[0].context.signal.aborted).toBe(true);
});

test("to Node, a port that nobody serves is refused as usual", async () => {
  const line = `node -e 'net.connect(18124).on("error", ({ code }) => console.log(code))'`;
  expect((await (await confined()).script(line)).text).toBe("ECONNREFUSED");
});

test("a rule that names a loopback port brings that port in, and no other", async () => {
  const [listed, unlisted] = [await server(), await server()];
  const { script } = await confined({ allowedTools: [`WebFetch(domain:127.0.0.1:${listed.port})`] });
  const direct = `${CURL} --noproxy '*'`;
  const { text } = await script(
    `${direct} ${listed.url}; ${CURL} ${listed.url}; ${CURL} ${unlisted.url}; ${direct} ${unlisted.url}`,
  );
  expect(text).toMatch(/^served served .*only through \$HTTP_PROXY/s);
  expect([listed.seen, unlisted.seen]).toEqual([["/", "/"], []]);
});

test("commands that run side by side keep their own hosts", async () => {
  const { url, seen } = await server();
  const [open, closed] = [await confined({ allowedTools: ["WebFetch(domain:127.0.0.1)"] }), await confined()];
  const tries = (path) => `for n in 1 2 3 4 5; do ${CURL} ${url}/${path}; done`;
  await Promise.all([open.script(tries("open")), closed.script(tries("closed"))]);
  expect(seen).toEqual(Array(5).fill("/open"));
});

test("the proxy serves nobody without a running command's password", async () => {
  const { url, seen } = await server();
  const { script } = await confined({ allowedTools: ["WebFetch(domain:127.0.0.1)"] });
  const { text: earlier } = await script("echo $HTTP_PROXY");
  expect((await script(`${CURL} -x ${earlier} -w '%{http_code}' ${url}`)).text).toBe("407");
  expect(seen).toEqual([]);
});

test("a command can serve itself on loopback", async () => {
  const program = `require("http").createServer((_, reply) => reply.end("own")).listen(8123, async () => {
    console.log(await (await fetch("http://localhost:8123")).text()); process.exit(); })`;
  const { script } = await confined({ files: { "own.cjs": program } });
  expect((await script("node --no-warnings own.cjs")).text).toBe("own");
});

test("a Unix socket of the host is out of reach", async () => {
  const path = join(folder(), "daemon.sock");
  let connections = 0;
  const daemon = createServer((socket) => socket.end(String(++connections)));
  await once(daemon.listen(path), "listening");
  onTestFinished(() => daemon.close());
  const { text } = await (await confined()).script(`socat - UNIX-CONNECT:${path}`);
  expect([text, connections]).toEqual([expect.stringContaining("forbids Unix sockets"), 0]);
});
