import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import * as sdk from "assent-sdk";
import { startMockModel } from "assent-sdk/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { builtPackage, projectRoot } from "./support/built.ts";
import { folder } from "./support/folder.ts";

const { root } = builtPackage();
cpSync(join(projectRoot, "examples"), join(root, "examples"), { recursive: true });

const read = (path) => readFileSync(join(projectRoot, path), "utf8");
const below = (path, ending) =>
  readdirSync(join(projectRoot, path), { recursive: true }).flatMap((name) =>
    ending.test(name) ? join(path, name) : [],
  );
// The fleet needs servers and the sandbox needs bubblewrap, so their own suites run them.
const programs = below("examples", /\.mjs$/).filter((path) => !/fleet|sandbox|sample-project/.test(path));
const pages = ["README.md", ...below("docs", /\.md$/)];

test.each(programs)("%s runs", async (path) => {
  const mock = await startMockModel(() => "Done.");
  onTestFinished(() => mock.close());
  const running = promisify(execFile)(process.execPath, [join(root, path)], {
    cwd: folder(),
    env: { ...process.env, ...mock.env },
  });
  running.child.stdin.end();
  expect((await running).stdout.trim()).not.toBe("");
});

describe.each(pages)("%s", (page) => {
  const text = read(page);

  test("quotes its code from examples that run", () => {
    const squeezed = (code) => code.replace(/\s+/g, " ").trim();
    const sources = [...below("examples", /\.(mjs|py)$/), "src/shell/programs.ts"].map((path) => squeezed(read(path)));
    const blocks = [...text.matchAll(/^```(?:js|ts|python)\n(.*?)^```/gms)].map(([, code]) => code);
    expect(blocks.filter((code) => !sources.some((source) => source.includes(squeezed(code))))).toEqual([]);
  });

  test("links only to files that exist", () => {
    const targets = [...text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => target);
    expect(targets.filter((target) => !existsSync(join(projectRoot, dirname(page), target)))).toEqual([]);
  });
});

test("the reference names exactly what the package exports", () => {
  const documented = [
    ...read("docs/api.md")
      .split("## Exports")[1]
      .split("\n## ")[0]
      .matchAll(/^\| `(\w+)/gm),
  ].map(([, name]) => name);
  expect(documented.sort()).toEqual(Object.keys(sdk).sort());
});
