import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sandboxProblem } from "assent-sdk";
import { call } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { builtPackage, projectRoot } from "../support/built.ts";
import { folder, writeFiles } from "../support/folder.ts";
import { command, lastResult, mockModel } from "./support.ts";

const { cli, dist } = builtPackage();
const { run, start, shell } = command(cli);

const touch = (name) => call("Bash", { command: `touch ${name}` });
const question = (text, multiSelect = false) => ({
  question: text,
  header: "Pick",
  multiSelect,
  options: ["Red", "Blue", "Green"].map((label) => ({ label, description: label })),
});

/** A project and a model. `assent` runs there unconfined, so that it behaves alike on every machine. */
async function project(steps, files = {}) {
  const model = await mockModel(steps);
  const where = { cwd: folder(files), env: model.env };
  return {
    model,
    where,
    has: (name) => existsSync(join(where.cwd, name)),
    agent: (...args) => run(["--no-sandbox", ...args], where),
    assent: (...args) => run(args, where),
    json: async (...args) => JSON.parse((await run([...args, "--json"], where)).stdout),
  };
}

const promptSent = (model) => JSON.stringify(model.requests[0].messages[0]);

describe("-p", () => {
  test("prints only the answer, having read the workspace by default, secrets aside", async () => {
    const steps = [call("Bash", { command: "cat a.txt" }), "It says\x1b[2J hello."];
    const { agent, model } = await project(steps, { "a.txt": "hello there" });
    expect(await agent("-p", "read it")).toEqual({ code: 0, stdout: "It says\\x1b[2J hello.\n", stderr: "" });
    expect(lastResult(model)).toContain("hello there");
  });

  test.each([
    ["a call that nobody can allow", [touch("a"), "Could not."], [], 2],
    ["a secret file", [call("Read", { file_path: ".env" }), "Could not."], [], 2],
    ["a read with the default rules off", [call("Glob", { pattern: "*" }), "Could not."], ["--no-allow-reads"], 2],
    ["a question", [call("AskUserQuestion", { questions: [question("Colour?")] })], [], 2],
    ["a call that a rule denies", [touch("a"), "Could not."], ["--disallowed-tools", "Bash(touch:*)"], 0],
    ["a failure after an unanswered call", [touch("a"), touch("a")], ["--max-turns", "1"], 1],
  ])("%s", async (_, steps, flags, code) => {
    const { agent, has } = await project(steps, { ".env": "KEY=1" });
    expect((await agent("-p", "go", ...flags)).code).toBe(code);
    expect(has("a")).toBe(false);
  });

  test("with no model it fails, and says what to set", async () => {
    const { code, stdout, stderr } = await run(["-p", "go"], { cwd: folder() });
    expect([code, stdout]).toEqual([1, ""]);
    expect(stderr).toContain("ANTHROPIC_API_KEY");
  });

  test("json and stream-json keep hidden characters as escapes", async () => {
    const { agent } = await project(() => "a\u202e\x9bb");
    const { stdout } = await agent("-p", "go", "--output-format", "json");
    expect(stdout).toContain("a\\u202e\\u009bb");
    expect(JSON.parse(stdout)).toMatchObject({ subtype: "success", result: "a\u202e\x9bb" });
    const lines = (await agent("-p", "go", "--output-format", "stream-json")).stdout.trim().split("\n");
    expect(lines.map((line) => JSON.parse(line).type)).toEqual(["system", "assistant", "result"]);
  });

  test.each([
    ["echo piped | assent -p", '"piped\\n"'],
    ["echo piped | assent exec explain", '"explain\\n\\npiped\\n"'],
    ["echo piped > f; assent -p explain < f", '"explain\\n\\npiped\\n"'],
  ])("%s", async (line, prompt) => {
    const { where, model } = await project(["Done."]);
    expect((await shell(line, where)).code).toBe(0);
    expect(promptSent(model)).toContain(prompt);
  });

  test("a parent that never closes standard input holds nothing up", async () => {
    const { where } = await project(["Done."]);
    expect((await start(["-p", "go"], where).ended).stdout).toBe("Done.\n");
  });

  test("commands are confined if they can be, and otherwise it says so", async () => {
    const { assent } = await project(["Done."]);
    const { stdout, stderr } = await assent("-p", "go", "--output-format", "stream-json");
    const confined = (await sandboxProblem()) === undefined;
    expect(JSON.parse(stdout.split("\n")[0]).sandbox).toBe(confined);
    expect(stderr.includes("not confined")).toBe(!confined);
  });

  const settings = { ".assent/settings.json": '{"permissions": {"allow": ["Bash(make)"]}}' };
  test.each([
    ["an unanswered call", [touch("maxTurns"), "No."], [], 'Pass --defer, or add "Bash(touch:*)" to --allowed-tools.'],
    ["a question", [call("AskUserQuestion", { questions: [question("Colour?")] })], [], "Pass --defer to wait"],
    ["the step limit", [call("Glob", { pattern: "*" })], ["--max-turns", "1"], "Raise --max-turns,"],
    ["a locked mode", [], ["--permission-mode", "bypassPermissions"], "without --allow-dangerously-skip-permissions."],
    ["a missing folder", [], ["-w", "/no/maxTurns"], "/no/maxTurns does not exist. Create it, or correct --workdir."],
    ["a missing settings file", [], ["--settings", "none.json"], "Check the path in --settings."],
    ["a dead rule", ["Hi."], ["--allowed-tools", "Bsh(askTools)"], '"Bsh(askTools)" in --allowed-tools names'],
    ["bypass", ["Hi."], ["--bypass", "--allowed-tools", "Read"], "use --tools or --disallowed-tools."],
  ])("the cure for %s is a flag", async (_, steps, flags, cure) => {
    const { stderr } = await (await project(steps, settings)).agent("-p", "go", ...flags);
    expect(stderr.split(cure)).toHaveLength(2);
    expect(stderr).not.toMatch(/canUseTool|[aA]llowedTools|settingSources/);
  });

  test("a project's allows do not count until trusted", async () => {
    const files = { ".assent/settings.json": '{"permissions": {"allow": ["Bash(touch:*)"]}}' };
    const { agent, has } = await project([touch("a"), "No.", touch("a"), "Yes."], files);
    const { code, stderr } = await agent("-p", "go");
    expect([code, stderr.match(/To trust .*/g)]).toEqual([2, [expect.stringContaining("--setting-sources")]]);
    expect(has("a")).toBe(false);
    expect((await agent("-p", "go", "--setting-sources", "project")).code).toBe(0);
    expect(has("a")).toBe(true);
  });

  test.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ])("%s ends a running command", async (signal, code) => {
    const { where, has } = await project([call("Bash", { command: "touch began; sleep 100" })]);
    const { child, ended } = start(["-p", "go", "--no-sandbox", "--allowed-tools", "Bash"], where);
    await expect.poll(() => has("began")).toBe(true);
    child.kill(signal);
    expect((await ended).code).toBe(code);
  });

  test("a closed pipe ends it without a stack trace", async () => {
    const { where } = await project(() => call("Glob", { pattern: "*" }));
    const { stdout, stderr } = await shell("assent -p go --no-sandbox --output-format stream-json | head -1", where);
    expect([JSON.parse(stdout).subtype, stderr]).toEqual(["init", ""]);
  });

  test("--continue adds to this folder's conversation, and sessions lists and shows it", async () => {
    const { agent, assent, json, model } = await project(["One.", "Two.", "Unsaved."]);
    await agent("-p", "first task", "--continue");
    await agent("-p", "second task", "--continue");
    expect(model.requests[1].messages).toHaveLength(3);
    await agent("-p", "third task", "--private");
    const sessions = await json("sessions");
    expect(sessions).toMatchObject([{ task: "second task", status: "idle" }]);
    expect((await assent("sessions")).stdout).toMatch(/ago +idle +second task/);
    expect((await assent("sessions", sessions[0].id)).stdout).toMatch(/> first task\s+One\.\s+> second task\s+Two\./);
    expect((await run(["sessions"], { cwd: folder() })).stdout).toContain("No sessions in this folder");
  });
});

