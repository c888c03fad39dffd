import * as fs from "node:fs";
import { join } from "node:path";
import { call } from "assent-sdk/testing";
import { applyPatch } from "diff";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { folder } from "../support/folder.ts";
import { agentIn } from "./harness.ts";

const latin1 = (text) => Buffer.from(text, "latin1");
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
const edit = (old_string, new_string, more = {}) => ({ old_string, new_string, ...more });

/** Reads the file `f`, then changes it. */
async function change(before, input, setUp = () => {}) {
  const cwd = folder({ f: before });
  const path = join(cwd, "f");
  setUp(path);
  const agent = await agentIn(cwd, { allowedTools: ["Read"] });
  await agent.run("Read", { file_path: "f" });
  const result = await agent.run("content" in input ? "Write" : "Edit", { file_path: "f", ...input });
  return { ...agent, ...result, cwd, path, bytes: fs.readFileSync(path) };
}

test.each([
  ["CRLF", "a\r\nb\r\nc\r\n", edit("a\nb", "a\nx\ny"), "a\r\nx\r\ny\r\nc\r\n"],
  ["CRLF, one line into two", "a\r\nb", edit("b", "b\nc"), "a\r\nb\r\nc"],
  ["CRLF at both edges", "a\r\nb\r\nc", edit("\nb\n", "\n"), "a\r\nc"],
  ["CRLF sent as CRLF", "a\r\nb\r\n", edit("a\r\nb", "x\r\ny"), "x\r\ny\r\n"],
  ["mixed ends around", "a\nb\r\nc\nd\r\n", edit("b", "b\nB"), "a\nb\r\nB\r\nc\nd\r\n"],
  ["mixed ends within", "a\r\nb\nc\r\nd\n", edit("a\nb\nc\nd", "new\na\nB\nc\nd"), "new\r\na\r\nB\nc\r\nd\n"],
  ["a lone CR", "a\rb\r\n", edit("b", "c"), "a\rc\r\n"],
  ["a BOM", "\ufeffa\n", edit("a", "é"), "\ufeffé\n"],
  ["Latin-1 elsewhere", latin1("caf\xe9\nx\n"), edit("x", "ü"), latin1("caf\xe9\n\xfc\n")],
  ["Latin-1 in the match", latin1("caf\xe9\n"), edit("café", "thé"), latin1("th\xe9\n")],
  ["a stray byte in UTF-8", latin1("\xff\n\xc3\xa9\n"), edit("é", "€"), latin1("\xff\n\xe2\x82\xac\n")],
  ["a Latin-1 line in UTF-8", latin1("\xfc\n\xc3\xa9\n"), edit("ü", "ö"), latin1("\xf6\n\xc3\xa9\n")],
  ["UTF-16", utf16("a\r\nb"), edit("a\nb", "😀\nc"), utf16("😀\r\nc")],
  ["big-endian UTF-16", utf16("a b").swap16(), edit("b", "€"), utf16("a €").swap16()],
  ["replacement patterns", "a", edit("a", "$& $1 $$ $`"), "$& $1 $$ $`"],
  ["replace_all", "aaa\r\naa", edit("aa", "$&\n", { replace_all: true }), "$&\r\na\r\n$&\r\n"],
  ["after", "x\nf()\nx\nx\n", edit("x", "y", { after: "f()" }), "x\nf()\ny\nx\n"],
  ["after, with replace_all", "x f x x", edit("x", "y", { after: "f", replace_all: true }), "x f y y"],
  ["CRLF across slices", `${"x".repeat(65_535)}\r\nab`, edit("x\nab", "y\nb"), `${"x".repeat(65_534)}y\r\nb`],
  ["Write over CRLF and a BOM", "\ufeffa\r\n", { content: "b\nc\n" }, "\ufeffb\r\nc\r\n"],
  ["Write with a BOM of its own", "\ufeffa", { content: "\ufeffb" }, "\ufeffb"],
  ["Write over mixed ends", "a\r\nb\nc\r\n", { content: "b\nc\n" }, "b\nc\r\n"],
  ["Write of CRLF over LF", "a\n", { content: "a\r\n" }, "a\r\n"],
  ["Write over Latin-1", latin1("\xe9"), { content: "ü" }, latin1("\xfc")],
  ["Write of what Latin-1 lacks", latin1("\xe9"), { content: "é€" }, "é€"],
  ["Write over UTF-16", utf16("a"), { content: "b" }, utf16("b")],
  ["Write of nothing", "a\n", { content: "" }, ""],
])("every other byte stays: %s", async (_why, before, input, after) => {
  const { bytes, failed } = await change(before, input);
  expect([failed, bytes.toString("latin1")]).toEqual([false, Buffer.from(after).toString("latin1")]);
});

