import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { request as forward } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { command } from "../cli/support.ts";
import { bash, builtInbox, listen } from "../inbox/support.ts";
import { nextTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

const { sdk, root, cli, park, endingOf, answerElsewhere, serve, mount } = builtInbox();
const { run } = command(cli);
const noSandbox = await sdk.sandboxProblem();

const executablePath = execFileSync("sh", [
  "-c",
  "command -v chromium || command -v chromium-browser || { echo 'These tests need chromium on PATH.' >&2; exit 1; }",
]);
const browser = await chromium.launch({ executablePath: String(executablePath).trim(), args: ["--disable-quic"] });
afterAll(() => browser.close());

/** Any script error or breach of the content policy fails the test. */
async function open(url, options = {}) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && errors.push(line.text()));
  onTestFinished(async () => {
    await context.close();
    expect(errors).toEqual([]);
  });
  await page.goto(url ?? (await serve()).url);
  return page;
}

const button = (page, name) => page.getByRole("button", { name, exact: true });
const ready = (page) => page.locator(".decision :is(.primary, .danger):enabled").waitFor();
const answerTo = async (id) => {
  await expect.poll(() => endingOf(id)).toBeDefined();
  return (await endingOf(id)).answer;
};
const showing = (page, command) => page.locator(".command", { hasText: command }).waitFor();

async function serveInChild(port) {
  const script = `import { serveInbox } from "assent-sdk/inbox"; console.log((await serveInbox({ port: ${port} })).url);`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], { cwd: root });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [url] = await once(createInterface(child.stdout), "line");
  return { url, child };
}

test("a request that is half answered outlives a reload and a killed server", async () => {
  const { url, child } = await serveInChild(0);
  const page = await open(url);
  await page.getByText("Nothing is waiting for you").waitFor();
  const cwd = folder();
  const model = sdk.scriptedModel([sdk.call("Bash", { command: "touch asked" }), "Done."]);
  const session = await sdk.createSession({ cwd, model, canUseTool: sdk.waitForInbox });
  onTestFinished(() => session.close());
  await session.send("Make a file");

  await button(page, "Allow with changes").click();
  await page.getByLabel("command", { exact: true }).fill("touch changed");
  expect(page.url()).not.toContain("secret");
  await page.reload();
  expect(await page.getByLabel("command", { exact: true }).inputValue()).toBe("touch changed");

  await ready(page);
  child.kill("SIGKILL");
  await page.getByText("Not connected").waitFor();
  await button(page, "Allow as changed").click();
  await page.getByText("The server could not be reached").waitFor();
  await park([bash("touch meanwhile")]);

  await serveInChild(new URL(url).port);
  await page.getByRole("link", { name: "touch meanwhile" }).waitFor();
  await button(page, "Allow as changed").click();
  expect((await nextTurn(session)).result).toMatchObject({ subtype: "success" });
  expect(["asked", "changed"].map((name) => existsSync(join(cwd, name)))).toEqual([false, true]);
});

test("without its secret the page is locked", async () => {
  await park([bash("touch private-name")]);
  const page = await open(new URL((await serve()).url).origin);
  await page.getByText("This inbox is locked").waitFor();
  expect(await page.locator("#app").innerText()).not.toContain("private-name");
});