describe("parking", () => {
  test("park, answer some, park again, and finish on another runner under the same rules", async () => {
    const calls = ["a", "b", "c"].map((name) => ({ name: "Bash", input: { command: `touch ${name}` } }));
    const { agent, assent, json, where, model } = await project([
      { calls },
      call("Bash", { command: "rm a" }),
      "Done.",
    ]);
    const parked = await agent("-p", "--defer", "make files", "--disallowed-tools", "Bash(rm:*)");
    const [a, b, c] = await json("approvals");
    expect(parked).toMatchObject({ code: 3, stdout: "" });
    for (const text of [a.id, c.id, `assent resume ${a.sessionId}`]) expect(parked.stderr).toContain(text);
    expect((await assent("approvals", "show", b.id)).stdout).toMatch(/make files[\s\S]*│ touch b/);

    expect((await assent("approvals", "allow", a.id, "no-such-id")).code).toBe(1);
    expect((await assent("approvals", "allow", a.id, "--by", "on-call")).code).toBe(0);
    expect((await assent("approvals", "deny", a.id)).code).toBe(1);
    await assent("approvals", "deny", b.id, "--message", "not b");
    expect((await assent("resume", a.sessionId)).code).toBe(3);
    await assent("approvals", "allow", c.id, "--input", '{"command": "touch d"}');

    const state = join(folder(), "state");
    cpSync(process.env.ASSENT_HOME, state, { recursive: true });
    rmSync(process.env.ASSENT_HOME, { recursive: true });
    const elsewhere = { cwd: folder(), env: { ...model.env, ASSENT_HOME: state } };
    expect(await run(["resume", a.sessionId], elsewhere)).toMatchObject({ code: 0, stdout: "Done.\n" });
    expect(readdirSync(where.cwd)).toEqual(["a", "d"]);
    expect(JSON.stringify(model.requests[1].messages)).toContain("not b");

    expect(JSON.parse((await run(["audit", a.sessionId, "--json"], elsewhere)).stdout)).toMatchObject([
      { verdict: "ask", by: "on-call", outcome: "succeeded" },
      { outcome: "denied" },
      { changedInput: { command: "touch d" } },
      { verdict: "deny", rule: "Bash(rm:*)" },
    ]);
    expect((await run(["audit"], elsewhere)).stdout).toMatch(/touch a\n +asked, and allowed by on-call/);
    const rules = join(
      folder({ "new.json": '{"permissions": {"deny": ["Bash(touch a)", "Bash(rm:*)"]}}' }),
      "new.json",
    );
    const replay = await run(["audit", "--replay", "--settings", rules], elsewhere);
    expect(replay.stdout).toMatch(/ask → deny +Bash touch a\n.*\n1 verdict would change/);
  });

  test("a generated session id may be shortened, and a chosen one may not", async () => {
    const { agent, assent, json, has } = await project([touch("a"), touch("b"), touch("c"), "Made b."]);
    const [first, second] = ["abcdef01", "abcdef02"].map((start) => `${start}-0000-4000-8000-000000000000`);
    for (const id of [first, second, "fedcba42"]) await agent("-p", "--defer", "--session-id", id, "go");
    const [{ id }, ...others] = await json("approvals", "--session", "abcdef02");
    expect(others).toEqual([]);
    expect((await assent("--by", "on-call", "approvals", "allow", id)).code).toBe(0);
    expect((await assent("resume", "abcdef")).stderr).toContain("starts several sessions");
    expect((await assent("resume", "fedcba4")).stderr).toContain("was not found");
    expect((await assent("resume", "abcdef02")).stdout).toBe("Made b.\n");
    expect([has("a"), has("b")]).toEqual([false, true]);
    expect((await assent("sessions", "abcdef02")).stdout).toContain("Made b.");
    expect((await assent("audit", "abcdef02")).stdout).toContain("allowed by on-call");
  });

  test("resume last carries on this folder's latest session, and the audit keeps a denial's message", async () => {
    const { agent, assent, json } = await project([touch("a"), "Left it."]);
    await agent("-p", "--defer", "go");
    await assent("approvals", "deny", (await json("approvals"))[0].id, "--message", "Not today", "--by", "on-call");
    expect(await assent("resume", "last")).toMatchObject({ code: 0, stdout: "Left it.\n" });
    expect((await assent("audit")).stdout).toContain("denied by on-call: Not today");
  });

  test("--always with several ids is no failure when the first grant covers the rest", async () => {
    const { agent, assent, json, has } = await project([{ calls: [...touch("a").calls, ...touch("b").calls] }, "Ok."]);
    await agent("-p", "--defer", "go");
    const ids = (await json("approvals")).map(({ id }) => id);
    const change = ["--input", '{"command": "ls"}'];
    expect((await assent("approvals", "allow", ...ids, ...change)).stderr).toContain("changes one request");
    expect((await assent("approvals", "allow", ids[0], ...change, "--always", "session")).stderr).toContain("--rule");
    expect(await assent("approvals", "allow", ...ids, "--always", "project")).toMatchObject({ code: 0, stderr: "" });
    await assent("resume", "last");
    expect([has("a"), has("b")]).toEqual([true, true]);
  });

  test("questions are answered by number, label or free text", async () => {
    const questions = [question("One?"), question("Many?", true), question("Free?")];
    const { agent, assent, json, model } = await project([call("AskUserQuestion", { questions }), "Done."]);
    await agent("-p", "--defer", "ask me");
    const [{ id, sessionId }] = await json("approvals");
    expect((await assent("approvals", "allow", id)).stderr).toContain("is a question");
    expect((await assent("approvals", "answer", id, "1")).stderr).toContain("one choice for each");
    expect((await assent("approvals", "answer", id, "7", "1", "1")).stderr).toContain("from 1 to 3");
    await assent("approvals", "answer", id, "2", "red,3", "Mauve");
    expect((await assent("resume", sessionId)).code).toBe(0);
    expect(lastResult(model)).toMatch(/Blue.*Red, Green.*Mauve/);
  });

  test("--always grants a rule, which can be listed, printed as settings and revoked", async () => {
    const { agent, assent, json, has } = await project([touch("a"), touch("b"), "Done."]);
    await agent("-p", "--defer", "go");
    const [{ id, sessionId }] = await json("approvals");
    await assent("approvals", "allow", id, "--always", "project", "--rule", "Bash(touch:*)");
    expect((await assent("resume", sessionId)).code).toBe(0);
    expect(has("b")).toBe(true);
    expect((await assent("grants")).stdout).toContain("Bash(touch:*)");
    expect(await json("grants", "settings")).toEqual({ permissions: { allow: ["Bash(touch:*)"] } });
    expect((await assent("check", "touch c")).code).toBe(0);
    expect((await assent("grants", "revoke", "Bash(touch*)")).stderr).toContain('Did you mean "Bash(touch:*)"');
    expect((await assent("grants", "revoke", "Bash(touch:*)")).code).toBe(0);
    expect((await assent("check", "touch c")).code).toBe(2);
  });

  test("allows that appear while a session is parked do not count", async () => {
    const { agent, assent, json, has, where } = await project([touch("a"), call("Bash", { command: "mkdir b" })]);
    await agent("-p", "--defer", "go");
    const [{ id, sessionId }] = await json("approvals");
    await assent("approvals", "allow", id);
    writeFiles(where.cwd, { ".assent/settings.json": '{"permissions": {"allow": ["Bash"]}}' });
    expect((await assent("resume", sessionId)).code).toBe(3);
    expect([has("a"), has("b")]).toEqual([true, false]);
  });

  test("a session that used a project's settings goes on only while they are trusted", async () => {
    const files = { ".assent/settings.json": '{"permissions": {"allow": ["Bash(mkdir:*)"]}}' };
    const { agent, assent, json, has } = await project([touch("a"), "Done."], files);
    const trusting = ["--setting-sources", "project"];
    await agent("-p", "--defer", "go", ...trusting);
    const [{ id, sessionId }] = await json("approvals");
    await assent("approvals", "allow", id);
    expect(await assent("resume", sessionId)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("not trusted"),
    });
    expect(has("a")).toBe(false);
    expect((await assent("resume", sessionId, ...trusting)).code).toBe(0);
  });

  test("--store and --tenant keep requests apart, and the inbox serves them", async () => {
    const { agent, json, where } = await project([touch("a")]);
    const store = ["--store", folder()];
    const { stderr } = await agent("-p", "--defer", "go", ...store, "--tenant", "acme");
    expect(stderr).toContain(`${store.join(" ")} --tenant acme`);
    expect(await json("approvals")).toEqual([]);
    expect(await json("approvals", ...store, "--tenant", "other")).toEqual([]);
    expect(await json("approvals", ...store, "--tenant", "acme")).toHaveLength(1);

    const { child, out, ended } = start(["inbox", "--port", "0", ...store], where);
    await out.shows("\n");
    expect((await fetch(out.raw().trim(), { redirect: "manual" })).status).toBeLessThan(400);
    child.kill("SIGINT");
    expect((await ended).code).toBe(0);
  });
});

