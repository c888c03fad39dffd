import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createPolicy } from "assent-sdk";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { drivenSession } from "../support/driven-session.ts";
import { folder, writeFiles } from "../support/folder.ts";

const has = (text) => expect.stringContaining(text);
const rules = (permissions) => JSON.stringify({ permissions }, null, 2);
const load = (content) => createPolicy({ cwd: folder({ "s.json": content }), settings: "s.json" });

async function verdicts(policy, ...commands) {
  const checks = await Promise.all(commands.map((command) => policy.check("Bash", { command })));
  return checks.map(({ behavior }) => behavior).join(" ");
}

describe("files as people write them", () => {
  const plain = rules({ allow: ["Bash(make:*)"], deny: ["Bash(make deploy)"] });

  test.each([
    ["plain", plain],
    ["a BOM", `\ufeff${plain}`],
    ["CRLF", plain.replaceAll("\n", "\r\n")],
    ["CR, with a comment", `// ours\n${plain}`.replaceAll("\n", "\r")],
    ["comments", `/* ours */ ${plain.replaceAll(",", ", // why")}`],
    ["trailing commas", plain.replaceAll('"\n', '",\n')],
    [
      "keys used as comments",
      plain.replace('"allow"', '"_deny": ["Bash"], "//": "a", "//": "b", "ask": null, "allow"'),
    ],
    ["unknown keys", plain.replace("{", '{"theme": "dark", "tools": {"a": 1}, "sessions": {"keep": 3},')],
    [
      "rules as objects",
      rules({ allow: [{ rule: "Bash(make:*)" }], deny: [{ rule: "Bash(make deploy)", by: "Ann" }] }),
    ],
  ])("%s", async (_, content) => {
    const policy = await load(content);
    expect([await verdicts(policy, "make", "make deploy"), policy.warnings]).toEqual(["allow deny", []]);
  });

  test.each(["", "\n", "// nothing yet", "{}"])("%j holds no rules", async (content) => {
    expect(await verdicts(await load(content), "make")).toBe("ask");
  });

  test("a file written for Claude Code", async () => {
    const policy = await load(readFileSync(new URL("claude-settings.json", import.meta.url)));
    expect(await verdicts(policy, "npm run test:unit", "npm run test:live", "git push", "cat café/a")).toBe(
      "allow ask deny deny",
    );
    const warnings = policy.warnings.join("\n");
    for (const part of ["defaultMode", "additionalDirectories", "TeammateIdle", "PreToolUse"]) {
      expect(warnings).toContain(part);
    }
    expect(warnings).not.toMatch(/McpServers|sandbox/);
  });

  test.each([
    { type: "prompt", prompt: "Is it safe?" },
    { type: "command", command: "exit 2", if: "Bash(rm *)" },
  ])("the guard %j, which cannot run, is not just dropped", async (hook) => {
    const cwd = folder({ "s.json": JSON.stringify({ hooks: { PreToolUse: [{ matcher: "Bash", hooks: [hook] }] } }) });
    const { use } = await drivenSession({ cwd, settings: "s.json", allowedTools: ["Bash"] });
    expect(await use("Bash", { command: "true" })).toMatchObject({ is_error: true, content: has("cannot run here") });
  });

  test("a rule's reason reaches the model", async () => {
    const cwd = folder({ ".assent/settings.json": rules({ deny: [{ rule: "Bash(npm:*)", reason: "We use pnpm." }] }) });
    const { use } = await drivenSession({ cwd });
    expect(await use("Bash", { command: "npm ci" })).toMatchObject({ is_error: true, content: has("We use pnpm.") });
  });

  test("an edit of the same size counts at once", async () => {
    const cwd = folder();
    for (const denied of ["aa", "bb", "aa"]) {
      writeFileSync(join(cwd, "s.json"), rules({ deny: [`Bash(${denied})`] }));
      expect(await verdicts(await createPolicy({ cwd, settings: "s.json" }), denied)).toBe("deny");
    }
  });
});

