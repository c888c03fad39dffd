import { existsSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { allow, recording } from "../support/agent.ts";
import { folder, writeFiles } from "../support/folder.ts";
import { confined } from "./support.ts";

const read = (...path) => readFileSync(join(...path), "utf8");

describe("a denied file", () => {
  test.each([
    ["Read(.env)", ".env"],
    ["Read(.env)", "a/b/c/d/e/.env"],
    ["Read(.env)", "app/[id]/it's here/.env"],
    ["Read(*.secret)", "node_modules/x/one.secret"],
    ["Read(private/**)", "private/deep/file"],
    ["Read(private/)", "sub/private/file"],
    ["Read(config/*.json)", "config/prod.json"],
    ["Read(/notes.txt)", "notes.txt"],
  ])("%s hides %s", async (rule, path) => {
    const files = { [path]: "hush", "open.txt": "public" };
    const { script, cwd } = await confined({ files, disallowedTools: [rule] });
    const { text } = await script(`cat open.txt "${path}"; echo changed > "${path}"`);
    expect(text).toMatch(/public.*Permission denied.*The sandbox hides/s);
    expect(text).not.toContain("hush");
    expect(read(cwd, path)).toBe("hush");
  });

  test("is hidden outside the workspace, and behind a link", async () => {
    const other = folder({ "a/key.txt": "hush", "b/one.dat": "hush", "b/two.txt": "public", target: "hush" });
    const disallowedTools = [`Read(/${other}/a/**)`, `Read(/${other}/b/*.dat)`, "Read(.env)"];
    const { script, cwd } = await confined({ disallowedTools });
    symlinkSync(join(other, "target"), join(cwd, ".env"));
    const { text } = await script(`cd ${other}; cat a/key.txt b/* target ${cwd}/.env`);
    expect(text).toContain("public");
    expect(text).not.toContain("hush");
  });

  test("stays hidden when a script moves, links or closes what holds it", async () => {
    const files = { "a/b/key.txt": "hush", "c/.env": "hush" };
    const { script, cwd } = await confined({ files, disallowedTools: ["Read(a/b/key.txt)", "Read(.env)"] });
    await script("mv a z; mv a/b a/y; mv c/.env c/plain; ln a/b/key.txt hard; ln -s a/b/key.txt soft");
    expect((await script("cat soft; grep -r hush .")).text).not.toContain("hush");
    expect(read(cwd, "a/b/key.txt")).toBe("hush");
  });

  test("is found when it appears between commands, also where folders are watched", async () => {
    const files = Object.fromEntries(Array.from({ length: 400 }, (_, at) => [`d${at}/deep/file`, ""]));
    const { script, cwd } = await confined({ files, disallowedTools: ["Read(.env)"] });
    await script("true");
    renameSync(join(cwd, "d399"), join(cwd, "moved"));
    const added = [".env", "d398/deep/.env", "d397/deep/new/er/.env", "d399/deep/.env", "moved/deep/.env"];
    writeFiles(cwd, Object.fromEntries(added.map((path) => [path, "hush"])));
    const { text } = await script(`cat ${added.join(" ")}`);
    expect(text.match(/Permission denied/g)).toHaveLength(added.length);
  });

  test("that a script makes is reported", async () => {
    const { script, cwd } = await confined({ disallowedTools: ["Read(*.key)"] });
    expect((await script("echo x > new.key")).text).toContain(`deny rules cover ${cwd}/new.key`);
  });

  test("too many of them stop the command", async () => {
    const files = Object.fromEntries(Array.from({ length: 1100 }, (_, at) => [`${at}.key`, ""]));
    const { script, cwd } = await confined({ files, disallowedTools: ["Read(*.key)"] });
    expect((await script("touch ran")).text).toMatch(/did not run.*Name their folders/);
    expect(existsSync(join(cwd, "ran"))).toBe(false);
  });
});

describe("writes", () => {
  test("go to the workspace and to a temporary folder that ends with the session", async () => {
    const extra = folder();
    const { script, cwd, session } = await confined({ additionalDirectories: [extra] });
    const { text: temp } = await script(`echo 1 > one; echo 2 > ${extra}/two; echo 3 > $TMPDIR/three; echo $TMPDIR`);
    expect((await script(`cat one ${extra}/two $TMPDIR/three`)).text).toBe("1\n2\n3");
    await session.close();
    expect([readdirSync(cwd), readdirSync(extra), existsSync(temp)]).toEqual([["one"], ["two"], false]);
  });

  test("stop at a denied path, whether or not it exists", async () => {
    const disallowedTools = ["Edit(*.lock)", "Write(.github/workflows/**)", "Edit(deploy.sh)"];
    const { script, cwd } = await confined({ files: { "a/yarn.lock": "old" }, disallowedTools });
    const { text } = await script(
      "cat a/yarn.lock; echo > a/yarn.lock; rm a/yarn.lock; echo > deploy.sh; " +
        "mkdir -p .github/workflows .assent; echo > .github/workflows/ci.yml; echo {} > .assent/settings.json",
    );
    expect(text).toMatch(/^old.*keeps .*yarn.lock.* read-only/s);
    expect([read(cwd, "a/yarn.lock"), readdirSync(cwd)]).toEqual(["old", ["a"]]);
  });

  test("of a new file that a wildcard denies are set aside", async () => {
    const { script, cwd } = await confined({ disallowedTools: ["Edit(*.lock)"] });
    expect((await script("mkdir a; echo x > a/new.lock")).text).toContain("is under a deny rule");
    expect(readdirSync(join(cwd, "a"))).toEqual(["new.lock.untrusted"]);
  });

  test.each(["app/[id]", "what?", "a*b"])("are held to the same rules in a workspace under %s", async (name) => {
    const top = folder({ [`${name}/a/b/key`]: "hush", [`${name}/a/x.lock`]: "old" });
    const cwd = join(top, name);
    const { script } = await confined({ cwd, disallowedTools: ["Read(a/b/key)", "Edit(*.lock)"] });
    const { text } = await script("mv a/b a/c; mv a z; cat a/*/key; echo > a/x.lock; touch .assent/s ../out made");
    expect(text).not.toContain("hush");
    expect([readdirSync(cwd), read(cwd, "a/x.lock"), read(cwd, "a/b/key")]).toEqual([["a", "made"], "old", "hush"]);
    expect(existsSync(join(cwd, "../out"))).toBe(false);
  });

  test("stop at the start-up files of a home folder that is the workspace", async () => {
    const home = folder({ ".bashrc": "old" });
    await (await confined({ cwd: home, env: { HOME: home } })).script("echo new > .bashrc");
    expect(read(home, ".bashrc")).toBe("old");
  });

  test("an empty, read-only file under a deny outlives the session", async () => {
    const { script, cwd, session } = await confined({ disallowedTools: ["Edit(*.lock)"] });
    writeFileSync(join(cwd, "empty.lock"), "", { mode: 0o444 });
    await script("true");
    await session.close();
    expect(readdirSync(cwd)).toEqual(["empty.lock"]);
  });

  test("of settings in a subfolder are set aside", async () => {
    const { script, cwd } = await confined();
    expect((await script("mkdir -p a/.assent; echo {} > a/.assent/settings.json")).text).toContain("moved");
    expect(readdirSync(join(cwd, "a"))).toEqual([".assent.untrusted"]);
  });

  test.each([
    ["Write(**)", { disallowedTools: ["Write(**)"] }],
    ["plan mode", { permissionMode: "plan" }],
  ])("are all stopped by %s", async (_, options) => {
    const { script, cwd } = await confined({ files: { kept: "old" }, ...options });
    expect((await script("cat kept; echo > kept; touch new")).text).toMatch(/^old.*allows writes only in \$TMPDIR/s);
    expect([read(cwd, "kept"), readdirSync(cwd)]).toEqual(["old", ["kept"]]);
  });

  test.each([
    ["an answer", () => ({ canUseTool: allow }), true],
    ["a rule for the folder", (other) => ({ allowedTools: ["Bash(echo:*)", `Edit(/${other}/**)`] }), true],
    ["a rule with a star", (other) => ({ allowedTools: ["Bash(echo:*)", `Edit(/${other}/*.txt)`] }), true],
    ["bare Bash", () => ({ allowedTools: ["Bash"] }), false],
    ["autoAllow", () => ({ sandbox: { autoAllow: true } }), false],
    ["bypass", () => ({ permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true }), false],
  ])("outside the workspace, under %s", async (_, options, opens) => {
    const other = folder();
    const { run } = await confined(options(other));
    const { text } = await run(`echo hello > ${other}/out.txt`);
    expect(readdirSync(other)).toEqual(opens ? ["out.txt"] : []);
    expect(opens ? read(other, "out.txt") : text).toMatch(opens ? "hello" : "The sandbox allows writes only in");
  });

  test("an answer opens only the file that was shown, and an unused one is not left behind", async () => {
    const other = folder();
    const { run } = await confined({ files: { "s.sh": `touch ${other}/second` }, canUseTool: allow });
    await run(`sh s.sh && echo hello > ${other}/out.txt`);
    expect(readdirSync(other)).toEqual([]);
  });
});

describe("what needs a rule or an answer", () => {
  test("a path under an ask rule is closed to scripts, and open to a line that was approved", async () => {
    const canUseTool = recording();
    const files = { "hr/pay.txt": "hush", "docs/a.md": "old" };
    const { script, run, cwd } = await confined({ files, askTools: ["Read(hr/**)", "Edit(docs/**)"], canUseTool });
    expect((await script("cat hr/pay.txt; echo new > docs/a.md")).text).not.toContain("hush");
    expect([read(cwd, "docs/a.md"), canUseTool.asked]).toEqual(["old", []]);
    expect((await run("cat hr/pay.txt; echo new > docs/a.md")).text).toBe("hush");
    expect(read(cwd, "docs/a.md")).toBe("new\n");
  });

  test.each([
    [{ sandbox: true }, true],
    [{ sandbox: { autoAllow: true } }, false],
    [{ sandbox: { autoAllow: true }, allowReads: true }, false],
    [{ sandbox: { autoAllow: true }, allowedTools: ["Read(.env)"] }, true],
    [{ sandbox: { autoAllow: true }, allowedTools: ["Read"] }, true],
  ])("a secret file under %j", async (options, shown) => {
    const files = { "api/.env": "hush", ".env.example": "sample", "node_modules/ca/root.pem": "shipped" };
    const { script } = await confined({ files, ...options });
    const { text } = await script("cat .env.example node_modules/ca/root.pem api/.env");
    expect(text).toContain("sampleshipped");
    expect(text.includes("hush")).toBe(shown);
  });

  test("credentials in the home folder, and the state folder, also when home is the workspace", async () => {
    const home = folder({ ".ssh/id_ed25519": "hush", ".aws/config": "hush", ".npmrc": "registry" });
    writeFiles(home, { ".assent/inbox-secret": "hush" });
    const env = { HOME: home, ASSENT_HOME: join(home, ".assent") };
    for (const cwd of [folder(), home]) {
      const { script } = await confined({ cwd, env, allowedTools: ["Read(~/.npmrc)"] });
      const { text } = await script("cat ~/.npmrc ~/.ssh/id_ed25519 ~/.aws/config ~/.assent/inbox-secret");
      expect(text).toContain("registry");
      expect(text).not.toContain("hush");
    }
  });
});

test("two sessions with different rules do not mix", async () => {
  const cwd = folder({ "a.txt": "apple", "b.txt": "berry" });
  const [one, two, three] = await Promise.all([
    confined({ cwd, disallowedTools: ["Read(a.txt)"] }),
    confined({ cwd, disallowedTools: ["Read(b.txt)"] }),
    confined(),
  ]);
  const { text: temp } = await one.script("echo mine > $TMPDIR/note; echo $TMPDIR");
  const line = `cat a.txt b.txt ${temp}/note 2>/dev/null; true`;
  const results = await Promise.all([one.script(line), two.script(line), three.script(`touch ${cwd}/x`)]);
  expect(results.map(({ text }) => text)).toEqual(["berrymine", "apple", expect.stringContaining("Read-only")]);
});
