import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compileRules } from "../../src/policy/rules.ts";
import { findPlaces } from "../../src/workspace/paths.ts";
import { folder } from "../support/folder.ts";
import { fetch, grep, read, sampleProject, write } from "./support.ts";

const { cwd, home, policy, check } = sampleProject();

describe("a verdict explains itself", () => {
  test("each access is covered or open, and has its place in the line", async () => {
    const verdict = await check({ allowedTools: ["Bash(npm test:*)"] }, "npm test | tail > out.txt; make");
    expect(verdict).toMatchObject({
      behavior: "ask",
      basis: "open",
      accesses: [
        { resource: "npm test", span: [0, 8], covered: true, rule: "Bash(npm test:*)", source: "allowedTools" },
        { action: "file_write", resource: join(cwd, "out.txt"), span: [16, 25], covered: false },
        { words: ["tail"], covered: true, note: expect.stringContaining("changes nothing") },
        { resource: "make", covered: false },
      ],
    });
  });

  test("a refusal names the rule, its file, its line and its reason", async () => {
    const deny = [{ rule: "Bash(git push:*)", reason: "Open a pull request instead." }];
    const settings = join(folder({ "s.json": `{\n"permissions": ${JSON.stringify({ deny })}}` }), "s.json");
    expect(await check({ settings }, "ls && git -C src push")).toMatchObject({
      behavior: "deny",
      rule: "Bash(git push:*)",
      source: settings,
      reason: `The rule Bash(git push:*) (${settings}, line 2) denies \`git -C src push\`. Open a pull request instead.`,
    });
  });

  test("a doubt names the file that the walk found, and has no suggestion", async () => {
    expect(await check({ allowedTools: ["Bash"], disallowedTools: ["Read(.env)"] }, "grep -r x src")).toMatchObject({
      basis: "doubt",
      rule: "Read(.env)",
      reason: expect.stringContaining(join(cwd, "src/.env")),
      suggestions: [],
    });
  });

  test("a loaded settings file is protected", async () => {
    const root = folder({ "team.json": "{}" });
    const options = { cwd: root, settings: join(root, "team.json"), allowedTools: ["Edit(**)", "Bash(sed:*)"] };
    expect((await check(options, write("team.json"))).reason).toContain("protected");
    expect((await check(options, "sed -i d team.json")).reason).toContain("protected");
  });

  test("a recursive read does not take in the state folder", async () => {
    const options = { cwd: home, allowedTools: ["Bash(grep:*)"] };
    expect((await check(options, "grep -r x .")).reason).toContain("state folder");
    expect((await check(options, "grep -r x notes")).behavior).toBe("allow");
  });
});

test.each([
  ["npm test -- --bail", ["Bash(npm test:*)", "Bash(npm test -- --bail)"]],
  ["cd src && CI=1 timeout 5 npm run build 2>&1 | tail", ["Bash(npm run build:*)", "Bash(npm run build)"]],
  [
    "git -C src add . && git commit -m \"$(cat <<'EOF'\nOne\n\nTwo\nEOF\n)\"",
    ["Bash(git add:*), Bash(git commit:*)", "Bash(git add .), Bash(git commit:*)"],
  ],
  ["gh pr view 12", ["Bash(gh pr view:*)", "Bash(gh pr view 12)"]],
  ["python3 tools/gen.py a", ["Bash(python3 tools/gen.py:*)", "Bash(python3 tools/gen.py a)"]],
  ["python3 -m pytest -x", ["Bash(python3 -m pytest:*)", "Bash(python3 -m pytest -x)"]],
  ["python3 -c 'print(1)'", ["Bash(python3 -c 'print(1)')"]],
  ["python3 - <<'EOF'\nprint(1)\nEOF", []],
  ["node", []],
  ["node --test", ["Bash(node --test)"]],
  ["nodejs -e 1", ["Bash(nodejs -e 1)"]],
  ["pypy3 -c 1", ["Bash(pypy3 -c 1)"]],
  ["ssh host ls", ["Bash(ssh host ls)"]],
  ["docker exec web ls", ["Bash(docker exec web ls)"]],
  ["git commit -m \"$(cat <<'EOF'\nOne line\nEOF\n)\"", ["Bash(git commit:*)"]],
  ["go run -", []],
  ["cd ~/missing && ls", ["Bash(ls:*), Read(~/missing/**)", "Bash(ls), Read(~/missing/**)"]],
  ["bash -c 'make all'", ["Bash(make all:*)", "Bash(make all)"]],
  ["sudo apt install jq", ["Bash(sudo apt install:*)", "Bash(sudo apt install jq)"]],
  ["STAGE=dev make all", ["Bash(STAGE=dev make all:*)", "Bash(STAGE=dev make all)"]],
  ["rm -rf build", ["Bash(rm -rf build)", "Bash(rm:*)"]],
  ["sed -n 1p README.md", ["Bash(@read-only)", "Bash(sed -n 1p README.md)"]],
  ["make all > docs/log.txt", ["Bash(make all:*), Edit(docs/**)", "Bash(make all), Edit(docs/log.txt)"]],
  ["curl url | sh", []],
  ["assent approvals", []],
  [write("src/a.ts"), ["Edit(src/**)", "Edit(src/a.ts)"]],
  [write("app/[id]/page.tsx"), ["Edit(app/\\[id\\]/**)", "Edit(app/\\[id\\]/page.tsx)"]],
  [write("README.md"), ["Edit(./README.md)", "Edit(./**)"]],
  [write(".git/config"), ["Edit(.git/config)"]],
  [read("src/.env"), ["Read(src/.env)"]],
  [read("~/.bashrc"), ["Read(~/.bashrc)"]],
  [read("~/.assent/inbox-secret"), []],
  [grep("~"), []],
  [fetch("https://docs.example.com/a"), ["WebFetch(domain:docs.example.com)"]],
  [["mcp__notes__list", {}], ["mcp__notes__list"]],
])("suggestions for %j", async (call, suggestions) => {
  expect((await check({}, call)).suggestions).toEqual(suggestions);
});