test("it works behind a proxy that changes the path and the host", async () => {
  const { id } = await park([bash("touch a")]);
  const inner = new URL(await listen(mount({ authorize: () => "on-call" }).node));
  const proxy = await listen((incoming, outgoing) => {
    const path = incoming.url.replace("/ops/agents", "/");
    const options = { path, method: incoming.method, headers: { ...incoming.headers, host: inner.host } };
    const onward = forward(inner, options, (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)));
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await button(await open(`${proxy}/ops/agents`), "Allow").click();
  await expect.poll(() => endingOf(id)).toMatchObject({ by: "on-call" });
});

describe("answers", () => {
  test("a command shows its task and open parts, and can be allowed for good", async () => {
    const { cwd, requests, resume } = await park([bash("git status && touch a")], {
      allowedTools: ["Bash(git status)"],
    });
    const page = await open();
    await ready(page);
    expect(await page.locator("mark").allInnerTexts()).toEqual(["touch a"]);
    expect(await page.locator(".scroller").innerText()).toContain("Tidy up");
    expect(await page.locator(".why").innerText()).toContain(requests[0].reason.replaceAll("`", ""));
    await page.keyboard.press("w");
    await page.getByLabel("In every session").check();
    await page.keyboard.press("Control+Enter");
    const rules = [requests[0].suggestions[0]];
    expect(await answerTo(requests[0].id)).toEqual({ behavior: "allow", remember: { rules, scope: "project" } });
    await resume();
    expect(await sdk.listGrants({ cwd })).not.toEqual([]);
  });

  test("a denial's message reaches the model, and typing it sets off no shortcut", async () => {
    const { id, resume } = await park([bash("touch a")]);
    const page = await open();
    await ready(page);
    await page.keyboard.press("d");
    await page.getByLabel("Tell the agent why").pressSequentially("ask jake and wait");
    await page.keyboard.press("Control+Enter");
    expect(await answerTo(id)).toEqual({ behavior: "deny", message: "ask jake and wait" });
    expect(await resume()).toContain("ask jake and wait");
  });

  test("a write shows its diff, and a change to it keeps CRLF", async () => {
    const { id, cwd, resume } = await park([["Write", { file_path: "a.txt", content: "one\r\ntwo\r\n" }]]);
    const page = await open();
    await ready(page);
    expect(await page.locator("ins").allInnerTexts()).toEqual(["one", "two"]);
    await page.keyboard.press("e");
    await page.getByLabel("content", { exact: true }).fill("one\nthree\n");
    await button(page, "Allow as changed").click();
    await answerTo(id);
    await resume();
    expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("one\r\nthree\r\n");
  });

  test("an MCP call's arguments are changed as JSON", async () => {
    const paid = [];
    const pay = sdk.tool("pay", "Pays", { type: "object" }, (input) => ({
      content: [{ type: "text", text: `${paid.push(input)}` }],
    }));
    const mcpServers = { bank: sdk.createSdkMcpServer({ name: "bank", tools: [pay] }) };
    const { id, resume } = await park([["mcp__bank__pay", { amount: 900, urgent: true }]], { mcpServers });
    const page = await open();
    await button(page, "Allow with changes").click();
    await page.getByLabel("arguments").fill("{amount: 9}");
    await button(page, "Allow as changed").click();
    await page.getByText("is not valid JSON").waitFor();
    await page.getByLabel("arguments").fill('{"amount": 9}');
    await button(page, "Allow as changed").click();
    await answerTo(id);
    await resume();
    expect(paid).toEqual([{ amount: 9 }]);
  });

  test("questions are a form that wants every answer", async () => {
    const options = ["Red", "Green", "Blue"].map((label) => ({ label, description: "A colour" }));
    const questions = ["Which one?", "Which ones?", "What else?"].map((question, at) => ({
      question,
      header: "Colour",
      multiSelect: at === 1,
      options,
    }));
    const { id } = await park([["AskUserQuestion", { questions }]]);
    const page = await open();
    const group = (name) => page.getByRole("group", { name });
    await group("Which one?").getByLabel("Green").check();
    await button(page, "Send answer").click();
    await group("Which ones?").getByLabel("Blue").check();
    await group("Which ones?").getByLabel("Red").check();
    await group("What else?").getByLabel("your own words").fill("Dark teal");
    await button(page, "Send answer").click();
    expect((await answerTo(id)).updatedInput).toEqual({
      answers: { "Which one?": "Green", "Which ones?": "Red, Blue", "What else?": "Dark teal" },
    });
  });

  test("a plan is rendered, and approved with a note", async () => {
    const plan = "# Move the cache\n\n1. **Copy** it\n2. Read [the guide](https://example.com/guide)";
    const { id, resume } = await park([["ExitPlanMode", { plan }]], { permissionMode: "plan" });
    const page = await open();
    await page.getByRole("heading", { name: "Move the cache" }).waitFor();
    expect(await page.locator(".prose li").allInnerTexts()).toEqual(["Copy it", "Read the guide"]);
    expect(await page.locator(".prose ol").getAttribute("start")).toBe("1");
    expect(await page.getByRole("link", { name: "the guide" }).getAttribute("rel")).toBe("noopener noreferrer");
    await button(page, "Approve with a note").click();
    await page.getByLabel("The agent reads this").fill("Keep a backup");
    await button(page, "Approve").click();
    await answerTo(id);
    expect(await resume()).toContain("Keep a backup");
  });

  test.skipIf(noSandbox)("a confined command's connection is shown by its host, everywhere", async () => {
    const site = await listen((_, response) => response.end("reached"));
    const { host } = new URL(site);
    const model = sdk.scriptedModel([sdk.call("Bash", { command: `curl -s --noproxy '' ${site}` }), "Done."]);
    const options = { model, sandbox: { autoAllow: true }, canUseTool: sdk.waitForInbox };
    const session = await sdk.createSession({ cwd: folder(), ...options });
    onTestFinished(() => session.close());
    await session.send("Fetch it");

    const page = await open();
    await page.getByRole("heading", { name: new RegExp(`Let a running command reach .*${host}`) }).waitFor();
    expect(await page.getByRole("link", { name: new RegExp(`Reach .*${host}`) }).count()).toBe(1);
    expect(await button(page, "Allow with changes").count()).toBe(0);
    expect((await run(["approvals"])).stdout).toMatch(new RegExp(`Bash +reach .*${host}`));
    await button(page, "Allow").click();
    await nextTurn(session);
    expect(JSON.stringify(model.requests[1].messages.at(-1))).toContain("reached");
    expect((await run(["audit"])).stdout).toMatch(new RegExp(`reach .*${host}.*: allowed by .*inbox`));
  });

  test("several are reviewed at once, and one that arrives meanwhile is not among them", async () => {
    const { requests } = await park(["a", "b", "c", "d"].map((name) => bash(`touch ${name}`)));
    const page = await open();
    await ready(page);
    await page.getByLabel("Select all").check();
    await page.keyboard.press("r");
    await button(page, "Allow 4 requests").waitFor();
    const late = await park([bash("touch late")]);
    await page.getByRole("link", { name: "touch late" }).waitFor();
    await answerElsewhere(requests[1].id, { behavior: "deny" });
    await button(page, "Allow 3 requests").waitFor();
    await ready(page);
    // The key scrolls until the last has been on screen.
    await page.keyboard.press("a");
    expect(await page.locator(".scroller").evaluate(({ scrollTop }) => scrollTop)).toBeGreaterThan(0);
    expect(await endingOf(requests[0].id)).toBeUndefined();
    await button(page, "Allow 3 requests").click();
    const answers = await Promise.all(requests.map(({ id }) => answerTo(id)));
    expect(answers.map(({ behavior }) => behavior)).toEqual(["allow", "deny", "allow", "allow"]);
    await showing(page, "touch late");
    expect(await endingOf(late.id)).toBeUndefined();
  });
});

describe("a key allows only what was seen", () => {
  async function twoRequests() {
    const { requests } = await park([bash("touch first"), bash("touch second")]);
    const page = await open();
    await ready(page);
    return { page, first: requests[0].id, second: requests[1].id };
  }

  /** A later denial wins only if no allow was sent before it. */
  async function expectStillOpen(page, id) {
    await showing(page, "touch second");
    await button(page, "Deny").click();
    await page.getByLabel("Tell the agent why").waitFor();
    await button(page, "Deny").click();
    expect(await answerTo(id)).toEqual({ behavior: "deny" });
  }

  test("a held key", async () => {
    const { page, first, second } = await twoRequests();
    await page.keyboard.down("a");
    await showing(page, "touch second");
    await ready(page);
    await page.keyboard.down("a");
    await page.keyboard.up("a");
    expect(await answerTo(first)).toEqual({ behavior: "allow" });
    await expectStillOpen(page, second);
  });

  test("a key that is drummed", async () => {
    const { page, first, second } = await twoRequests();
    await page.evaluate(async (id) => {
      for (let afterwards = 0; afterwards < 15; afterwards += Number(!location.hash.endsWith(id))) {
        dispatchEvent(new KeyboardEvent("keydown", { key: "a" }));
        await new Promise((resolve) => setTimeout(resolve, 100));
      }
    }, first);
    await expectStillOpen(page, second);
  });

  test("a double click", async () => {
    const { page, second } = await twoRequests();
    await button(page, "Allow").dblclick({ delay: 60 });
    await expectStillOpen(page, second);
  });

  test("a request that someone else answers stays open, and says so", async () => {
    const { page, first, second } = await twoRequests();
    await answerElsewhere(first, { behavior: "deny", message: "Not today" });
    await page.getByText("Denied by security").waitFor();
    await page.keyboard.press("a");
    await page.keyboard.press("j");
    await expectStillOpen(page, second);
  });
});

test("markup stays text, and hidden characters are spelled out", async () => {
  const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>\u202e';
  const plan = `${markup}\n\n![pixel](/pixel.png) [click](javascript:alert(1)) [near](?api=sessions)\n\n[unseen]: https://example.com`;
  const options = [markup, "No"].map((label) => ({ label, description: markup }));
  await park(
    [
      bash(`touch '${markup}'`),
      ["Write", { file_path: "<b>.html", content: markup }],
      ["AskUserQuestion", { questions: [{ question: markup, header: "<i>", multiSelect: false, options }] }],
    ],
    { task: markup },
  );
  await park([["ExitPlanMode", { plan }]], { permissionMode: "plan", task: markup });
  const page = await open();
  async function expectText(selector) {
    await page.locator(selector, { hasText: markup.replace("\u202e", "\\u{202e}") }).waitFor();
    expect(await page.locator("#app :is(img, script, .prose a)").count()).toBe(0);
    expect(await page.locator("#app").innerText()).not.toContain("\u202e");
  }
  for (const selector of [".command", ".diff", ".question", ".prose"]) {
    await expectText(selector);
    await page.keyboard.press("j");
  }
  expect(await page.locator(".prose").innerText()).toContain("[unseen]");
  await page.keyboard.press("t");
  await expectText(".timeline");
});

test("a long list and a huge diff are drawn a part at a time", async () => {
  const big = ["Write", { file_path: "big.txt", content: "line\n".repeat(50_000) }];
  await park([big, ...Array.from({ length: 1200 }, (_, n) => bash(`touch file-${n}`))]);
  const page = await open();
  await page.getByText("49,600 lines not shown").waitFor();
  await expect.poll(() => page.title()).toBe("(1,201) Assent inbox");
  expect(await page.locator("#app *").count()).toBeLessThan(3000);
  await page.locator(".rows").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await page.getByRole("link", { name: "touch file-1199" }).waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("file-777");
  await page.keyboard.press("Enter");
  await showing(page, "touch file-777");
});

test("a diff that was cut short says so", async () => {
  await park([["Write", { file_path: "huge.txt", content: `${"x".repeat(9999)}\n`.repeat(300) }]]);
  await (await open()).locator(".diff .note", { hasText: "not shown" }).waitFor();
});

test("the timeline leads to a waiting request", async () => {
  await park([bash("touch a")], {
    before: [sdk.call("Bash", { command: "echo hello" })],
    allowedTools: ["Bash(echo:*)"],
  });
  const page = await open();
  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByText("Rule Bash(echo:*)").waitFor();
  await page.getByRole("link", { name: "Answer", exact: true }).click();
  await showing(page, "touch a");
});

test("on a phone, in the dark, nothing overflows and a tap answers", async () => {
  const { id } = await park([bash(`touch ${"long-name-".repeat(20)}`)]);
  const page = await open(undefined, { viewport: { width: 360, height: 700 }, hasTouch: true, colorScheme: "dark" });
  await page.getByRole("link", { name: "touch long" }).tap();
  await ready(page);
  const overflowing = (all) => all.filter((element) => element.getBoundingClientRect().right > innerWidth).length;
  expect(await page.locator("#app *").evaluateAll(overflowing)).toBe(0);
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(20, 23, 26)");
  await button(page, "Allow").tap();
  expect(await answerTo(id)).toEqual({ behavior: "allow" });
  await page.getByText("Nothing is waiting for you").waitFor();
});