describe("what could lose a deny stops the start", () => {
  test.each([
    ["a missing comma", '{"permissions": {\n"deny": ["Bash"\n"Write"]}}', 3, "comma expected"],
    ["a cut-off file", '{"permissions": {\n"deny": ["Bash"]', 2, "close brace expected"],
    ["curly quotes", "{\n“permissions”: {}}", 2, "straight double quotes"],
    ["a Windows path", '{"permissions": {"deny": [\n"Read(C:\\Data)"]}}', 2, "backslash twice"],
    ["a Windows path that is valid JSON", '{"permissions": {"deny": [\n"Read(.\\build\\new)"]}}', 2, "Use / in paths"],
    ["two objects", '{}\n{"permissions": {"deny": ["Bash"]}}', 2, "not valid JSON"],
    ["a list", '\n["Bash"]', 2, "one object"],
    ["permissions as a list", '{"permissions":\n["Bash"]}', 2, "must be an object"],
    ["deny as a string", '{"permissions": {\n"deny": "Bash"}}', 2, "must be a list"],
    ["a number in ask", '{"permissions": {"ask": [\r\n\r\n7]}}', 3, "ask rule cannot be read"],
    ["an object with no rule", '{"permissions": {"deny": [\n{"tool": "Bash"}]}}', 2, "deny rule cannot be read"],
    ["an unclosed rule", '{"permissions": {"deny": [\n"Bash(rm"]}}', 2, "Bash(rm"],
    ["deny twice", '{"permissions": {"deny": ["Bash"],\n"deny": []}}', 2, "already given on line 1"],
    ["permissions twice", '{"permissions": {"deny": ["Bash"]},\n"permissions": {}}', 2, "Merge the two"],
    ...["Deny", "denied", "dney", "deny ", "denyList", "disallowedTools", "block", "never"].map((key) => [
      `"${key}"`,
      `{"permissions": {\n"${key}": ["Bash"]}}`,
      2,
      'Did you mean "deny"?',
    ]),
    ['"Ask"', '{"permissions": {\n"Ask": ["Bash"]}}', 2, 'Did you mean "ask"?'],
    ...["permisions", "Permissions", "permission", "perms"].map((key) => [
      `"${key}"`,
      `{\n"${key}": {"deny": ["Bash"]}}`,
      2,
      '"permissions"',
    ]),
    ["deny at the top", '{\n"deny": ["Bash"]}', 2, 'Put its rules in "permissions"'],
    ["deny at the top, as a string", '{\n"deny": "Bash"}', 2, 'Put its rules in "permissions"'],
    ["disallowedTools at the top", '{\n"disallowedTools": ["Bash"]}', 2, 'Put its rules in "permissions"'],
    ["permissions inside permissions", '{"permissions": {\n"permissions": {"deny": ["Bash"]}}}', 2, "would not count"],
    ['"Hooks"', '{\n"Hooks": {"PreToolUse": []}}', 2, 'Did you mean "hooks"?'],
    ['"preToolUse"', '{"hooks": {\n"preToolUse": []}}', 2, 'Did you mean "PreToolUse"?'],
    ["a guard with no list", '{"hooks": {"PreToolUse": [\n{"command": "exit 2"}]}}', 2, "holds a list like"],
    [
      "a guard's bad matcher",
      '{"hooks": {"PreToolUse": [{"hooks": [],\n"matcher": "Bash("}]}}',
      2,
      "regular expression",
    ],
    ["a guard's misspelt matcher", '{"hooks": {"PreToolUse": [{"hooks": [],\n"matchers": "Read"}]}}', 2, '"matcher"'],
  ])("%s", async (_, content, line, cause) => {
    const error = await load(content).catch((error) => error);
    expect(error.message).toMatch(new RegExp(`s\\.json(:|, line | line )${line}\\b`));
    expect(error).toMatchObject({ code: expect.stringMatching(/^invalid_(settings|rule)$/), message: has(cause) });
  });

  test.each([
    ["UTF-16", Buffer.from(`\ufeff${rules({ deny: ["Bash"] })}`, "utf16le"), "encoding UTF-8"],
    ["Windows-1252", Buffer.from(rules({ deny: ["Read(café)"] }), "latin1"), "encoding UTF-8"],
    ["over 1 MB", " ".repeat(2 ** 20 + 1), "larger than 1 MB"],
    ["deep nesting", "[".repeat(500_000), "nested too deeply"],
  ])("%s", async (_, content, cause) => {
    await expect(load(content)).rejects.toMatchObject({ code: "invalid_settings", message: has(cause) });
  });

  test.each([
    ["a folder", (path) => mkdirSync(path)],
    ["a FIFO", (path) => execFileSync("mkfifo", [path])],
    ["a dangling link", (path) => symlinkSync("gone.json", path)],
  ])("%s in place of the project's file", async (_, make) => {
    const cwd = folder({ ".assent/other": "" });
    make(join(cwd, ".assent/settings.json"));
    await expect(createPolicy({ cwd })).rejects.toMatchObject({
      code: "invalid_settings",
      message: has("cannot be read"),
    });
  });

  test("a named file that is missing", async () => {
    await expect(createPolicy({ cwd: folder(), settings: "gone.json" })).rejects.toThrow("no such file");
  });

  test("no slip of the hand outside the rule loses it in silence", async () => {
    const cwd = folder();
    const text = '{"permissions": {"allow": ["Bash"], "deny": ["RULE"]}, "hooks": {}}';
    const slip = fc.tuple(fc.nat(text.length), fc.nat(2), fc.constantFrom("", ...'{}[]",:/*\\ \nxD0_'));
    const property = fc.property(slip, async ([at, removed, typed]) => {
      const slipped = text.slice(0, at) + typed + text.slice(at + removed);
      // A key that starts with an underscore is switched off on purpose.
      fc.pre(slipped.includes('"RULE"') && !slipped.includes('"_'));
      writeFileSync(join(cwd, "s.json"), slipped.replace("RULE", "Bash(make)"));
      const policy = await createPolicy({ cwd, settings: "s.json" }).catch((error) => error);
      if (policy instanceof Error) expect(policy.code).toMatch(/^invalid_(settings|rule)$/);
      else expect(await verdicts(policy, "make")).toBe("deny");
    });
    await fc.assert(property, { seed: 7, numRuns: 500 });
  });
});