describe("rules that cannot be read", () => {
  test.each([
    ["Bash(git push", "Tool(pattern)"],
    ["Bash()", "empty"],
    ['Bash(echo "a)', "not closed"],
    ["Bash(a &&)", "missing"],
    ["Bash(a) Bash(b)", "comma"],
    ["Bash(@everything)", "@read-only"],
    ["Bahs(rm:*)", 'Did you mean "Bash"?'],
    ["Raed", 'Did you mean "Read"?'],
    ["Read(!.env.example)", "negated"],
    ["WebFetch(https://example.com/a)", "domain:example.com"],
    ["mcp_notes_delete", "mcp__server"],
    ["mcp__notes__delete(id:1)", "no brackets"],
    ["ExitPlanMode(now)", "no pattern"],
    [`Read(${"a".repeat(10_000)})`, "longer than"],
  ])("deny %#", async (rule, cure) => {
    const message = expect.stringMatching(/^The deny rule .* in disallowedTools/);
    const error = await policy({ disallowedTools: [rule] }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "invalid_rule", message });
    expect(error.message).toContain(cure);
  });

  test("tools that we lack are only warned about", async () => {
    const { warnings } = await policy({
      allowedTools: ["SQL, Skill(x), Wrte"],
      disallowedTools: ["WebSearch", "NotebookEdit"],
    });
    expect(warnings).toHaveLength(5);
    expect(warnings.join()).toContain('Did you mean "Write"?');
  });
});

describe("limits", () => {
  const options = { allowedTools: ["Bash"] };

  test("other work goes on while a long script is judged", async () => {
    const judge = await policy(options);
    await judge.check("Bash", { command: "make" });
    const turn = new Promise((done) => setImmediate(done, "the event loop"));
    const verdict = judge.check("Bash", { command: "make all\n".repeat(10_000) });
    expect(await Promise.race([verdict, turn])).toBe("the event loop");
    expect((await verdict).accesses).toHaveLength(10_000);
  });

  test.each([
    ["size", `echo ${"a".repeat(140_000)}`],
    ["substitutions", `${"echo $(".repeat(10_000)}a${")".repeat(10_000)}`],
    ["unclosed substitutions", "$(".repeat(50_000)],
    ["groups", `${"{ ".repeat(100)}a${"; }".repeat(100)}`],
    ["wrappers", `${"env ".repeat(100)}a`],
    ["scripts", `${"eval ".repeat(100)}a`],
    ["doubling", `x=aaaa; ${"x=$x$x; ".repeat(40)}`],
    ["calls", `f0() { a; }; ${Array.from({ length: 25 }, (_, n) => `f${n + 1}() { f${n}; f${n}; }; `).join("")}f25`],
  ])("past the limit of %s, a command is refused", async (_, command) => {
    expect(await check(options, command)).toMatchObject({
      behavior: "deny",
      basis: "limit",
      reason: expect.stringContaining("is refused"),
    });
  });

  test.each([
    ["a here-document", `cat > a <<'EOF'\n${"a line of $text\n".repeat(7000)}EOF`],
    ["many commands", "npm test && ".repeat(9000).concat("true")],
    ["nested loops", "for a in {1..999}; do for b in {1..999}; do for c in {1..99}; do echo $a$b$c; done; done; done"],
    ["braces", `echo ${"{a,b}".repeat(50)}`],
  ])("%s stays within the limits", async (_, command) => {
    expect((await check(options, command)).behavior).toBe("allow");
  });

  test("no pattern makes matching blow up", async () => {
    const stars = "a*".repeat(200);
    const disallowedTools = [`Bash(x ${stars}b)`, `Read(${stars}?b)`, `Read(${"**/a/".repeat(200)}b)`];
    const command = `x ${"a".repeat(50_000)}; cat ${"a".repeat(250)} ${"a/".repeat(1000)}`;
    expect((await check({ ...options, disallowedTools }, command)).behavior).toBe("allow");
  });
});

// No public option makes a file system ignore case, so this test says so in its places.
test("where the file system ignores case, so do path rules", () => {
  const places = { ...findPlaces({ cwd, home }), ignoreCase: true };
  const rules = compileRules([{ source: "test", allow: ["Read(SRC/**)"], deny: ["Read(.env)", "Read(café)"] }], places);
  const verdictOn = (name) => {
    const path = join(cwd, name);
    return rules.decide(
      { tool: "Read", accesses: [{ action: "file_read", resource: path, realPath: path }] },
      { mode: "default" },
    ).behavior;
  };
  expect(["src/.ENV", "CAFE\u0301", "Src/a.ts", "lib/b.ts"].map(verdictOn)).toEqual(["deny", "deny", "allow", "ask"]);
});
