import { existsSync, readFileSync, statSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { nextTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";
import { bash, builtInbox, follow, listen, post } from "./support.ts";

const { sdk, dist, park, endingOf, answerElsewhere, serve, mount } = builtInbox();
const ALLOW = { behavior: "allow" };
const ask = (inbox, query, init) => inbox(new Request(`http://localhost/team/inbox?${query}`, init));

describe("serveInbox", () => {
  test("listens on loopback, and its link opens a page under a strict policy", async () => {
    const { url } = await serve();
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?secret=[\w-]{32}$/);
    const { status, headers } = await fetch(url);
    expect(status).toBe(200);
    expect(headers.get("content-security-policy")).toMatch(
      /default-src 'none'; script-src 'sha256-.*frame-ancestors 'none'/,
    );
    expect(headers.get("content-security-policy")).not.toMatch(/unsafe/);
    expect(headers.get("set-cookie")).toBeNull();
    expect(headers.get("referrer-policy")).toBe("no-referrer");
  });

  test.each([
    ["no secret", "", {}],
    ["an empty one", "&secret=", {}],
    ["a wrong one", "&secret=wrong", {}],
    ["a wrong header", "", { authorization: "Bearer wrong" }],
    ["the secret in a cookie", "", { cookie: "secret=right" }],
  ])("with %s nothing is shown or answered", async (_, query, headers) => {
    const { id, sessionId } = await park([bash("touch private-name")]);
    const { origin } = new URL((await serve({ secret: "right" })).url);
    for (const call of ["", "api=feed", `api=request&id=${id}`, "api=sessions", `api=timeline&id=${sessionId}`]) {
      const response = await fetch(`${origin}/?${call}${query}`, { headers });
      expect(response.status).toBe(401);
      expect(await response.text()).not.toContain("private-name");
    }
    expect((await fetch(`${origin}/?api=answer&id=${id}${query}`, post(ALLOW, headers))).status).toBe(401);
    expect(await endingOf(id)).toBeUndefined();
  });

  test("the default secret is private, and the same after a restart", async () => {
    const secretOf = async (options) => new URL((await serve(options)).url).searchParams.get("secret");
    const first = await secretOf();
    expect(await secretOf()).toBe(first);
    expect(statSync(join(process.env.ASSENT_HOME, "inbox-secret")).mode & 0o777).toBe(0o600);
    expect(await secretOf({ env: { ASSENT_HOME: folder() } })).not.toBe(first);
    expect(await secretOf({ env: { ASSENT_INBOX_SECRET: "a b&c=ü" } })).toBe("a b&c=ü");
  });

  test("an emptied secret file stops the start", async () => {
    const env = { ASSENT_HOME: folder({ "inbox-secret": "\n" }) };
    await expect(serve({ env })).rejects.toThrow(/it is empty. Delete that file/);
  });

  test.each([
    ["localhost:9000", 200],
    ["inbox.example", 200],
    ["rebound.example", 403],
    ["localhost.rebound.example", 403],
  ])("the Host header %s gets %i", async (host, status) => {
    const { url } = await serve({ origins: ["https://inbox.example"] });
    const response = await new Promise((resolve) => get(url, { headers: { host }, agent: false }, resolve));
    expect(response.resume().statusCode).toBe(status);
  });

  test("by default it takes port 7465, or a free one while that is taken", async () => {
    // The first may already find it taken. Either way it is taken for the second.
    const first = await serve({ port: undefined });
    const second = await serve({ port: undefined });
    const [one, other] = [first, second].map(({ url }) => Number(new URL(url).port));
    expect([7465, one]).not.toContain(other);
    expect((await fetch(second.url)).status).toBe(200);
    await first.close();
    if (one !== 7465) await expect(serve({ port: 7465 })).rejects.toThrow("EADDRINUSE");
  });

  test("the scheme of its header is read in any letter case", async () => {
    const url = new URL("?api=sessions", (await serve({ secret: "sesame" })).url);
    expect((await fetch(url, { headers: { authorization: "bearer sesame" } })).status).toBe(200);
  });

  test("a port that is taken is a clear error", async () => {
    const port = Number(new URL((await serve()).url).port);
    await expect(serve({ port })).rejects.toThrow(/cannot listen.*Choose another port/);
  });

  test("closing ends the live lists", async () => {
    const server = await serve();
    const feed = follow(await fetch(`${server.url}&api=feed`));
    await expect.poll(feed.listed).toMatchObject({ by: expect.stringContaining("(inbox)") });
    await server.close();
    await feed.ended;
  });
});

describe("createInbox", () => {
  test.each([
    [undefined, /needs authorize/],
    [{ authorize: true }, /"authorize" must be a function/],
    [{ authorize() {}, tennant: "a" }, /Did you mean "tenant"/],
    [{ authorize() {}, tenant: "" }, /"tenant" must be a name/],
    [{ authorize() {}, origins: ["example.com"] }, /"origins" must be a list/],
  ])("refuses the options %j", (options, message) => {
    expect(() => sdk.createInbox(options)).toThrow(message);
  });

  test.each([
    ["returns false", () => false],
    ["returns nothing", () => {}],
    ["returns true, which names nobody", () => true],
    ["returns an empty name", () => ""],
    ["returns another kind of object", () => ({ error: "expired" })],
    ["has no value for the tenant", () => ({ by: "on-call", tenant: undefined })],
    ["throws", () => JSON.parse("{")],
    ["rejects", () => Promise.reject(new Error("down"))],
  ])("an authorize that %s denies", async (_, authorize) => {
    const { id } = await park([bash("touch a")]);
    const inbox = mount({ authorize });
    expect((await ask(inbox, "")).status).toBe(403);
    expect((await ask(inbox, "api=feed")).status).toBe(403);
    expect((await ask(inbox, `api=answer&id=${id}`, post(ALLOW))).status).toBe(403);
    expect(await endingOf(id)).toBeUndefined();
  });

  test("authorize may send its own response", async () => {
    const inbox = mount({ authorize: () => Response.redirect("http://localhost/login") });
    expect((await ask(inbox, "")).headers.get("location")).toBe("http://localhost/login");
  });

  test("an answer runs the call, under the name that authorize gave", async () => {
    const { id, cwd, sessionId, resume } = await park([bash("touch made")]);
    const inbox = mount({ authorize: async (request) => request.headers.get("x-user") });
    expect((await ask(inbox, `api=answer&id=${id}&by=root`, post(ALLOW, { "x-user": "on-call" }))).status).toBe(200);
    await resume();
    expect(existsSync(join(cwd, "made"))).toBe(true);
    expect(await sdk.audit({ sessionId })).toMatchObject([{ by: "on-call", outcome: "succeeded" }]);
  });

  test.each([
    [{ origin: "http://localhost" }, 200],
    [{ origin: "https://public.example" }, 200],
    [{ origin: "https://proxied.example", "sec-fetch-site": "same-origin" }, 200],
    [{ origin: "https://other.example" }, 403],
    [{ origin: "http://localhost:81" }, 403],
    [{ origin: "null" }, 403],
    [{ "sec-fetch-site": "same-site" }, 403],
    [{ "sec-fetch-site": "cross-site" }, 403],
    [{ "content-type": "text/plain" }, 415],
  ])("an answer sent with %j gets %i", async (headers, status) => {
    const { id } = await park([bash("touch a")]);
    const inbox = mount({ authorize: () => "on-call", origins: ["https://public.example"] });
    expect((await ask(inbox, `api=answer&id=${id}`, post(ALLOW, headers))).status).toBe(status);
    expect((await endingOf(id))?.outcome).toBe(status === 200 ? "answered" : undefined);
  });

  test.each([
    ["broken JSON", "{", 400],
    ["null", "null", 400],
    ["a deferral", '{"behavior":"defer"}', 400],
    ["input that is no object", '{"behavior":"allow","updatedInput":"x"}', 400],
    ["an unreadable rule", '{"behavior":"allow","remember":{"rules":["Bash("],"scope":"project"}}', 400],
    ["too much", " ".repeat(33 * 1024 * 1024), 413],
  ])("%s is refused, and the request still waits", async (_, body, status) => {
    const { id } = await park([bash("touch a")]);
    const response = await ask(mount({ authorize: () => "on-call" }), `api=answer&id=${id}`, { ...post(), body });
    expect([response.status, await response.json()]).toEqual([status, { error: expect.any(String) }]);
    expect(await endingOf(id)).toBeUndefined();
  });

  test("a change that the tool cannot take does not use up the request", async () => {
    const { id } = await park([bash("touch a")]);
    const answer = post({ behavior: "allow", updatedInput: { command: 5 } });
    expect((await ask(mount({ authorize: () => "on-call" }), `api=answer&id=${id}`, answer)).status).toBe(400);
    expect(await endingOf(id)).toBeUndefined();
  });

  test("the first answer stands, and unknown things are not found", async () => {
    const { id } = await park([bash("touch a")]);
    const inbox = mount({ authorize: () => "on-call" });
    await answerElsewhere(id, { behavior: "deny" });
    expect((await ask(inbox, `api=answer&id=${id}`, post(ALLOW))).status).toBe(409);
    for (const query of [
      `api=answer&id=${id}`,
      "api=request",
      "api=request&id=../x",
      "api=timeline&id=none",
      "api=timeline",
    ]) {
      expect((await ask(inbox, query)).status, query).toBe(404);
    }
  });

  test("basePath limits where it answers", async () => {
    expect((await ask(mount({ authorize: () => "on-call", basePath: "/team/inbox/" }), "")).status).toBe(200);
    expect((await ask(mount({ authorize: () => "on-call", basePath: "/team" }), "")).status).toBe(404);
  });

  test("inbox.node works after middleware that signs in and parses the body", async () => {
    const { id } = await park([bash("touch a")]);
    const inbox = mount({ authorize: (_, incoming) => incoming.user });
    const { Response: before } = globalThis;
    const origin = await listen(async (incoming, outgoing) => {
      Object.assign(incoming, { user: "on-call", body: await json(incoming) });
      inbox.node(incoming, outgoing);
    });
    expect((await fetch(`${origin}/?api=answer&id=${id}`, post(ALLOW))).status).toBe(200);
    expect(await endingOf(id)).toMatchObject({ by: "on-call" });
    expect(globalThis.Response).toBe(before);
  });
});

describe("the live list", () => {
  test("gives what waits, then what is asked and answered", async () => {
    const { id } = await park([bash("touch first")]);
    const feed = follow(await ask(mount({ authorize: () => "on-call" }), "api=feed"));
    await expect.poll(feed.listed).toEqual({ type: "listed", by: "on-call", more: false });
    await park([bash("touch second")]);
    await answerElsewhere(id, ALLOW);
    await expect.poll(feed.titles).toEqual(["touch first", "touch second"]);
    await expect.poll(() => feed.events).toContainEqual({ type: "settled", id });
  });

  test("ends once the person is no longer admitted", async () => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => void vi.useRealTimers());
    let person = "on-call";
    const feed = follow(await ask(mount({ authorize: () => person }), "api=feed"));
    await vi.advanceTimersByTimeAsync(10_000);
    await expect.poll(() => feed.events).toContainEqual({ type: "heartbeat", now: expect.any(Number) });
    person = undefined;
    await vi.advanceTimersByTimeAsync(10_000);
    await feed.ended;
  });

  test("spans pages, and leaves large inputs out", async () => {
    const commands = Array.from({ length: 230 }, (_, n) => `touch ${n}`);
    await park([...commands.map(bash), ["Write", { file_path: "big.txt", content: "line\n".repeat(100_000) }]]);
    const feed = follow(await ask(mount({ authorize: () => "on-call" }), "api=feed"));
    await expect.poll(feed.listed).toBeDefined();
    expect(feed.titles()).toEqual([...commands, "big.txt"]);
    expect(JSON.stringify(feed.events).length).toBeLessThan(100_000);
  });
});

