import { existsSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { query } from "assent-sdk";
import { terminalPrompter } from "assent-sdk/terminal";
import { call, scriptedModel } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { folder } from "../support/folder.ts";
import { KEYS, reader } from "./support.ts";

const { enter, up, down, escape: esc, ctrlC } = KEYS;

function terminal(screen = {}) {
  const input = new PassThrough();
  const output = Object.assign(new PassThrough(), screen);
  const prompter = terminalPrompter({ input, output });
  const out = reader(output);
  return {
    ...out,
    input,
    prompter,
    ask: (tool, toolInput, context = {}) =>
      prompter(tool, toolInput, { signal: new AbortController().signal, accesses: [], suggestions: [], ...context }),
    async answer(...steps) {
      for (const [prompt, keys] of steps) {
        await out.shows(prompt);
        input.write(keys);
      }
    },
  };
}

const bash = (command) => ({ action: "execute_command", resource: command, command });
const ALLOW = { behavior: "allow" };
const NO = { behavior: "deny" };
const INTERRUPT = { behavior: "deny", interrupt: true };
const remember = (rule, scope) => ({ behavior: "allow", remember: { rules: [rule], scope } });

describe.concurrent("answers", () => {
  test.each([
    ["Enter alone refuses", [["Allow it?", enter]], NO],
    ["y and Enter allow", [["Allow it?", `y${enter}`]], ALLOW],
    ["a line feed is Enter too", [["Allow it?", "Y\n"]], ALLOW],
    ["arrows stop at the top", [["Allow it?", `${up.repeat(5)}${enter}`]], ALLOW],
    ["other letters move nothing", [["Allow it?", `kk ok${enter}`]], NO],
    ["Escape refuses, even on Yes", [["Allow it?", `y${esc}`]], NO],
    ["Ctrl-C interrupts, even on Yes", [["Allow it?", `y${ctrlC}${enter}`]], INTERRUPT],
    [
      "a refusal with a message",
      [
        ["Allow it?", `m${enter}`],
        ["instead?", `use pnpm${enter}`],
      ],
      { behavior: "deny", message: "use pnpm" },
    ],
    [
      "Ctrl-C in the message",
      [
        ["Allow it?", `m${enter}`],
        ["instead?", `use${ctrlC}`],
      ],
      INTERRUPT,
    ],
    [
      "always, for the session",
      [
        ["Allow it?", `a${enter}`],
        ["allow what?", enter],
      ],
      remember("Bash(npm i:*)", "session"),
    ],
    [
      "always, a narrower rule for the project",
      [
        ["Allow it?", `a${enter}`],
        ["allow what?", `4${enter}`],
      ],
      remember("Bash(npm i x)", "project"),
    ],
    [
      "backing out of always",
      [
        ["Allow it?", `a${enter}`],
        ["allow what?", esc],
        ["Allow it?", enter],
      ],
      NO,
    ],
  ])("a call: %s", async (_, steps, expected) => {
    const { ask, answer } = terminal();
    const result = ask("Bash", bash("npm i x"), { suggestions: ["Bash(npm i:*)", "Bash(npm i x)"] });
    await answer(...steps);
    expect(await result).toEqual(expected);
  });

  test.each([
    ["approved", [["Approve", `y${enter}`]], ALLOW],
    [
      "approved with a note",
      [
        ["Approve", `w${enter}`],
        ["Your note", `be quick${enter}`],
      ],
      { ...ALLOW, updatedInput: { message: "be quick" } },
    ],
    [
      "rejected by default",
      [
        ["Approve", enter],
        ["change?", `add tests${enter}`],
      ],
      { behavior: "deny", message: "add tests" },
    ],
    ["interrupted", [["Approve", ctrlC]], INTERRUPT],
  ])("a plan: %s", async (_, steps, expected) => {
    const { ask, answer, plain } = terminal();
    const result = ask("ExitPlanMode", { plan: "# Plan\n1. Step", question: "All right?" });
    await answer(...steps);
    expect(await result).toEqual(expected);
    expect(plain()).toContain("│ # Plan\n│ 1. Step\n│\n│ All right?");
  });

  const option = (label, more = {}) => ({ label, description: "", freeForm: false, isCancel: false, ...more });
  const options = [option("Red"), option("Blue"), option("Never mind", { isCancel: true })];
  test.each([
    ["by number", false, [["Something else", `2${enter}`]], "Blue"],
    [
      "in free text",
      false,
      [
        ["Something else", `4${enter}`],
        ["Your answer", `Green${enter}`],
      ],
      "Green",
    ],
    ["with several choices", true, [["Something else", ` ${down} ${enter}`]], "Red, Blue"],
    ["with several choices by number", true, [["Something else", `2313${enter}`]], "Red, Blue"],
    ["cancelled by its option", false, [["Something else", `3${enter}`]], undefined],
    ["cancelled by Escape", true, [["Something else", esc]], undefined],
  ])("a question: %s", async (_, multiSelect, steps, expected) => {
    const { ask, answer } = terminal();
    const questions = [{ question: "Colour?", header: "", multiSelect, options }];
    const result = ask("AskUserQuestion", { questions });
    await answer(...steps);
    expect(await result).toEqual(
      expected ? { ...ALLOW, updatedInput: { questions, answers: { "Colour?": expected } } } : NO,
    );
  });

  test("keys typed before the menu appeared answer nothing", async () => {
    const { ask, answer, input } = terminal();
    input.write(`y${enter}y`);
    const result = ask("Bash", bash("ls"));
    await answer(["Allow it?", enter]);
    expect(await result).toEqual(NO);
  });

  test("requests come one at a time, and a doubled answer does not reach the next", async () => {
    const { ask, answer, shows, plain } = terminal();
    const results = Promise.all([ask("Bash", bash("first")), ask("Bash", bash("second"), { agentID: "a1" })]);
    await shows("Allow it?");
    expect(plain()).not.toContain("second");
    await answer(["No", `y${enter}y${enter}`], ["Subagent a1", ""], ["Allow it?", enter]);
    expect(await results).toEqual([ALLOW, NO]);
  });

  test("a withdrawn request leaves the screen or the line, and the next is asked", async () => {
    const { ask, answer, shows, plain, input } = terminal();
    const [shown, queued] = [new AbortController(), new AbortController()];
    const results = Promise.all([
      ask("Bash", bash("first"), { signal: shown.signal }),
      ask("Bash", bash("second"), { signal: queued.signal }),
      ask("Bash", bash("third")),
    ]);
    await shows("Allow it?");
    queued.abort();
    shown.abort();
    await answer(["no longer asked here", ""], ["third", ""], ["Allow it?", `y${enter}`]);
    expect((await results).map(({ behavior }) => behavior)).toEqual(["deny", "deny", "allow"]);
    expect(plain()).not.toContain("second");
    expect([input.listenerCount("keypress"), input.isPaused()]).toEqual([0, true]);
  });

  test("the end of input is no answer", async () => {
    const { ask, shows, input } = terminal();
    const result = ask("Bash", bash("ls"));
    await shows("Allow it?");
    input.end("y");
    await expect(result).rejects.toThrow("input ended");
    await expect(ask("Bash", bash("ls"))).rejects.toThrow("input ended");
  });

  test("a long line wraps behind the bar, and loses nothing", async () => {
    const { ask, answer, plain } = terminal({ columns: 40, rows: 24 });
    const command = `echo ${"x".repeat(50)}${" ".repeat(45)}└ ok; rm -r src`;
    const result = ask("Bash", bash(command));
    await answer(["Allow it?", enter]);
    await result;
    const rows = plain()
      .split("\n")
      .filter((row) => /^[│┆]/.test(row));
    expect(rows.map((row) => row.slice(2)).join("")).toBe(command);
    expect(Math.max(...rows.map((row) => row.length))).toBe(40);
  });

  test("a huge line of wide characters fits its rows, and loses nothing", async () => {
    const { ask, answer, plain } = terminal({ columns: 42, hasColors: () => true });
    const command = `echo ${"漢😀 m".repeat(1000)}`;
    const result = ask("Bash", bash(command));
    await answer(["Allow it?", enter]);
    await result;
    const rows = [...plain().matchAll(/^[│┆] (.*)$/gm)].map(([, row]) => row);
    expect(rows.join("")).toBe(command);
    expect(rows.filter((row) => row.replace(/[漢😀]/gu, "..").length > 40)).toEqual([]);
  });

  test.each([
    ["Read", { action: "file_read", resource: "/a\n/b", file_path: "/a\n/b" }, "│ /a\\n/b\n"],
    ["Bash", { action: "web_access", resource: "a.test:443", command: "make" }, "wants to reach\n│ a.test:443\n"],
  ])("what %s asks for is on one line: %j", async (tool, input, shown) => {
    const { ask, answer, plain } = terminal();
    const result = ask(tool, input);
    await answer(["Allow it?", enter]);
    await result;
    expect(plain()).toContain(shown);
  });

  test("where a diff is cut short, the arguments are shown whole", async () => {
    const { ask, answer, plain } = terminal();
    const preview = "@@ -0,0 +1,2 @@\n+start\n\\ 3 more characters not shown\n";
    const result = ask("Write", { action: "file_write", resource: "/a", content: "start\nend" }, { preview });
    await answer(["Allow it?", enter]);
    await result;
    expect(plain()).toContain("│   end");
  });

  test("all of a request is shown, with nothing hidden in it", async () => {
    const { ask, answer, raw } = terminal({ columns: 80, rows: 24 });
    const evil = "\x1b]0;x\x07\u202e";
    const command = `rm -rf src${"\n".repeat(60)}ls\r${evil}`;
    const accesses = [
      { action: "execute_command", resource: `rm ${evil}`, covered: false, note: evil },
      { action: "file_write", resource: "/link", realPath: "/etc/target", covered: true, rule: evil, source: evil },
    ];
    const input = { ...bash(command), run_in_background: true, [evil]: evil };
    const result = ask(`Bash${evil}`, input, { accesses, suggestions: [evil], decisionReason: evil, agentID: evil });
    await answer(["scroll up", enter]);
    await result;
    for (const text of [
      "│ rm -rf src",
      "ls\\r\\x1b]0;x\\x07\\u{202e}",
      "run_in_background: true",
      "/link → /etc/target",
    ]) {
      expect(raw()).toContain(text);
    }
    for (const text of ["\x1b]", "\x07", "\u202e", "\r"]) expect(raw()).not.toContain(text);
  });
});

async function run(cwd, steps, canUseTool) {
  const events = [];
  const options = { cwd, canUseTool, model: scriptedModel(steps) };
  for await (const event of query({ prompt: "go", options })) events.push(event);
  return events;
}

test("in a session, a change is shown as a coloured diff and happens on a yes", async () => {
  const cwd = folder();
  const { prompter, answer, raw } = terminal({ hasColors: () => true });
  const events = run(cwd, [call("Write", { file_path: "a.txt", content: "++ one\n" }), "Done."], prompter);
  await answer(["Allow it?", `y${enter}`]);
  expect((await events).at(-1).subtype).toBe("success");
  expect(raw()).toContain("\x1b[32m+++ one\x1b[39m");
  expect(existsSync(join(cwd, "a.txt"))).toBe(true);
});

test("with no terminal the request fails, and the host is told why", async () => {
  const cwd = folder();
  const events = await run(cwd, [call("Bash", { command: "touch a" }), "Done."], terminalPrompter());
  expect(events.find(({ type }) => type === "stderr").data).toContain("no terminal");
  expect(events.at(-1)).toMatchObject({
    permission_denials: [{ tool_name: "Bash" }],
    unanswered: [expect.any(String)],
  });
  expect(existsSync(join(cwd, "a"))).toBe(false);
});
