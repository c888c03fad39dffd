// The policy is held against a reference model, in which each rule simply lists the parts of calls that it reaches.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { commandLine } from "./command-lines.ts";
import { BYPASS, fetch, generated, read, sampleProject, write } from "./support.ts";

const { policy, check } = sampleProject();
const LONG = { timeout: 3_600_000 };

const SHELL = ["npm test", "npm publish", "git status", "git push"];
const CALLS = {
  "read a": read("src/a.ts"),
  "read guide": read("docs/guide.md"),
  "write a": write("src/a.ts"),
  "write guide": write("docs/guide.md"),
  fetch: fetch("https://example.com"),
  list: ["mcp__notes__list", {}],
  delete: ["mcp__notes__delete", {}],
};
const READS = ["git status", "read a", "read guide", "fetch"];

/** Each rule with what it covers, and with what else it reaches as a deny or an ask. */
const RULES = {
  Bash: [SHELL],
  "Bash(npm:*)": [["npm test", "npm publish"]],
  "Bash(npm test)": [["npm test"]],
  "Bash(git *)": [["git status", "git push"]],
  "Bash(git push:*)": [["git push"]],
  "Bash(@read-only)": [["git status"]],
  Read: [["read a", "read guide"]],
  Write: [["write a", "write guide"]],
  "Read(src/**)": [["read a"], ["write a"]],
  "Read(*.md)": [["read guide"], ["write guide"]],
  "Edit(docs/)": [["write guide"]],
  "Write(**)": [["write a", "write guide"]],
  "WebFetch(domain:example.com)": [["fetch"]],
  "WebFetch(domain:*.example.com)": [[]],
  mcp__notes: [["list", "delete"]],
  mcp__notes__delete: [["delete"]],
};

function reference({ allowedTools, askTools, disallowedTools, permissionMode }, parts) {
  const reached = (rules) => rules.some((rule) => RULES[rule].flat().some((part) => parts.includes(part)));
  if (reached(disallowedTools)) return "deny";
  if (permissionMode === "plan" && !parts.every((part) => READS.includes(part))) return "deny";
  if (reached(askTools)) return "ask";
  if (permissionMode === "bypassPermissions") return "allow";
  return parts.every((part) => allowedTools.some((rule) => RULES[rule][0].includes(part))) ? "allow" : "ask";
}

const mode = fc.constantFrom({}, { permissionMode: "plan" }, { permissionMode: "autoAcceptPlans" }, BYPASS);
function optionsFrom(rules) {
  const some = (maxLength) => fc.shuffledSubarray(rules, { maxLength });
  return fc
    .tuple(fc.record({ allowedTools: some(6), askTools: some(1), disallowedTools: some(2) }), mode)
    .map(([lists, more]) => ({ ...lists, ...more }));
}

test("verdicts are those of the reference model", LONG, async () => {
  const parts = fc.oneof(
    fc.array(fc.constantFrom(...SHELL), { minLength: 1, maxLength: 3 }),
    fc.constantFrom(...Object.keys(CALLS)).map((name) => [name]),
  );
  const joiner = fc.constantFrom(" && ", "; ", " | ", "\n");
  await fc.assert(
    fc.property(optionsFrom(Object.keys(RULES)), parts, joiner, async (options, given, between) => {
      expect((await check(options, CALLS[given[0]] ?? given.join(between))).behavior).toBe(reference(options, given));
    }),
    generated(400),
  );
});

const SHELL_RULES = [
  "Bash",
  "Bash(ok:*)",
  "Bash(ok go:*)",
  "Bash(ok * a)",
  "Bash(bad)",
  "Bash(cat:*)",
  "Bash(@read-only)",
  "Bash(echo * | bash)",
  "Read(note)",
  "Read(**)",
  "Edit(free)",
  "Edit(*)",
];
const STRICTNESS = ["allow", "ask", "deny"];
const strictness = async (options, command) => STRICTNESS.indexOf((await check(options, command)).behavior);