describe("tenants", () => {
  test.each([
    ["authorize", { authorize: () => ({ by: "on-call", tenant: "acme" }) }],
    ["the option", { authorize: () => "on-call", tenant: "acme" }],
  ])("a person limited by %s reaches nothing of another tenant", async (_, options) => {
    const store = folder();
    const own = await park([bash("touch own")], { store, tenant: "acme" });
    const others = [
      await park([bash("touch b")], { store, tenant: "globex" }),
      await park([bash("touch c")], { store }),
    ];
    const inbox = mount({ ...options, store });
    const feed = follow(await ask(inbox, "api=feed"));
    await expect.poll(feed.listed).toMatchObject({ tenant: "acme" });

    for (const { id, sessionId } of others) {
      expect((await ask(inbox, `api=request&id=${id}`)).status).toBe(404);
      expect((await ask(inbox, `api=timeline&id=${sessionId}`)).status).toBe(404);
      expect((await ask(inbox, `api=answer&id=${id}`, post(ALLOW))).status).toBe(404);
      expect(await endingOf(id, { store })).toBeUndefined();
    }
    expect(await (await ask(inbox, "api=sessions")).json()).toMatchObject([{ id: own.sessionId }]);
    await park([bash("touch d")], { store, tenant: "globex" });
    await park([bash("touch later")], { store, tenant: "acme" });
    await expect.poll(feed.titles).toEqual(["touch own", "touch later"]);
  });

  test("authorize cannot widen the inbox's own tenant", async () => {
    const inbox = mount({ authorize: () => ({ by: "on-call", tenant: "globex" }), tenant: "acme" });
    expect((await ask(inbox, "api=sessions")).status).toBe(403);
  });
});

