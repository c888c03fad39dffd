import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { hostname } from "node:os";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { createPolicy } from "assent-sdk";
import { expect, onTestFinished, test } from "vitest";
import { folder } from "../support/folder.ts";
import { agentIn, PNG } from "./harness.ts";

async function serve(respond, address = "127.0.0.1") {
  const hits = [];
  const server = createServer((request, response) => {
    hits.push(request.url);
    respond(response, request);
  });
  await once(server.listen(0, address), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { hits, port, url: `http://127.0.0.1:${port}` };
}

const page =
  (body, headers = {}, status = 200) =>
  (response) =>
    response.writeHead(status, headers).end(body);
const HTML = { "content-type": "text/html" };

test.each([
  ["plain text", page("a <b>"), {}, "a <b>"],
  ["raw HTML", page("<p>a</p>", HTML), { extract_text: false }, "<p>a</p>"],
  ["gzip", page(gzipSync("zipped"), { "content-encoding": "gzip" }), {}, "zipped"],
  ["brotli", page(brotliCompressSync("zipped"), { "content-encoding": "br" }), {}, "zipped"],
  [
    "a charset",
    page(Buffer.from("caf\xe9", "latin1"), { "content-type": "text/plain; charset=ISO-8859-1" }),
    {},
    "café",
  ],
  ["an unknown charset", page("café", { "content-type": "text/plain; charset=nonsense" }), {}, "café"],
  ["a charset in the page", page(Buffer.from('<meta charset="latin1"><p>\xe9', "latin1"), HTML), {}, "é"],
  ["an offset", page(`${"x".repeat(30_000)}end`), { offset: 30_000 }, "end"],
  [
    "an image",
    page(PNG),
    {},
    [{ type: "image", source: { type: "base64", media_type: "image/png", data: PNG.toString("base64") } }],
  ],
])("WebFetch: %s", async (_why, respond, input, content) => {
  const { url } = await serve(respond);
  const { run } = await agentIn(folder());
  expect(await run("WebFetch", { url, ...input })).toEqual({ content, failed: false });
});

test("HTML becomes Markdown, with whole links and no scripts", async () => {
  const html = '<!DOCTYPE html><style>p{}</style><h1>Title</h1><script>run()</script><p>See <a href="b">this</a>.</p>';
  const { url } = await serve(page(html, HTML));
  const { run } = await agentIn(folder());
  expect((await run("WebFetch", { url: `${url}/docs/a` })).content).toBe(`# Title\n\nSee [this](${url}/docs/b).`);
});

test("a page of 3 MB is converted to its end", async () => {
  const items = Array.from({ length: 60_000 }, (_, n) => n);
  const html = `<h1>Top</h1>${items.map((n) => `<p>Some <b>bold</b> text in paragraph ${n}</p>\n`).join("")}<ol><li>a<li>b</ol>`;
  const markdown = `# Top\n\n${items.map((n) => `Some **bold** text in paragraph ${n}\n\n`).join("")}1. a\n2. b`;
  const { url } = await serve(page(html, HTML));
  const { run } = await agentIn(folder());
  const offset = markdown.length - 20_000;
  expect(await run("WebFetch", { url, offset })).toEqual({ content: markdown.slice(offset), failed: false });
});

test.each([
  ["an error status", page("gone", {}, 404), /^HTTP 404 from .*\ngone$/],
  ["binary data", page("\0\0"), /binary data/],
  ["a dropped connection", (response) => response.destroy(), /Could not fetch .*socket hang up/],
  ["a body cut short", (response) => response.write("a", () => response.destroy()), /Could not fetch .*aborted/],
  ["damaged gzip", page("plain", { "content-encoding": "gzip" }), /Could not fetch .*header/],
  ["endless redirects", page("", { location: "/again" }, 302), /more than 10 times/],
  ["a redirect to a file", page("", { location: "file:///nowhere" }, 302), /not a full URL that starts with http/],
  [
    "nesting too deep to convert",
    page(`${"<b>".repeat(20_000)}x${"</b>".repeat(20_000)}`, HTML),
    /Set extract_text to false/,
  ],
])("WebFetch reports %s", async (_why, respond, message) => {
  const { url } = await serve(respond);
  const { run } = await agentIn(folder());
  expect(await run("WebFetch", { url })).toEqual({ content: expect.stringMatching(message), failed: true });
});

test("the limit on size holds after decompression", async () => {
  const { url } = await serve(page(gzipSync(Buffer.alloc(30 * 2 ** 20, "a")), { "content-encoding": "gzip" }));
  const { run } = await agentIn(folder());
  const { content } = await run("WebFetch", { url });
  expect(content.slice(30_000)).toBe(
    "\n(Characters 0-30000 of 5242880. Go on with offset 30000.)\n(Only the first 5 MB were downloaded.)",
  );
});

test("an interrupt hangs up on a server that stalls", async () => {
  let closed = false;
  const { url, hits } = await serve((response) => response.on("close", () => (closed = true)).write("a"));
  const { run, session } = await agentIn(folder());
  const result = run("WebFetch", { url });
  await expect.poll(() => hits).toHaveLength(1);
  await session.interrupt();
  expect((await result).failed).toBe(true);
  await expect.poll(() => closed).toBe(true);
});

test.each(["allow", "deny"])("a redirect to another host is asked about: %s", async (behavior) => {
  const target = await serve(page("inner"));
  const location = `http://localhost:${target.port}/x`;
  const { url } = await serve(page("", { location }, 301));
  const { run, asked } = await agentIn(folder(), {
    allowedTools: ["WebFetch(domain:127.0.0.1)"],
    answer: () => ({ behavior }),
  });
  const { content, failed } = await run("WebFetch", { url });
  expect(asked).toMatchObject([{ accesses: [{ resource: location, host: "localhost", private: true }] }]);
  expect([failed, content.endsWith("inner"), target.hits]).toEqual(
    behavior === "allow" ? [false, true, ["/x"]] : [true, false, []],
  );
});

const [, loopback, alias] =
  /^(127\.[\d.]+|::1)\s(?:.*\s)?(?!\S*localhost\s)([a-z][\w.-]*)\s/m.exec(readFileSync("/etc/hosts", "utf8")) ?? [];

test.runIf(alias)("a name for a loopback address needs an answer, or a rule that names it", async () => {
  const { port, hits } = await serve(page("inner"), loopback);
  const url = `http://${alias}:${port}/`;
  const wide = await agentIn(folder(), { allowedTools: ["WebFetch"], answer: () => ({ behavior: "deny" }) });
  expect((await wide.run("WebFetch", { url })).content).toMatch(/is a name for a private address/);
  expect([wide.asked, hits]).toMatchObject([[{ accesses: [{ host: alias, private: true }] }], []]);
  const named = await agentIn(folder(), { allowedTools: [`WebFetch(domain:${alias})`] });
  expect([(await named.run("WebFetch", { url })).content, named.asked]).toEqual(["inner", []]);
});

// These are only judged: `check` connects to nothing.
test.each([
  ...[
    "localhost",
    "LOCALHOST.",
    "app.localhost",
    "127.1",
    "0x7f000001",
    "2130706433",
    "0177.0.0.1",
    "0",
    "a.test@127.0.0.1",
  ],
  ...["10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"],
  ...[
    "[::1]",
    "[::]",
    "[::ffff:127.0.0.1]",
    "[::127.0.0.1]",
    "[64:ff9b::a00:1]",
    "[2002:7f00:1::]",
    "[fe80::1]",
    "[fd00::1]",
  ],
])("a bare WebFetch rule does not cover %s", async (host) => {
  const policy = await createPolicy({ cwd: folder(), allowedTools: ["WebFetch"] });
  expect(await policy.check("WebFetch", { url: `http://${host}/` })).toMatchObject({
    behavior: "ask",
    accesses: [{ private: true }],
  });
});

test.each(["example.com", "localhost.example.com", "93.184.215.14", "[2606:2800::1]", "[64:ff9b::5db8:d70e]"])(
  "a bare WebFetch rule covers %s",
  async (host) => {
    const policy = await createPolicy({ cwd: folder(), allowedTools: ["WebFetch"] });
    expect((await policy.check("WebFetch", { url: `https://${host}/` })).behavior).toBe("allow");
  },
);

// Many machines list their own name as a loopback address.
const ownAddresses = await lookup(hostname(), { all: true }).catch(() => []);
const ownName = ownAddresses.length === 1 && ownAddresses[0].address.startsWith("127.") && hostname() !== "localhost";

test.runIf(ownName).each([
  ["WebFetch", []],
  [`WebFetch(domain:${hostname()})`, ["/"]],
])("a name that resolves to a private address, under %s", async (rule, expected) => {
  const { port, hits } = await serve(page("inside"), ownAddresses[0].address);
  const { run, asked } = await agentIn(folder(), { allowedTools: [rule], answer: () => ({ behavior: "deny" }) });
  await run("WebFetch", { url: `http://${hostname()}:${port}/` });
  expect([hits, asked.length]).toEqual([expected, 1 - expected.length]);
});