test("order is irrelevant, a further deny or ask never allows more, and a further allow never less", LONG, async () => {
  await fc.assert(
    fc.property(optionsFrom(SHELL_RULES), fc.constantFrom(...SHELL_RULES), commandLine, async (options, rule, line) => {
      const before = await strictness(options, line);
      const withMore = (list) => strictness({ ...options, [list]: [...options[list], rule] }, line);
      const reversed = {
        allowedTools: options.allowedTools.toReversed(),
        disallowedTools: options.disallowedTools.toReversed(),
      };
      expect(await strictness({ ...options, ...reversed }, line)).toBe(before);
      expect(await withMore("disallowedTools")).toBeGreaterThanOrEqual(before);
      expect(await withMore("askTools")).toBeGreaterThanOrEqual(before);
      expect(await withMore("allowedTools")).toBeLessThanOrEqual(before);
    }),
    generated(200),
  );
});

test("every suggestion makes its call allowed", LONG, async () => {
  await fc.assert(
    fc.property(commandLine, async (line) => {
      for (const rule of (await check({}, line)).suggestions) {
        expect((await check({ allowedTools: [rule] }, line)).behavior, rule).toBe("allow");
      }
    }),
    generated(200),
  );
});

const scraps = (...pieces) =>
  fc
    .array(fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary", maxLength: 2 })), { maxLength: 14 })
    .map((list) => list.join(""));
const MARKS = [..."()[]{}*?!,:;'\"\\/|&<>$`~#@.=- \n"];

test("any text is judged as a command, the same way twice, and as plain JSON", LONG, async () => {
  const guarded = await policy({
    allowedTools: ["Bash(@read-only)"],
    disallowedTools: ["Bash(git push:*)", "Read(.env)"],
  });
  const words = [
    "git ",
    "cat ",
    "sed ",
    "awk ",
    "cd ",
    "cp ",
    "xargs ",
    "sh -c ",
    "for ",
    "do ",
    "done",
    "$(",
    "$((",
    "<<",
    "[[ ",
    "x=",
    "-e ",
    "lib",
  ];
  // No slash, so that no folder beyond the sample project is walked.
  const text = scraps(...MARKS, ...words, ...words).map((line) => line.replaceAll("/", "").replaceAll("..", "."));
  await fc.assert(
    fc.property(fc.oneof(text, commandLine), async (line) => {
      const command = `${line} `;
      const verdict = await guarded.check("Bash", { command });
      fc.pre(!verdict.reason.includes("input is not valid") && !command.includes("\0") && command.trim() !== "");
      expect(verdict.basis, verdict.reason).not.toBe("limit");
      expect(await guarded.check("Bash", { command })).toEqual(JSON.parse(JSON.stringify(verdict)));
    }),
    generated(1000),
  );
});

test("any text is a rule that works, or is refused by name", LONG, async () => {
  const text = fc
    .tuple(
      fc.constantFrom("Bash(", "Read(", "Edit(", "WebFetch(domain:", "Task(", "mcp__", ""),
      scraps(...MARKS, "git", " push", "**", ":*", "src"),
      fc.constantFrom(")", ")", ""),
    )
    .map((parts) => parts.join(""));
  await fc.assert(
    fc.property(text, fc.constantFrom("allowedTools", "disallowedTools"), async (rule, list) => {
      const made = await policy({ [list]: [rule] }).catch((error) => error);
      if (made instanceof Error) {
        expect(made, made.stack).toMatchObject({ code: "invalid_rule", message: expect.stringContaining(list) });
        return;
      }
      for (const { intent } of made.lint()) expect(intent).not.toBe("");
      for (const call of [
        ["Bash", { command: "git push $X > src/a" }],
        read("src/a.ts"),
        fetch("https://example.com"),
      ]) {
        const { basis, reason } = await made.check(...call);
        expect(basis, reason).not.toBe("limit");
      }
    }),
    generated(500),
  );
});
