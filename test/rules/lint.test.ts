import { expect, test } from "vitest";
import { sampleProject } from "./support.ts";

const { policy } = sampleProject();
const findings = async (allowedTools, more = {}) => (await policy({ allowedTools, ...more })).lint();

test.each([
  ["Bash", "too-wide", "@read-only"],
  ["Bash(python3:*)", "too-wide", "script"],
  ["Bash(node -e:*)", "too-wide", "script"],
  ["Bash(uv run *)", "too-wide", "command"],
  ["Bash(ls*)", "too-wide", "Bash(ls:*)"],
  ["Bash(* --help)", "too-wide", "program"],
  ["Read(~/**)", "too-wide", "folders"],
  ["WebFetch(domain:*.com)", "too-wide", "hosts"],
  ["WebFetch(domain:*example.com)", "too-wide", "*.host"],
  ["Read(/etc/hosts)", "misanchored", "Read(//etc/hosts)"],
  ["Edit($WORKSPACE/src/**)", "misanchored", "Edit(./src/**)"],
  ["Bash(git:* main)", "dead", "Bash(git * main)"],
  ["Bash(npm.*)", "dead", "Bash(npm:*)"],
  ["Bash(./scripts/:*)", "dead", "Bash(./scripts/*)"],
  ["Bash(make > log.txt)", "dead", "Edit(log.txt)"],
  ["Edit(src:*)", "dead", "Edit(src/**)"],
  ["Read($PWD/docs/**)", "dead", "Read(./docs/**)"],
  ["WebSearch", "dead", "Remove"],
  ["Wrte", "dead", "Write"],
])("the allow %s is %s", async (rule, kind, intent) => {
  expect(await findings([rule])).toMatchObject([
    { kind, list: "allow", source: "allowedTools", intent: expect.stringContaining(intent) },
  ]);
});

test.each([
  ["Bash(git push)", "Bash(git push:*)"],
  ["Bash(rm -rf)", "Bash(rm -rf:*)"],
  ["Read(./.env)", "Read(.env)"],
])("the deny %s reaches less than it seems to", async (rule, meant) => {
  expect(await findings([], { disallowedTools: [rule] })).toMatchObject([
    { kind: "misanchored", rule, intent: expect.stringContaining(meant) },
  ]);
});

test.each([
  ["Bash(git push origin:*)", "disallowedTools", "Bash(git push:*)"],
  ["Bash(rm -fr build)", "askTools", "Bash(rm -rf:*)"],
  ["Edit(secrets/*.txt)", "disallowedTools", "Read(secrets/**)"],
  ["WebFetch(domain:a.example.com)", "disallowedTools", "WebFetch(domain:*.example.com)"],
  ["mcp__notes__list", "askTools", "mcp__notes"],
  ["Task(explore)", "disallowedTools", "Task"],
  ["Bash(npm run build)", "allowedTools", "Bash(npm run:*)"],
  ["Edit(src/lib/**)", "allowedTools", "Edit(src/**)"],
])("%s is shadowed by %s %s", async (rule, list, wider) => {
  const found = list === "allowedTools" ? await findings([rule, wider]) : await findings([rule], { [list]: [wider] });
  expect(found).toMatchObject([{ kind: "shadowed", rule, message: expect.stringContaining(wider) }]);
});

test("sound rules have no findings", async () => {
  const allow =
    "Read, Bash(@read-only), Bash(git:*), Bash(npm test:*), Bash(npx tsc:*), Edit(src/**), Edit(*.md), Edit(/docs), Read(//opt/docs/**), WebFetch(domain:*.example.com), mcp__notes";
  const disallowedTools = [
    "Bash(git push --force:*), Bash(rm -rf /), Read(.env), Edit(src/generated/**), mcp__notes__delete",
  ];
  expect(await findings([allow], { disallowedTools, askTools: ["Bash(git push:*)"] })).toEqual([]);
});
