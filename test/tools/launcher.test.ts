// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are bash
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { folder } from "../support/folder.ts";
import { agentIn, isRunning } from "./harness.ts";

const childrenOf = (pid) => (readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? []).map(Number);

/** A session past its first command, with the process that now starts its shells. */
async function warmAgent(cwd, options) {
  const agent = await agentIn(cwd, options);
  const bash = (command, more) => agent.run("Bash", { command, ...more });
  await bash("true");
  const launcher = Number((await bash("echo $PPID")).content);
  expect(launcher).not.toBe(process.pid);
  return { ...agent, bash, launcher };
}

describe.runIf(process.platform === "linux")("a shell that was started ahead", () => {
  const LINES = [
    'echo "$0 $# $? $_ $- $SHLVL $BASH_SUBSHELL $LINENO [$*] [${OLDPWD-unset}] [${REPLY-unset}] $SECONDS"',
    "echo $LINENO\necho $LINENO\nmissing-program",
    "env | grep -v ^ASSENT_RUN_ | sort",
    "compgen -v | grep -v '^PIPESTATUS$'; compgen -A function; alias; trap; shopt; set -o; umask; ulimit -a",
    "ls /proc/$$/fd; grep '^Sig[BI]' /proc/self/status; readlink /proc/$$/fd/0",
    "read -r -a stat < /proc/$$/stat; echo $((stat[4] == $$)) $((stat[5] == $$)) ${stat[6]}",
    "pwd; pwd -P; cd -; cd ..; pwd; env | grep PWD | sort",
    "cat; read x; echo $?",
    "trap 'echo failed' ERR; trap 'echo over' EXIT; false",
    "set -e; false && true",
    "set -eu; echo ${absent}; echo on",
    "echo ${absent?gone}; echo on",
    "echo $((1 / 0)); echo same\necho next",
    "readonly x=1; x=2; echo same\necho next",
    "return 4; break; echo on",
    "echo first\nif then",
    "echo open &&",
    "cat <<END\n$((1 + 1))\tnever closed",
    "echo ends in \\",
    "-x",
    "exit 300",
    "kill -TERM $$",
    "kill -INT $$; echo on",
    "exec 3>made; echo x >&3; cat made; exec echo replaced",
    "sleep 0.05 & wait; jobs",
    "shopt -s extglob\necho !(made|sub)",
    'printf %s \'é€😀 \x01\x7f\t\r\\x41 \\c %s "\' | od -An -tx1; printf %s "$BASH_EXECUTION_STRING" | cksum',
    `echo ${"long ".repeat(20_000)} | wc`,
    "# nothing",
  ];

  test.each([
    ["plain", {}],
    [
      "in a UTF-8 locale, with awkward variables",
      { LC_ALL: "C.UTF-8", TMOUT: "1", REPLY: "mine", SHLVL: "5", "a.b": "c" },
    ],
  ])("means the same by every line as one that was not: %s", async (_, env) => {
    const cwd = join(folder({ "real/sub/file": "", "real/made": "" }), "link to 'it' é");
    symlinkSync("real", cwd);
    const { bash, launcher } = await warmAgent(cwd, { env });
    for (const command of LINES) {
      const first = await agentIn(cwd, { env });
      const expected = await first.run("Bash", { command });
      await first.session.close();
      const { content, failed } = await bash(command);
      expect({ content: content.replaceAll(": eval: ", ": -c: "), failed }, command.slice(0, 80)).toEqual(expected);
    }
    expect((await bash("echo $PPID")).content).toBe(String(launcher));
  });

  test("keeps nothing of the command before it", async () => {
    const cwd = folder({ "sub/file": "" });
    const { bash } = await warmAgent(cwd);
    const look = 'pwd; umask; ulimit -n; trap; echo "[$LEFT]"; type -t ls';
    const before = await bash(look);
    await bash("cd sub; umask 077; ulimit -n 50; trap '' TERM; export LEFT=over; ls() { :; }; export -f ls");
    expect(await bash(look)).toEqual(before);
  });

  test("has the host's variables and umask as they are now", async () => {
    const { bash } = await warmAgent(folder());
    vi.stubEnv("SET_LATER", "seen");
    onTestFinished(() => vi.unstubAllEnvs());
    expect((await bash("echo $SET_LATER")).content).toBe("seen");
    const umask = process.umask(0o027);
    onTestFinished(() => process.umask(umask));
    expect((await bash("umask")).content).toBe("0027");
  });

  test("starts in the folder that has the workspace's name now", async () => {
    const cwd = join(folder({ "work/old": "" }), "work");
    const { bash } = await warmAgent(cwd);
    renameSync(cwd, `${cwd}-moved`);
    mkdirSync(cwd);
    await bash("touch new");
    expect(readdirSync(cwd)).toEqual(["new"]);
    rmSync(cwd, { recursive: true });
    expect((await bash("true")).content).toContain("no longer exists");
  });

  test("is not hit by a pkill that names something else", async () => {
    const { bash, launcher } = await warmAgent(folder());
    const { content } = await bash(`for pid in $$ ${launcher}; do tr '\\0' ' ' < /proc/$pid/cmdline; done`);
    expect(content).not.toMatch(/eval|dev|read|exec|wait|echo|cmdline/);
  });

  test.each([
    ["its launcher is killed", (launcher) => process.kill(launcher, "SIGKILL")],
    ["it is killed", (launcher) => process.kill(childrenOf(launcher)[0], "SIGKILL")],
  ])("is replaced, and the command runs once, when %s", async (_, interfere) => {
    const cwd = folder();
    const { bash, launcher } = await warmAgent(cwd);
    await expect.poll(() => childrenOf(launcher)).toHaveLength(1);
    interfere(launcher);
    await expect.poll(() => existsSync(`/proc/${launcher}`)).toBe(false);
    expect(await bash("echo ran >> count; cat count")).toEqual({ content: "ran", failed: false });
  });

  test("is stopped, and says why, when its command kills the launcher", async () => {
    const { bash } = await warmAgent(folder());
    const { content, failed } = await bash("echo $$; kill -9 $PPID; sleep 60");
    expect([content, failed]).toEqual([expect.stringContaining("its parent process had ended"), true]);
    await expect.poll(() => isRunning(Number.parseInt(content, 10))).toBe(false);
    expect((await bash("echo on")).content).toBe("on");
  });

  test.each(["", "exec >&- 2>&-; sleep 0.1;"])("reports its end though the launcher was stopped: %s", async (first) => {
    const { bash } = await warmAgent(folder());
    expect(await bash(`${first} kill -STOP $PPID; exit 3`)).toEqual({ content: "Exit code 3.", failed: true });
  });

  test.each(["interrupt", "close"])("is given no command after %s() came while it was being readied", async (how) => {
    const cwd = folder();
    const { run, session } = await agentIn(cwd);
    await run("Bash", { command: "true" });
    let stopping: Promise<void> | undefined;
    const onSpawn = () => queueMicrotask(() => (stopping ??= session[how]()));
    subscribe("child_process", onSpawn);
    onTestFinished(() => void unsubscribe("child_process", onSpawn));
    const result = await run("Bash", { command: ": > ran; sleep 60" });
    await stopping;
    expect([result.failed, readdirSync(cwd)]).toEqual([true, []]);
  });

  test("times out with all that it started, and nothing that an earlier one did", async () => {
    const { bash } = await warmAgent(folder());
    const earlier = Number((await bash("sleep 60 >/dev/null 2>&1 & echo $!")).content);
    const hidden = "(set -m; env -i sleep 60 & echo $!); (setsid sleep 60 & echo $!); sleep 60";
    const pids = (await bash(hidden, { timeout_ms: 500 })).content.match(/^\d+$/gm).map(Number);
    expect([...pids, earlier].map(isRunning)).toEqual([false, false, true]);
  });

  test("has time to clean up when the session closes, and then nothing is left", async () => {
    const cwd = folder();
    const { bash, launcher, session } = await warmAgent(cwd);
    await bash("trap 'touch cleaned; exit' TERM; touch up; sleep 60 & wait", { run_in_background: true });
    const next = Number((await bash("until [ -e up ]; do sleep 0.01; done; echo $PPID")).content);
    await expect.poll(() => childrenOf(next)).toHaveLength(1);
    const all = [launcher, next, ...childrenOf(launcher), ...childrenOf(next)];
    await session.close();
    expect(existsSync(join(cwd, "cleaned"))).toBe(true);
    await expect.poll(() => all.filter((pid) => existsSync(`/proc/${pid}`))).toEqual([]);
  });

  test("is kept for eight sessions at most", async () => {
    const cwd = folder();
    const parents = [];
    for (let n = 0; n < 10; n++) {
      const { run } = await agentIn(cwd);
      await run("Bash", { command: "true" });
      parents.push(Number((await run("Bash", { command: "echo $PPID" })).content));
    }
    expect(parents.filter((pid) => pid === process.pid)).toHaveLength(2);
  });
});