test.each([
  ["a\nb\na\n", edit("a", "x"), /more than once: lines 1, 3/],
  ["aaa", edit("aa", "x"), /more than once/],
  ["a", edit("z", "x"), /not in the file\. Read/],
  ["x\n\tif (a)\n\t\tb\n", edit("  if (a)\n    b", "c"), /From line 2 the file has:\n\tif \(a\)\n\t\tb$/],
  ["a", edit("1\ta", "x"), /Leave out the line numbers/],
  ["a", edit("", "x"), /old_string is empty/],
  ["a", edit("a", "a"), /the same/],
  ["a b", edit("a", "x", { after: "z" }), /"after" is not in the file/],
  ["a b", edit("a", "x", { after: "b" }), /does not follow/],
  ["b a\nb a", edit("a", "x", { after: "b" }), /must be unique, but is at lines 1, 2/],
  [latin1("\xe9 a"), edit("a", "€"), /characters that Latin-1 lacks/],
])("an edit of %j that cannot work says why, and nobody is asked: %j", async (before, input, message) => {
  const { bytes, failed, content, asked } = await change(before, input);
  expect({ bytes, failed, content, asked }).toEqual({
    bytes: Buffer.from(before),
    failed: true,
    content: expect.stringMatching(message),
    asked: [],
  });
});

test.each([[[]], [["Write", "Edit"]]])(
  "an unread or changed file is left alone, with rules %j",
  async (allowedTools) => {
    const cwd = folder({ f: "secret\n" });
    const { run } = await agentIn(cwd, { allowedTools });
    const attempts = async () => [
      (await run("Write", { file_path: "f", content: "x" })).content,
      (await run("Edit", { file_path: "f", ...edit("secret", "x") })).content,
      (await run("Edit", { file_path: "f", ...edit(" secret", "x") })).content,
    ];
    expect(await attempts()).toEqual(
      Array(3).fill(`${cwd}/f exists and you have not read it. Read it first, then repeat the change.`),
    );
    await run("Read", { file_path: "f" });
    fs.writeFileSync(join(cwd, "f"), "SECRET\n");
    expect(await attempts()).toEqual(Array(3).fill(expect.stringContaining("has changed since you read it")));
    expect(fs.readFileSync(join(cwd, "f"), "utf8")).toBe("SECRET\n");
  },
);

test("Write makes folders, and what it wrote can be edited unread", async () => {
  const cwd = folder();
  const { turn, asked } = await agentIn(cwd);
  const file_path = join(cwd, "a/b/f");
  await turn(
    call("Write", { file_path, content: "1\n" }),
    call("Edit", { file_path, ...edit("1", "2") }),
    call("Edit", { file_path, ...edit("2", "3") }),
  );
  expect(fs.readFileSync(file_path, "utf8")).toBe("3\n");
  expect(fs.readdirSync(join(cwd, "a/b"))).toEqual(["f"]);
  expect(asked.map(({ input }) => input.action)).toEqual(["file_write", "file_edit", "file_edit"]);
  expect(asked[0].preview).toBe(`--- /dev/null\n+++ ${file_path}\n@@ -0,0 +1,1 @@\n+1\n`);
});

test("mode and owner stay", async () => {
  const owner = process.getuid() === 0 ? { uid: 1234, gid: 4321 } : { uid: process.getuid(), gid: process.getgid() };
  const { path, bytes } = await change("a", edit("a", "b"), (file) => {
    fs.chownSync(file, owner.uid, owner.gid);
    fs.chmodSync(file, 0o4751);
  });
  expect(String(bytes)).toBe("b");
  expect(fs.statSync(path)).toMatchObject({ ...owner, mode: 0o104751 });
});

