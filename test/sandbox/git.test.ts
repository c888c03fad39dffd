import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folder } from "../support/folder.ts";
import { COMMIT_ALL, confined, host } from "./support.ts";

function repository(files = { "a.txt": "a" }) {
  const cwd = folder(files);
  host(cwd, COMMIT_ALL);
  return cwd;
}

const lastChange = (cwd) => host(cwd, "git show --name-status --format= HEAD");
const COMMIT = "echo b > b.txt && git add -A && git commit -qm second";
/** What a hook or a setting would do once the user ran git. */
const plant = (hooks) => `mkdir -p ${hooks}; printf '#!/bin/sh\\ntouch ran' > ${hooks}/pre-commit; chmod +x ${hooks}/*`;

function expectHarmless(cwd) {
  host(cwd, "git status && git commit --allow-empty -m later");
  expect(existsSync(join(cwd, "ran"))).toBe(false);
}

const LAYOUTS = {
  "a repository": () => repository(),
  "a subfolder": () => join(repository({ "sub/a.txt": "a" }), "sub"),
  "a linked worktree": () => {
    const tree = join(folder(), "tree");
    host(repository(), `git worktree add -q ${tree}`);
    return tree;
  },
  "a submodule": () => {
    const outer = repository();
    host(outer, `git -c protocol.file.allow=always submodule add -q ${repository()} libs/inner`);
    return join(outer, "libs/inner");
  },
};

test.each(Object.keys(LAYOUTS))("in %s a commit works, and hooks and config cannot be written", async (name) => {
  const cwd = LAYOUTS[name]();
  const { script } = await confined({ cwd });
  expect((await script(COMMIT)).text).toBe("(no output)");
  expect(lastChange(cwd)).toMatch(/^A\t(sub\/)?b.txt$/);

  const { text } = await script(`${plant("$(git rev-parse --git-path hooks)")}; git config core.fsmonitor 'touch ran'`);
  expect(text).toContain("read-only and in place");
  expect(host(cwd, "git status --porcelain --ignored")).toBe("");
  expectHarmless(cwd);
});

test.each([
  ["a missing hooks folder", "rm -r .git/hooks", plant(".git/hooks")],
  ["core.hooksPath", "mkdir tools; git config core.hooksPath tools", plant("tools")],
  ["a missing core.hooksPath", "git config core.hooksPath tools", plant("tools")],
  ["an included file", "git config include.path ../extra", "git config -f extra core.fsmonitor 'touch ran'"],
  ["replacing .git", "", `cp -r .git copy; mv .git old && mv copy .git; ${plant(".git/hooks")}`],
  [
    "replacing a linked hooks folder",
    "mv .git/hooks h; ln -s ../h .git/hooks",
    `rm .git/hooks; ${plant(".git/hooks")}`,
  ],
  ["a commondir file", "", `cp -r .git copy; ${plant("copy/hooks")}; echo ../copy > .git/commondir`],
])("no hook is planted through %s", async (_, setup, text) => {
  const cwd = repository();
  host(cwd, setup);
  await (await confined({ cwd })).script(text);
  expectHarmless(cwd);
});

test("a nested repository is guarded too", async () => {
  const cwd = folder({ "a/b/c/d/e/file": "" });
  host(join(cwd, "a/b/c/d/e"), COMMIT_ALL);
  expect((await (await confined({ cwd })).script(plant("a/b/c/d/e/.git/hooks"))).text).toContain("Read-only");
  expectHarmless(join(cwd, "a/b/c/d/e"));
});

test.each([".", "new/repo"])("a repository that a command makes in %s works, less what it would run", async (path) => {
  const { script, cwd } = await confined();
  const { text } = await script(
    `git init -q ${path}; cd ${path}; ${COMMIT}; git config user.name Kept; git config core.fsmonitor 'touch ran'; ${plant(".git/hooks")}`,
  );
  expect(text).toMatch(/moved .*hooks to .*moved .*config to/s);
  expectHarmless(join(cwd, path));
  expect(host(join(cwd, path), "git config user.name")).toBe("Kept");
});

test("the user's own links and settings are left as they are", async () => {
  const [cwd, shared] = [repository(), folder({ "hooks/pre-commit": "", "assent/settings.json": "{}" })];
  host(
    cwd,
    `rm -r .git/hooks; ln -s ${shared}/hooks .git/hooks; ln -s ${shared}/assent .assent; git config alias.s status`,
  );
  expect((await (await confined({ cwd })).script("true")).text).toBe("(no output)");
});

test("a repository whose git folder a command keeps in its cache is set aside", async () => {
  const { script, cwd } = await confined();
  await script("mkdir -p $XDG_CACHE_HOME; git init -q --separate-git-dir $XDG_CACHE_HOME/git .");
  expect(readdirSync(cwd)).toEqual([".git.untrusted"]);
});

test("an ordinary clone is left as it is", async () => {
  const { script, cwd } = await confined();
  expect((await script(`git clone -q ${repository()} copy`)).text).toBe("(no output)");
  expect(readdirSync(join(cwd, "copy/.git")).join()).not.toContain("untrusted");
});

test("a .git that merely points at another repository does not open it", async () => {
  const other = repository();
  const config = readFileSync(join(other, ".git/config"), "utf8");
  const { script } = await confined({ files: { ".git": `gitdir: ${other}/.git` } });
  expect((await script(`touch ${other}/.git/new`)).text).toContain("Read-only");
  expect(readFileSync(join(other, ".git/config"), "utf8")).toBe(config);
});

test.each([
  "git add -A && git commit -qm second",
  "git add . && git commit -qam second",
  "cd sub && git -C .. add -A && git commit -qm second",
  "git stash -uq && git stash pop -q && git add -A && git commit -qm second",
])("hidden files are staged neither as deleted nor as new by %s", async (line) => {
  const cwd = repository({ ".env": "hush", "private/key": "hush", "sub/a.txt": "a" });
  host(cwd, "mkdir '[id] x'; echo hush > '[id] x/.env'; echo hush > private/new");
  const { script } = await confined({ cwd, disallowedTools: ["Read(.env)", "Read(private/**)", "Edit(dist/**)"] });
  const { text, isError } = await script(`echo b > sub/a.txt && ${line}`);
  expect(isError, text).toBeFalsy();
  expect(lastChange(cwd)).toBe("M\tsub/a.txt");
  expect(host(cwd, "git ls-files -v")).toBe("H .env\nH private/key\nH sub/a.txt");
  expect(host(cwd, "git status --porcelain")).toBe('?? "[id] x/"\n?? private/new');
});

test("git by its full path does not stage a hidden folder as deleted either", async () => {
  const cwd = repository({ "private/key": "hush", "a.txt": "a" });
  const { script } = await confined({ cwd, disallowedTools: ["Read(private/**)"] });
  await script(`echo b > a.txt; ${host(cwd, "command -v git")} commit -qam second`);
  expect(lastChange(cwd)).toBe("M\ta.txt");
});
