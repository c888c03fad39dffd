import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { drivenSession } from "../support/driven-session.ts";
import { folder } from "../support/folder.ts";

async function shown(cwd, options = {}) {
  const { turn, model } = await drivenSession({ cwd, ...options });
  await turn();
  return JSON.stringify(model.requests[0]);
}

test("the files from the repository's root down to cwd, in that order", async () => {
  const root = folder({
    "AGENTS.md": "ABOVE",
    "repo/.git": "gitdir: elsewhere",
    "repo/AGENTS.md": "\ufeffROOT",
    "repo/app/web/AGENTS.md": "NEAR",
    "repo/app/web/src/AGENTS.md": "BELOW",
  });
  expect((await shown(join(root, "repo/app/web"))).match(/ABOVE|ROOT|NEAR|BELOW/g)).toEqual(["ROOT", "NEAR"]);
});

test("outside a repository, only the one in cwd", async () => {
  const root = folder({ "AGENTS.md": "ABOVE", "app/AGENTS.md": "NEAR" });
  expect((await shown(join(root, "app"))).match(/ABOVE|NEAR/g)).toEqual(["NEAR"]);
});

test.each([
  ["CLAUDE.md", true],
  ["../outside.md", false],
  [".git/config", false],
  [".env", false],
  ["private/notes.md", false],
])("a link to %s is followed: %s", async (target, followed) => {
  const cwd = join(folder({ "repo/.git/HEAD": "", [join("repo", target)]: "TARGET" }), "repo");
  symlinkSync(target, join(cwd, "AGENTS.md"));
  expect((await shown(cwd, { disallowedTools: ["Read(private/**)"] })).includes("TARGET")).toBe(followed);
});

test("a FIFO is passed over", async () => {
  const cwd = folder();
  execFileSync("mkfifo", [join(cwd, "AGENTS.md")]);
  expect(await shown(cwd)).not.toContain("Instructions from");
});

test("a huge file is cut, and does not crowd out a nearer one", async () => {
  const root = folder({ ".git/HEAD": "", "AGENTS.md": "word ".repeat(1e6), "app/AGENTS.md": "NEAR" });
  const request = await shown(join(root, "app"));
  expect(request.length).toBeLessThan(80_000);
  expect(request).toMatch(/Cut off here.*NEAR/);
});