test.each(["b", "longer"])("a hard link shows the new text %j", async (text) => {
  const { path } = await change("abc", edit("abc", text), (file) => fs.linkSync(file, `${file}2`));
  expect(fs.readFileSync(`${path}2`, "utf8")).toBe(text);
});

test("a symbolic link stays a link", async () => {
  const { path } = await change("a", edit("a", "b"), (file) => {
    fs.renameSync(file, `${file}2`);
    fs.symlinkSync("f2", file);
  });
  expect([fs.readlinkSync(path), fs.readFileSync(`${path}2`, "utf8")]).toEqual(["f2", "b"]);
});

test("of two sessions that edit one file at once, one wins and the other is told", async () => {
  const cwd = folder({ f: "a b" });
  const agents = await Promise.all([1, 2].map(() => agentIn(cwd, { allowedTools: ["Read", "Edit"] })));
  for (const { run } of agents) await run("Read", { file_path: "f" });
  const results = await Promise.all(agents.map(({ run }, n) => run("Edit", { file_path: "f", ...edit("ab"[n], "X") })));
  expect(results.filter(({ failed }) => failed)).toMatchObject([{ content: expect.stringContaining("has changed") }]);
  expect(fs.readFileSync(join(cwd, "f"), "utf8")).toBe(results[0].failed ? "a X" : "X b");
});

test("the preview of a 10 MB file holds only the changes", async () => {
  const filler = `${"x".repeat(48)}\r\n`.repeat(200_000);
  const before = `old\r\n${filler}old\r\n`;
  const { asked, bytes } = await change(before, edit("old", "new\nline", { replace_all: true }));
  expect(asked[0].preview.match(/^@@.*/gm)).toEqual(["@@ -1,4 +1,5 @@", "@@ -199999,4 +200000,5 @@"]);
  expect(bytes.equals(Buffer.from(`new\r\nline\r\n${filler}new\r\nline\r\n`))).toBe(true);
});

test("the preview of one very long line shows the change", async () => {
  const { asked } = await change(`${"a".repeat(1e6)}OLD${"b".repeat(1e6)}`, edit("OLD", "NEW"));
  expect(asked[0].preview).toMatch(/\n-\.\.\.a{4000}OLDb{4000}\.\.\.\n\+\.\.\.a{4000}NEWb{4000}\.\.\.\n$/);
});

test("an edit that waits behind another is previewed as its old text against its new", async () => {
  const { turn, asked } = await agentIn(folder({ f: "a\n" }), {
    allowedTools: ["Read"],
    answer: () => ({ behavior: "defer" }),
  });
  const calls = [edit("a", "b"), edit("b", "c")].map((input) => ({
    name: "Edit",
    input: { file_path: "f", ...input },
  }));
  await turn(call("Read", { file_path: "f" }), { calls });
  expect(asked[1].preview).toMatch(/\n-b\n\+c\n$/);
});

test("a preview, applied as a patch, gives the file that is written", async () => {
  const cwd = folder();
  const text = (maxLength) =>
    fc
      .array(fc.constantFrom("a", "b", "é", "\n", "\n", "c\n"), { maxLength, size: "max" })
      .map((parts) => parts.join(""));
  const inputs = fc.oneof(
    fc.record({ old_string: text(2), new_string: text(4), replace_all: fc.constant(true) }),
    fc.record({ content: text(60) }),
  );
  await fc.assert(
    fc.property(fc.oneof(text(60), text(3000)), inputs, async (before, input) => {
      const { old_string, new_string, content } = input;
      fc.pre(content !== undefined || (old_string !== "" && old_string !== new_string && before.includes(old_string)));
      const after = content ?? before.split(old_string).join(new_string);
      fs.writeFileSync(join(cwd, "f"), before);
      const { turn, asked, session } = await agentIn(cwd, { allowedTools: ["Read"], persistSession: false });
      await turn(
        call("Read", { file_path: "f" }),
        call(content === undefined ? "Edit" : "Write", { file_path: "f", ...input }),
      );
      await session.close();
      expect(fs.readFileSync(join(cwd, "f"), "utf8")).toBe(after);
      expect(applyPatch(before, asked[0].preview)).toBe(after);
    }),
    { seed: 7, numRuns: 100, endOnFailure: true },
  );
});