describe("with no model", () => {
  const rules = ["--allowed-tools", "Bash(npm test:*)", "--disallowed-tools", "Bash(git push:*)", "Read(*.pem)"];

  test.each([
    [["npm test"], 0, /^allow/],
    [["npm test && make"], 2, /^ask[\s\S]*covered run npm test[\s\S]*open +run make[\s\S]*allowed by Bash\(make/],
    [["npm test && git push"], 3, /^deny.*Bash\(git push:\*\)/],
    [["Grep", "npm test"], 0, /^allow.*npm test/],
    [["--tool", "read", "key.pem"], 3, /^deny/],
    [["--tool", "Edit", "a.txt"], 2, /^ask/],
    [["--tool", "Grep", '{"pattern": "x"}'], 0, /^allow/],
    [["--json", "--", "mcp__srv__tool"], 2, /^\{"tool":"mcp__srv__tool".*"behavior":"ask"/],
  ])("check %j", async (args, code, output) => {
    const result = await run(["check", ...rules, ...args], { cwd: folder() });
    expect(result).toMatchObject({ code, stdout: expect.stringMatching(output) });
  });

  test("check takes lines, and exits by the strictest verdict", async () => {
    const input =
      '\uFEFFnpm test\r\n\r\ngit push\n{"tool": "WebFetch", "input": {"url": "https://example.com"}}\n{ ls; }';
    const { code, stdout } = await run(["check", "--json", ...rules], { cwd: folder(), input });
    const verdicts = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).behavior);
    expect([code, verdicts]).toEqual([3, ["allow", "deny", "ask", "allow"]]);
  });

  test("lint names file and line, trusted or not", async () => {
    const settings = '{"permissions": {\n"deny": ["Bash(git:*)"],\n"allow": ["Bash(git status)"]}}';
    const { code, stdout } = await run(["lint"], { cwd: folder({ ".assent/settings.json": settings }) });
    expect([code, stdout]).toEqual([2, expect.stringMatching(/settings\.json:3: \w+: allow Bash\(git status\)/)]);
    expect((await run(["lint"], { cwd: folder() })).code).toBe(0);
  });

  test("doctor reports all four parts, also when the settings are broken", async () => {
    const { code, stdout } = await run(["doctor"], { cwd: folder({ ".assent/settings.json": "{" }) });
    expect(code).toBe(1);
    expect(stdout).toMatch(/model +problem[\s\S]*sandbox[\s\S]*settings +problem.*settings\.json[\s\S]*state +ok/);
    const { assent } = await project([]);
    expect((await assent("doctor")).code).toBe(0);
  });

  test("start plays the whole tour, and leaves nothing behind", async () => {
    const [cwd, temp] = [folder(), folder()];
    const { code, stdout } = await run(["start"], { cwd, env: { TMPDIR: temp } });
    expect(stdout).toMatch(
      /scripted tour.*FAIL.*asks.*proposes a plan.*No, keep.*proposes a plan.*\+ +return Math\.round.*git push:\*.*PASS.*--model local/s,
    );
    expect(code).toBe(0);
    expect([readdirSync(cwd), readdirSync(temp), existsSync(process.env.ASSENT_HOME)]).toEqual([[], [], false]);
  });
});