test.each([
  ["a number", '{"permissions": {"allow": [\n7, "Bash(make)"]}}', "allow"],
  ["an unclosed rule", '{"permissions": {"allow": [\n"Bash(ls", "Bash(make)"]}}', "allow"],
  ["a string for the list", '{"permissions": {"allow":\n"Bash(make)"}}', "ask"],
  ["the first of two lists", '{"permissions": {\n"allow": ["Bash(make)"],\n"allow": []}}', "ask"],
  ['"Allow"', '{"permissions": {\n"Allow": ["Bash(make)"]}}', "ask"],
  ["allowedTools at the top", '{\n"allowedTools": ["Bash(make)"]}', "ask"],
])("a bad allow is skipped with a warning: %s", async (_, content, verdict) => {
  const policy = await load(content);
  expect(await verdicts(policy, "make")).toBe(verdict);
  expect(policy.warnings).toEqual([expect.stringMatching(/s\.json(:|, line | line )2\b/)]);
});

describe("sources", () => {
  const own = (name) => rules({ allow: [`Bash(${name}-yes)`], deny: [`Bash(${name}-no)`] });
  const commands = ["user", "project", "local"].flatMap((name) => [`${name}-yes`, `${name}-no`]);

  test.each([
    [undefined, "allow deny ask deny ask deny"],
    [[], "ask ask ask ask ask ask"],
    [["user"], "allow deny ask ask ask ask"],
    [["project"], "ask ask allow deny ask ask"],
    [["user", "project", "local"], "allow deny allow deny allow deny"],
  ])("settingSources %j", async (settingSources, expected) => {
    writeFiles(process.env.ASSENT_HOME, { "settings.json": own("user") });
    const cwd = folder({ ".assent/settings.json": own("project"), ".assent/settings.local.json": own("local") });
    expect(await verdicts(await createPolicy({ cwd, settingSources }), ...commands)).toBe(expected);
  });

  test("an untrusted project runs no hook and no server, and says so", async () => {
    const touch = { command: "touch", args: ["ran"] };
    const hooks = { SessionStart: [{ hooks: [{ command: "touch ran" }] }], PreToolUse: "broken" };
    const cwd = folder({
      ".assent/settings.json": JSON.stringify({ hooks, mcpServers: { a: touch } }),
      ".assent/mcp.json": JSON.stringify({ mcpServers: { b: touch } }),
    });
    const { session, use, warnings } = await drivenSession({ cwd });
    expect((await use("Glob", { pattern: "ran" })).content).not.toMatch(/ran$/m);
    expect(await session.mcpServerStatus()).toEqual([]);
    expect(warnings.join()).toContain('name "project" in settingSources');
  });

  test("in the home folder, the user's file is read once, as the user's", async () => {
    const cwd = folder({ ".assent/settings.json": own("user") });
    const policy = await createPolicy({ cwd, env: { ASSENT_HOME: join(cwd, ".assent") } });
    expect([policy.settingsFiles.length, policy.warnings, await verdicts(policy, "user-yes")]).toEqual([
      1,
      [],
      "allow",
    ]);
  });

  test("a named file is trusted whatever the sources, and protected from a bare allow", async () => {
    const cwd = folder({ "team.json": rules({ allow: ["Write"] }) });
    const policy = await createPolicy({ cwd, settings: ["team.json"], settingSources: [] });
    const write = async (file_path) => (await policy.check("Write", { file_path, content: "" })).behavior;
    expect([await write("a.txt"), await write("team.json")]).toEqual(["allow", "ask"]);
  });
});
