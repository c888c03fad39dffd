import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { createPolicy } from "assent-sdk";
import { expect, test } from "vitest";
import { folder } from "../support/folder.ts";
import { agentIn } from "./harness.ts";

const PROJECT = {
  ".gitignore": "build/\n*.log\n",
  ".git/config": "needle\n",
  ".github/ci.yml": "needle\n",
  "build/out.ts": "needle\n",
  "debug.log": "needle\n",
  "a.ts": "one\nNeedle(two)\r\n",
  "blob.bin": "needle\0",
  "app/[id]/page.tsx": "-v\n",
  "src/b.ts": "needle\nneedle again\n",
  "src/deep/c.js": Buffer.from("needle caf\xe9\n", "latin1"),
};

test.each([
  [{ pattern: "*.ts" }, "a.ts\nsrc/b.ts"],
  [{ pattern: "./*.ts" }, "a.ts"],
  [{ pattern: "src/*" }, "src/b.ts"],
  [{ pattern: "src/" }, "src/b.ts\nsrc/deep/c.js"],
  [{ pattern: "**/*.{js,yml}" }, ".github/ci.yml\nsrc/deep/c.js"],
  [{ pattern: "{src,app}/**/*.ts?" }, "app/[id]/page.tsx"],
  [{ pattern: "app/[id]/*" }, "app/[id]/page.tsx"],
  [{ pattern: "[a-b].ts", path: "src" }, "src/b.ts"],
  [{ pattern: "*.log" }, "No files found."],
  [{ pattern: "config" }, "No files found."],
  [{ pattern: "build/*.ts" }, "build/out.ts"],
  [{ pattern: `${"*a".repeat(200)}b` }, "No files found."],
])("Glob %j", async (input, content) => {
  const { run } = await agentIn(folder(PROJECT));
  expect(await run("Glob", input)).toEqual({ content, failed: false });
});

test.each([
  [
    { pattern: "needle" },
    ".github/ci.yml:1:needle\nsrc/b.ts:1:needle\nsrc/b.ts:2:needle again\nsrc/deep/c.js:1:needle café",
  ],
  [{ pattern: "(?i)needle\\(two\\)$", include: "*.ts" }, "a.ts:2:Needle(two)"],
  [{ pattern: "needle(?= a)" }, "src/b.ts:2:needle again"],
  [{ pattern: "needle", include: "src/**/*.js" }, "src/deep/c.js:1:needle café"],
  [{ pattern: "needle", include: "!*.{ts,js}" }, ".github/ci.yml:1:needle"],
  [{ pattern: "needle", include: "*.log" }, "No matches."],
  [{ pattern: "needle", path: "debug.log" }, "debug.log:1:needle"],
  [{ pattern: "-v" }, "app/[id]/page.tsx:1:-v"],
  [
    { pattern: "needle", path: "src", head_limit: 1 },
    "src/b.ts:1:needle\n(The first 1 of 3 matching lines in 2 files. Narrow the search, or raise head_limit.)",
  ],
])("Grep %j", async (input, content) => {
  const { run } = await agentIn(folder(PROJECT));
  expect(await run("Grep", input)).toEqual({ content, failed: false });
});

test.each([
  ["Grep", { pattern: "f(" }, /Put a backslash/],
  ["Grep", { pattern: "x", path: "nowhere" }, /does not exist/],
  ["Grep", { pattern: "x", path: "fifo" }, /not a regular file/],
  ["Glob", { pattern: "*", path: "a.ts" }, /not a folder/],
  ["Glob", { pattern: "*/../../*" }, /cannot go up/],
  ["Glob", { pattern: "{a,b}".repeat(20) }, /over 64 alternatives/],
])("%s explains %j", async (tool, input, message) => {
  const cwd = folder(PROJECT);
  execFileSync("mkfifo", [join(cwd, "fifo")]);
  const { run } = await agentIn(cwd);
  expect(await run(tool, input)).toEqual({ content: expect.stringMatching(message), failed: true });
});

test("long lists are sorted and cut, and so are long lines", async () => {
  const names = Array.from({ length: 900 }, (_, index) => `f${String(index).padStart(3, "0")}`);
  const { run } = await agentIn(
    folder({ ...Object.fromEntries(names.map((name) => [name, "x"])), wide: "y".repeat(1e6) }),
  );
  expect((await run("Glob", { pattern: "f*" })).content).toBe(
    [...names.slice(0, 200), "(The first 200 of 900 files. Narrow the pattern.)"].join("\n"),
  );
  const lines = (await run("Grep", { pattern: "x" })).content.split("\n");
  expect(lines.slice(0, -1)).toEqual(names.slice(0, 100).map((name) => `${name}:1:x`));
  expect((await run("Grep", { pattern: "y" })).content.length).toBeLessThan(600);
});

test("a search shows nothing of files that may not be read, not even whether they match", async () => {
  const cwd = folder({
    "a.txt": "key=1\n",
    "private/b.txt": "key=2\n",
    "private/odd\nname": "key=3\n",
    ".env": "key=4\n",
  });
  const { run } = await agentIn(cwd, { disallowedTools: ["Read(private/**)"] });
  const note = "(3 files left out, which you may not read.)";
  expect((await run("Grep", { pattern: "key" })).content).toBe(`a.txt:1:key=1\n${note}`);
  expect((await run("Grep", { pattern: "key=2" })).content).toBe(`No matches.\n${note}`);
  expect((await run("Grep", { pattern: "key=9" })).content).toBe(`No matches.\n${note}`);
  expect((await run("Glob", { pattern: "**" })).content).toBe(`a.txt\n${note}`);
});

test("a search follows no link, and one that starts outside the workspace is judged there", async () => {
  const root = folder({ "work/a": "x", "other/b": "x" });
  const cwd = join(root, "work");
  symlinkSync("../other", join(cwd, "link"));
  symlinkSync("../other/b", join(cwd, "b"));
  const options = { cwd, allowedTools: ["Glob", "Grep"] };
  expect((await (await agentIn(cwd, options)).run("Grep", { pattern: "x" })).content).toBe("a:1:x");
  const policy = await createPolicy(options);
  for (const pattern of ["../other/*", `${root}/other/**`, "link/*", "link/../other/b"]) {
    expect(await policy.check("Glob", { pattern })).toMatchObject({
      behavior: "ask",
      accesses: [{ realPath: join(root, "other"), search: true }],
    });
  }
  expect((await policy.check("Grep", { pattern: "x", path: "a" })).accesses[0].search).toBeUndefined();
});

test("an ignore file above the repository does not count", async () => {
  const root = folder({ ".gitignore": "*\n", "repo/.git/HEAD": "", "repo/a": "" });
  const { run } = await agentIn(join(root, "repo"));
  expect((await run("Glob", { pattern: "*" })).content).toBe("a");
});
