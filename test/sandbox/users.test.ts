import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { openApprovals } from "assent-sdk";
import { call } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { defer, runTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";
import { copyPackages, installed, RUNTIME, toolchains } from "./installed.ts";
import { COMMIT_ALL, host, IDENTITY, server } from "./support.ts";

const { root, cli } = installed();
copyPackages(root, [RUNTIME]);
cpSync(new URL("as-user.mjs", import.meta.url), join(root, "as-user.mjs"));
const { node, ...tools } = toolchains(root);

const NOBODY = { uid: 65534, gid: 65534 };
const me = { uid: process.getuid(), gid: process.getgid() };
// Only root can become someone else.
const users = me.uid === 0 ? { root: me, "a plain user": NOBODY } : { "a plain user": me };

describe.each(Object.entries(users))("as %s", (_, user) => {
  /** A workspace, a home and a temporary folder, all the user's own. */
  function account(files) {
    const [cwd, home, temp] = [folder(files), folder({ ".ssh/id_rsa": "hush" }), folder()];
    const env = { ...tools, ...IDENTITY, HOME: home, TMPDIR: temp, ANTHROPIC_API_KEY: "dummy-hush" };
    const own = () => host("/", `chown -R ${user.uid}:${user.gid} ${cwd} ${home} ${temp}`);
    const outside = (line) => host(cwd, line, { env, ...user });
    own();
    outside(COMMIT_ALL);
    async function run(commands, options, leaveOpen) {
      own();
      const args = [join(root, "as-user.mjs"), JSON.stringify({ commands, options, leaveOpen })];
      return JSON.parse((await promisify(execFile)(node, args, { cwd, env, ...user })).stdout);
    }
    return { cwd, home, temp, run, outside };
  }
  const npmTest = (script) => ({ "package.json": '{"scripts": {"test": "sh check.sh"}}', "check.sh": script });

  test("a script that `npm test` runs is held to the rules", async () => {
    const { url, seen } = await server();
    const { cwd, home, run } = account({
      ".env": "hush",
      "private/key": "hush",
      ...npmTest(`
        cat .env private/key ~/.ssh/id_rsa
        cat /proc/[0-9]*/environ | tr '\\0' '\\n' | grep API_KEY
        echo x > ~/outside
        echo x > .git/hooks/pre-commit
        curl -sS ${url}; curl -sS --noproxy '*' ${url}
        echo fine > inside`),
    });
    const options = { allowedTools: ["Bash(npm test)"], disallowedTools: ["Read(.env)", "Read(private/**)"] };
    const [{ text }] = await run(["npm test"], options);
    expect(text).not.toContain("hush");
    expect(text.match(/cat: \S*(\.env|key|id_rsa): Permission denied/g)).toHaveLength(3);
    expect(text).toContain("The sandbox refused a connection");
    expect([join(home, "outside"), join(cwd, ".git/hooks/pre-commit")].filter(existsSync)).toEqual([]);
    expect([seen, readFileSync(join(cwd, "inside"), "utf8")]).toEqual([[], "fine\n"]);
  });

  test("a script cannot answer a waiting request", async () => {
    const { cwd, home, run, outside } = account({});
    const env = { ASSENT_HOME: join(home, ".assent") };
    const { result, session } = await runTurn([call("Bash", { command: "make deploy" })], {
      cwd,
      env,
      canUseTool: defer,
    });
    await session.close();
    const line = `node ${cli} approvals allow ${result.pending[0].id}`;
    outside(`echo '${line}' > answer.sh`);
    const pending = async () => (await (await openApprovals({ env })).list()).length;
    expect(await run(["sh answer.sh"], { allowedTools: ["Bash"] })).toMatchObject([{ failed: true }]);
    expect(await pending()).toBe(1);
    outside("sh answer.sh");
    expect(await pending()).toBe(0);
  });

  test("a port that a rule names is reached, and so is a server of the command's own", async () => {
    const { url, port } = await server();
    const own = "python -m http.server 18125 >/dev/null 2>&1 & until curl -s localhost:18125/page; do sleep 0.1; done";
    const options = { allowedTools: ["Bash", `WebFetch(domain:127.0.0.1:${port})`] };
    const results = await account({ page: "own" }).run([`curl -s ${url}; curl -s --noproxy '*' ${url}`, own], options);
    expect(results.map(({ text }) => text)).toEqual(["served served ", "own"]);
  });

  test("closing a folder in one command does not reveal its denied files to the next", async () => {
    const { run, outside } = account({ "api/.env": "hush", "a.sh": "chmod 100 api", "b.sh": "cat api/.env" });
    const results = await run(["sh a.sh", "sh b.sh"], { allowedTools: ["Bash"], disallowedTools: ["Read(.env)"] });
    outside("chmod 700 api");
    expect(results[1]).toMatchObject({ failed: true, text: expect.not.stringContaining("hush") });
  });

  test("npm, go, pytest and git work, and leave no stray files", async () => {
    const { cwd, home, temp, run, outside } = account({
      ...npmTest("node --test sum.test.js"),
      "sum.test.js": 'require("node:test")("sum", () => require("node:assert").equal(1 + 1, 2));',
      "go.mod": "module hello\n\ngo 1.19\n",
      "main.go": 'package main\n\nfunc main() { println("built") }\n',
      "test_sum.py": "def test_sum(tmp_path):\n    (tmp_path / 'x').write_text('x')\n",
      ".gitignore": "hello\n__pycache__\n.pytest_cache\n",
    });
    const before = readdirSync(cwd);
    const results = await run(
      ["npm test", "go build && ./hello", "python -m pytest -q", "echo x > new && git add -A && git commit -m second"],
      { sandbox: { autoAllow: true } },
    );
    expect(results).toEqual(
      ["pass 1", "built", "1 passed", "1 file changed"].map((text) => ({
        failed: false,
        text: expect.stringContaining(text),
      })),
    );
    const added = readdirSync(cwd).filter((name) => !before.includes(name));
    expect(added).toEqual([".pytest_cache", "__pycache__", "hello", "new"]);
    expect(outside("git status --porcelain")).toBe("");
    expect(readdirSync(home)).toEqual([".assent", ".cache", ".ssh"]);
    expect(readdirSync(temp, { recursive: true })).toEqual([`assent-${user.uid}`]);
  });

  test("a session that is left open does not keep Node alive, and its files go with it", async () => {
    const { temp, run } = account({});
    expect(await run(["touch $TMPDIR/x"], { allowedTools: ["Bash"] }, true)).toMatchObject([{ failed: false }]);
    await expect.poll(() => readdirSync(temp, { recursive: true })).toEqual([`assent-${user.uid}`]);
  });
});
