import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createPolicy } from "assent-sdk";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { folder } from "../support/folder.ts";

const FOLDERS = ["", "a/", "a/b/", "b/", "b/a/", ".h/", "(x)/", "a b/"];
const FILES = FOLDERS.flatMap((parent) => ["ab", "a.ts", "b.md", ".c"].map((name) => parent + name));

test("a path rule matches the files that git would ignore for the same pattern", async () => {
  const cwd = folder(Object.fromEntries(FILES.map((file) => [file, ""])));
  execFileSync("git", ["init", "-q"], { cwd });
  const part = fc.constantFrom("a", "b", "*", "**", "a*", "*.ts", "?b", "[ab]", "[!a]*", ".*", "(x)", "a b", "*.m?");
  const patterns = fc.tuple(
    fc.constantFrom("", "", "/"),
    fc.array(part, { minLength: 1, maxLength: 3 }),
    fc.constantFrom("", "", "/"),
  );
  const property = fc.property(patterns, async ([start, parts, end]) => {
    const pattern = start + parts.join("/") + end;
    writeFileSync(join(cwd, ".git/info/exclude"), `${pattern}\n`);
    const ignored = spawnSync("git", ["check-ignore", "--stdin"], {
      cwd,
      input: FILES.join("\n"),
      encoding: "utf8",
    }).stdout;
    const policy = await createPolicy({ cwd, allowedTools: [`Read(${pattern})`] });
    const verdicts = await Promise.all(FILES.map((file_path) => policy.check("Read", { file_path })));
    expect(FILES.filter((_, index) => verdicts[index].behavior === "allow")).toEqual(
      ignored.split("\n").filter(Boolean),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.ASSENT_TEST_RUNS ?? 200) });
});
