import { execFileSync } from "node:child_process";
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folder } from "../support/folder.ts";
import { agentIn, PNG } from "./harness.ts";

const numbers = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");

test.each([
  ["numbers lines", "a\nb\n", {}, "1\ta\n2\tb"],
  ["a last line without an end", "a\nb", {}, "1\ta\n2\tb"],
  ["an empty file", "", {}, "(The file is empty.)"],
  ["CRLF and a BOM", "\ufeffa\r\nb\r\n", {}, "1\ta\n2\tb"],
  ["Latin-1 beside UTF-8", Buffer.from("caf\xe9\nna\xc3\xafve\n", "latin1"), {}, "1\tcafé\n2\tnaïve"],
  ["UTF-16", Buffer.from("\ufeffé😀\r\nb", "utf16le"), {}, "1\té😀\n2\tb"],
  ["big-endian UTF-16", Buffer.from("\ufeffé\n", "utf16le").swap16(), {}, "1\té"],
  ["a range", numbers(9), { offset: 3, limit: 2 }, "3\tline 3\n4\tline 4\n(Lines 3-4 of 9. Go on with offset 5.)"],
  ["offset 0", numbers(1), { offset: 0 }, "1\tline 1"],
  ["a range past the end", numbers(2), { offset: 5 }, "(The file has only 2 lines.)"],
  ["a range many chunks in", numbers(90_000), { offset: 90_000 }, "90000\tline 90000"],
  ["a long line", `${"€".repeat(200_000)}\nb`, {}, `1\t${"€".repeat(2000)}… (cut: the line has 600000 bytes)\n2\tb`],
])("Read: %s", async (_why, content, range, expected) => {
  const { run } = await agentIn(folder({ f: content }));
  expect(await run("Read", { file_path: "f", ...range })).toEqual({ content: expected, failed: false });
});

test("Read stops at 2000 lines, or at 100,000 characters", async () => {
  const { run } = await agentIn(folder({ many: numbers(2500), wide: `${"x".repeat(999)}\n`.repeat(500) }));
  expect((await run("Read", { file_path: "many" })).content).toMatch(
    /\(Lines 1-2000 of 2500\. Go on with offset 2001\.\)$/,
  );
  expect((await run("Read", { file_path: "wide" })).content).toMatch(/\(Lines 1-100 of 500\./);
});

test("Read takes only the start of a 3 GB file", async () => {
  const cwd = folder({ big: numbers(3000) });
  truncateSync(join(cwd, "big"), 3 * 2 ** 30);
  const { run } = await agentIn(cwd);
  expect((await run("Read", { file_path: "big", limit: 1 })).content).toBe(
    "1\tline 1\n(Lines 1-1. Go on with offset 2.)",
  );
  expect((await run("Edit", { file_path: "big", old_string: "1", new_string: "2" })).content).toMatch(/over 128 MB/);
});

test("Read knows images and PDFs by their content", async () => {
  const huge = Buffer.concat([PNG], 4 * 2 ** 20);
  const { run } = await agentIn(folder({ "a.jpg": PNG, "b.png": "text", "c.pdf": "%PDF-1.4\n", "d.png": huge }));
  expect((await run("Read", { file_path: "a.jpg" })).content).toEqual([
    { type: "image", source: { type: "base64", media_type: "image/png", data: PNG.toString("base64") } },
  ]);
  expect((await run("Read", { file_path: "b.png" })).content).toBe("1\ttext");
  expect((await run("Read", { file_path: "c.pdf" })).content).toMatchObject([{ type: "document" }]);
  expect((await run("Read", { file_path: "d.png" })).content).toMatch(/is 4 MB; the limit for image\/png is 3.75 MB/);
});

test("Read shows a notebook's cells, and its JSON by range or when it is damaged", async () => {
  const outputs = [{ text: ["2\n"] }, { data: { "image/png": "AAAA" } }, { ename: "KeyError", evalue: "x" }];
  const notebook = JSON.stringify({ cells: [{ cell_type: "code", source: ["a = 1\n", "print(a + 1)"], outputs }] });
  const { run } = await agentIn(folder({ "n.ipynb": notebook, "bad.ipynb": "{" }));
  expect((await run("Read", { file_path: "n.ipynb" })).content).toContain(
    "[cell 1: code]\na = 1\nprint(a + 1)\n[output]\n2\n[output]\n(image/png)\n[output]\nKeyError: x",
  );
  expect((await run("Edit", { file_path: "n.ipynb", old_string: "a = 1", new_string: "a = 2" })).failed).toBe(false);
  expect((await run("Read", { file_path: "n.ipynb", offset: 1 })).content).toMatch(/^1\t\{"cells"/);
  expect((await run("Read", { file_path: "bad.ipynb" })).content).toBe("1\t{");
});

test.each([
  ["missing", /does not exist/],
  ["binary/below", /does not exist/],
  ["sub", /is a folder/],
  ["binary", /binary file of 3 bytes/],
  ["fifo", /not a regular file/],
  ["/dev/zero", /not a regular file/],
  ["a\0b", /NUL/],
])("Read refuses %j at once", async (file_path, message) => {
  const cwd = folder({ "sub/a": "", binary: "a\0b" });
  execFileSync("mkfifo", [join(cwd, "fifo")]);
  const { run } = await agentIn(cwd);
  expect(await run("Read", { file_path })).toEqual({ content: expect.stringMatching(message), failed: true });
});