test.each([
  [["aprovals", "list"], 'Did you mean "approvals"'],
  [["doctr"], 'Did you mean "doctor"'],
  [["--model", "x", "approvals"], "The command comes first"],
  [["check", "--disallowed-tools", "Read(.env)", "Read", ".env"], "--tool Read"],
  [["approvals", "allow", "req_0"], "whole id"],
  [["resume", "last"], "Name the session"],
  [["approvals", "alow", "x"], 'Did you mean "allow"'],
  [["approvals", "allow", "x", "--session", "y"], "--session does not go with allow"],
  [["check", "--jsn", "ls"], 'Did you mean "--json"'],
  [["fix", "the", "bug"], "in quotes"],
  [["-p"], "No task"],
  [["-p", "go", "--defer", "--private"], "--private"],
  [["resume", "no-such-session"], "no-such-session"],
  [["--input-format", "stream-json"], "needs --output-format"],
])("%j is refused before any model call", async (args, message) => {
  const { assent, model } = await project([]);
  expect(await assent(...args)).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
  expect(model.requests).toEqual([]);
});

test.each([[["check", "ls"]], [["-p", "go"]], [["--input-format", "stream-json", "--output-format", "stream-json"]]])(
  "%j loads no prompt library",
  async (args) => {
    const chunks = readdirSync(join(dist, "chunks")).filter((name) => name.endsWith(".js"));
    const prompting = chunks.filter((name) => readFileSync(join(dist, "chunks", name), "utf8").includes("@clack/"));
    const { where } = await project(["Done."]);
    const { code, stderr } = await run(args, { ...where, env: { ...where.env, NODE_DEBUG: "esm" } });
    expect([code, prompting.length > 0, chunks.some((name) => stderr.includes(name))]).toEqual([0, true, true]);
    expect(prompting.filter((name) => stderr.includes(name))).toEqual([]);
  },
);

test("the help, the manual and the version agree with the code", async () => {
  const manual = readFileSync(join(projectRoot, "docs/command.md"), "utf8");
  const { stdout: help } = await run(["--help"]);
  for (const flag of help.match(/--[a-z-]+/g)) expect(manual).toContain(flag);
  expect((await run(["approvals", "-h"])).stdout).toContain("assent approvals answer ID");
  const { version } = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));
  expect((await run(["-V"])).stdout).toBe(`${version}\n`);
});
