import { join } from "node:path";
import { expect, test } from "vitest";
import { commandFirst, parseArguments } from "../../src/cli/arguments.ts";
import { AGENT, COMMANDS } from "../../src/cli/commands.ts";
import { sessionOptionsOf } from "../../src/cli/flags.ts";
import { visible, visibleLine } from "../../src/core/visible.ts";
import { folder } from "../support/folder.ts";

const parse = (argv) => parseArguments(argv, AGENT.flags);
const bypass = { permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true };

test.each([
  [[], {}],
  [["--no-auto-update"], {}],
  [["-w", "/a", "--add-dir", "/b", "--add-dir=/c"], { cwd: "/a", additionalDirectories: ["/b", "/c"] }],
  [["-m", "local", "-c", "prod", "--effort", "max"], { model: "local", connection: "prod", effort: "max" }],
  [["--allowed-tools", "Read", "--allowed-tools", "Bash(a b:*)"], { allowedTools: ["Read", "Bash(a b:*)"] }],
  [["--disallowed-tools", "bash", "Wrte", "mcp__a__*"], { disallowedTools: ["bash", "Wrte", "mcp__a__*"] }],
  [["--ask-tools", "Edit", "Read,Bash(x)"], { askTools: ["Edit", "Read,Bash(x)"] }],
  [["--tools", "Read, Grep", "Glob"], { tools: ["Read", "Grep", "Glob"] }],
  [["--tools", "", "--setting-sources", ""], { tools: [], settingSources: [] }],
  [["--setting-sources", "user,local", "--settings", "a"], { settingSources: ["user", "local"], settings: ["a"] }],
  [["--plan"], { permissionMode: "plan" }],
  [["--auto-accept-plans"], { permissionMode: "autoAcceptPlans" }],
  [["--bypass"], bypass],
  [["--dangerously-allow-all-tool-calls"], bypass],
  [["--permission-mode", "bypassPermissions"], { permissionMode: "bypassPermissions" }],
  [["--allow-dangerously-skip-permissions"], { allowDangerouslySkipPermissions: true }],
  [["--sandbox"], { sandbox: true }],
  [["--no-sandbox", "--no-allow-reads"], { sandbox: false, allowReads: false }],
  [["--sandbox-auto-allow"], { sandbox: { autoAllow: true } }],
  [["--permission-prompt-tool", "stdio"], {}],
  [["--permission-prompt-tool", "mcp__a__b"], { permissionPromptToolName: "mcp__a__b" }],
  [["--max-turns", "3", "--approval-timeout-ms", "50"], { maxTurns: 3, approvalTimeoutMs: 50 }],
  [
    ["--system-prompt", "- be brief", "--append-system-prompt=-x"],
    { systemPrompt: "- be brief", appendSystemPrompt: "-x" },
  ],
  [["--json-schema", '{"type":"object"}'], { outputFormat: { type: "json_schema", schema: { type: "object" } } }],
  [["--mcp-config", '{"mcpServers":{"a":{}}}', "--mcp-config", '{"b":{}}'], { mcpServers: { a: {}, b: {} } }],
  [["--no-mcp", "--only-explicit-mcp-servers"], { noMcp: true, onlyExplicitMcpServers: true }],
  [["-r", "last"], { continue: true }],
  [["-r", "a", "--fork-session", "--resume-session-at", "u"], { resume: "a", forkSession: true, resumeSessionAt: "u" }],
  [["--session-id", "a", "--private"], { sessionId: "a", persistSession: false }],
  [["--store", "/s", "--tenant", "t"], { store: "/s", tenant: "t" }],
])("%j gives exactly its options", (argv, options) => {
  expect(sessionOptionsOf(parse(argv))).toStrictEqual(options);
});

test("JSON may come from a file, as an editor on Windows saves it", () => {
  const file = join(folder({ "a.json": '\uFEFF{\r\n"a": {"prompt": "p"}\r\n}' }), "a.json");
  expect(sessionOptionsOf(parse(["--agents", file]))).toEqual({ agents: { a: { prompt: "p" } } });
});

test.each(["Read the docs", "Hello, world", "fix", "- item one", "--force is broken"])(
  "the task %j is not taken for a rule or a flag",
  (task) => {
    const args = parse(["-p", "--allowed-tools", "Read", "Grep", task]);
    expect([args.words, args.all("allowed-tools")]).toEqual([[task], ["Read", "Grep"]]);
  },
);

test.each([
  [["--disalowed-tools", "Bash"], 'Did you mean "--disallowed-tools"'],
  [["--allowedTools", "Bash"], 'Did you mean "--allowed-tools"'],
  [["-model", "x"], 'Did you mean "--model"'],
  [["--constructor"], "Unknown flag"],
  [["--model"], "needs a value"],
  [["--model", "--plan"], "needs a value"],
  [["--bypass=false"], "takes no value"],
  [["--max-turns", "1e3"], "whole number"],
  [["--max-turns", "0"], "whole number"],
  [["--permission-mode", "paln"], 'Did you mean "plan"'],
  [["--plan", "--bypass"], "one mode"],
  [["--sandbox", "--no-sandbox"], "contradicts"],
  [["--agents", "[]"], "JSON object"],
  [["--mcp-config", "missing.json"], "missing.json"],
  [["--plugin-dir", "a"], "--plugin-dir is not supported"],
])("%j is refused", (argv, message) => {
  expect(() => sessionOptionsOf(parse(argv))).toThrow(message);
});

test.each([
  ["rm -rf /\r\x1b[2Kls", "rm -rf /\\r\\x1b[2Kls"],
  ["a\u202eb\u2066c\u200bd\u00ad", "a\\u{202e}b\\u{2066}c\\u{200b}d\\xad"],
  ["\x9b31m\x07\x00\x7f", "\\x9b31m\\x07\\x00\\x7f"],
  ["\u{e0041}\u3164\u2028\ud800", "\\u{e0041}\\u{3164}\\u{2028}\\u{d800}"],
  ["a\u200db\ufe0f", "a\\u{200d}b\\u{fe0f}"],
  ["é 日本 שלום\t👩‍💻 ⚠️\n", "é 日本 שלום\t👩‍💻 ⚠️\n"],
])("hidden characters are spelled out, case %#", (text, shown) => {
  expect(visible(text)).toBe(shown);
});

test.each([
  ["--store x --json approvals list", "approvals --store x --json list"],
  ["-w dir check ls", "check -w dir ls"],
  ["--tenant audit go", "--tenant audit go"],
  ["-p start", "-p start"],
  ["-- check", "-- check"],
  ["run check", "run check"],
])("assent %s is read as assent %s", (given, read) => {
  expect(commandFirst(given.split(" "), COMMANDS).join(" ")).toBe(read);
});

test("visibleLine keeps to one line", () => {
  expect(visibleLine("a\nb\tc\r")).toBe("a\\nb\\tc\\r");
});