test("a timeline holds what was said, and each call with its decision", async () => {
  const { id, sessionId, resume } = await park([bash("echo one"), bash("touch a"), bash("rm a")], {
    allowedTools: ["Bash(echo:*)"],
    disallowedTools: ["Bash(rm:*)"],
  });
  await answerElsewhere(id, { behavior: "allow", updatedInput: { command: "touch b" } });
  await resume();
  const { moments } = await (await ask(mount({ authorize: () => "on-call" }), `api=timeline&id=${sessionId}`)).json();
  expect(moments).toMatchObject([
    { type: "prompt", text: "Tidy up" },
    { title: "echo one", outcome: "succeeded", rule: "Bash(echo:*)", output: expect.stringContaining("one") },
    { title: "touch b", outcome: "succeeded", by: "security", changed: true, request: { id, behavior: "allow" } },
    { title: "rm a", outcome: "denied", rule: "Bash(rm:*)" },
    { type: "reply", text: "Done." },
  ]);
});

describe("waitForInbox", () => {
  test("holds the turn until the inbox answers, and keeps the secret from the agent", async () => {
    const env = { ASSENT_INBOX_SECRET: "not-for-the-agent" };
    const { url } = await serve({ env });
    const feed = follow(await fetch(`${url}&api=feed`));
    const cwd = folder();
    const model = sdk.scriptedModel([sdk.call("Bash", { command: "env > seen" }), "Done."]);
    const session = await sdk.createSession({ cwd, model, env, canUseTool: sdk.waitForInbox });
    await session.send("Look around");
    await expect.poll(feed.titles).toContain("env > seen");
    expect(existsSync(join(cwd, "seen"))).toBe(false);

    const [{ id }] = feed.events.flatMap(({ rows = [] }) => rows);
    await fetch(`${url}&api=answer&id=${id}`, post(ALLOW));
    expect((await nextTurn(session)).result).toMatchObject({ subtype: "success" });
    await session.close();
    expect(readFileSync(join(cwd, "seen"), "utf8")).not.toContain("not-for-the-agent");
  });

  test.each([
    ["Read", (file) => ({ file_path: file })],
    ["Bash", (file) => ({ command: `cat ${file}` })],
  ])("%s cannot fetch the kept secret unasked, even inside the workspace", async (tool, inputFor) => {
    const cwd = folder();
    const env = { ASSENT_HOME: join(cwd, "state") };
    await serve({ env });
    const policy = await sdk.createPolicy({ cwd, env, allowedTools: ["Read", "Bash(cat:*)", "Bash(@read-only)"] });
    expect((await policy.check(tool, inputFor(join(cwd, "state/inbox-secret")))).behavior).not.toBe("allow");
  });

  test("loads neither the server nor the page", () => {
    const loaded = (file) => {
      const source = readFileSync(file, "utf8");
      const imports = [...source.matchAll(/(?:from|^import) "(\..*)";/gm)];
      return source + imports.map(([, path]) => loaded(join(file, "..", path))).join("");
    };
    expect(loaded(join(dist, "inbox.js"))).not.toMatch(/node:http|doctype/);
  });
});
