import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, watch } from "node:fs";
import { dirname, join } from "node:path";
import { createSession, sandboxProblem } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { expect, onTestFinished, test } from "vitest";
import { allow, deny, recording, runTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";
import { confined, host } from "./support.ts";

const BYPASS = { permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true };

test("a command means the same inside as outside", async () => {
  const { run, cwd } = await confined({ allowedTools: ["Bash"], env: { GIVEN: "a 'b'" } });
  const line = `echo "$GIVEN" $'\\u0041!' "$PWD" $#; echo warned > /dev/stderr\nenv | grep -c PROXY_TOKEN; exit 3`;
  expect(await run(line)).toMatchObject({ isError: true, text: `a 'b' A! ${cwd} 0\nwarned\n0\nExit code 3.` });
});

test("a command never starts after an interrupt that came while the sandbox was being set up", async () => {
  const { run, session, cwd } = await confined({ allowedTools: ["Bash"] });
  const onSpawn = () => void session.interrupt();
  subscribe("child_process", onSpawn);
  onTestFinished(() => void unsubscribe("child_process", onSpawn));
  expect(await run("touch ran")).toMatchObject({ isError: true, text: "Interrupted by the user." });
  expect(existsSync(join(cwd, "ran"))).toBe(false);
});

test("autoAllow runs commands unasked, while deny and ask rules hold", async () => {
  const canUseTool = recording(deny);
  const rules = { askTools: ["Bash(git push:*)"], disallowedTools: ["Bash(rm:*)"] };
  const { run, cwd } = await confined({ sandbox: { autoAllow: true }, canUseTool, ...rules });
  await run("mkdir src && echo x > src/a");
  expect((await run("rm src/a")).text).toContain("denies");
  await run("git push");
  expect(canUseTool.asked.map(({ input }) => input.resource)).toEqual(["git push"]);
  expect(readFileSync(join(cwd, "src/a"), "utf8")).toBe("x\n");
});

test.each([
  ["autoAllow", { sandbox: { autoAllow: true } }],
  ["bare Bash", { allowedTools: ["Bash"] }],
  ["bypass", BYPASS],
])("leaving the sandbox needs an answer under %s", async (_, options) => {
  const other = folder();
  for (const answer of [deny, allow]) {
    const canUseTool = recording(answer);
    await (await confined({ canUseTool, ...options })).script(`touch ${other}/made`, { outside_sandbox: true });
    expect([canUseTool.asked.length, existsSync(join(other, "made"))]).toEqual([1, answer === allow]);
  }
});

test("a subagent's own denies confine its commands, and not its parent's", async () => {
  const bash = call("Bash", { command: "sh show.sh" });
  const { model } = await runTurn(
    [call("Task", { subagent_type: "narrow", description: "Look", prompt: "Look." }), bash, "Seen.", bash, "Done."],
    {
      files: { "show.sh": "cat pay.txt", "pay.txt": "hush" },
      sandbox: true,
      allowedTools: ["Bash", "Task"],
      agents: { narrow: { description: "Narrow", prompt: "Look.", disallowedTools: ["Read(pay.txt)"] } },
    },
  );
  const heard = (step) => JSON.stringify(model.requests[step].messages.at(-1));
  expect(heard(2)).toContain("The sandbox hides");
  expect(heard(4)).toContain("hush");
});

test("a grant holds from the next command on", async () => {
  const other = folder();
  const canUseTool = async () => ({ behavior: "allow", remember: { rules: [`Edit(/${other}/**)`], scope: "session" } });
  const { script, use } = await confined({ canUseTool });
  expect((await script(`touch ${other}/a`)).isError).toBe(true);
  await use("Write", { file_path: join(other, "b"), content: "" });
  await script(`touch ${other}/c`);
  expect(readdirSync(other)).toEqual(["b", "c"]);
});

test("a timeout and a close end all that was started, and leave nothing", async () => {
  const { script, session, cwd } = await confined();
  const sleepers = () => host(cwd, "grep -las 'sleep.9876[5]' /proc/[0-9]*/cmdline | wc -l");
  expect((await script("setsid sleep 98765 & sleep 98765", { timeout_ms: 500 })).text).toContain("Timed out");
  await script("setsid sleep 98765 & touch $TMPDIR/up; sleep 98765", { run_in_background: true });
  await script("until [ -e $TMPDIR/up ]; do sleep 0.02; done");
  expect(readdirSync(cwd)).toEqual([".assent"]);
  await session.close();
  expect(readdirSync(cwd)).toEqual([]);
  await expect.poll(sleepers).toBe("0");
});

test("the sandbox recovers when its temporary files are cleared away", async () => {
  const { script } = await confined();
  rmSync(dirname((await script("echo $TMPDIR")).text), { recursive: true });
  expect((await script("echo again > $TMPDIR/x; cat $TMPDIR/x")).text).toBe("again");
});

test("the sandbox's folder goes whole, though files in it vanish meanwhile", async () => {
  const { script, session } = await confined();
  const root = dirname((await script("echo $TMPDIR")).text);
  // They stand for sockets, which their owners unlink as they end.
  const files = join(root, "vanishing");
  host(root, `mkdir ${files} && cd ${files} && touch {1..3000}`);
  const names = readdirSync(files);
  const watcher = watch(files).once("change", () => {
    for (const name of names) rmSync(join(files, name), { force: true });
  });
  onTestFinished(() => watcher.close());
  await session.close();
  expect(existsSync(root)).toBe(false);
});

function pathWith(...programs) {
  const bin = folder();
  for (const name of [...programs, "setpriv", "nsenter"]) symlinkSync(host(bin, `command -v ${name}`), join(bin, name));
  return bin;
}

test.each([
  [["bash"], "apt-get install bubblewrap socat"],
  [["bash", "bwrap"], "apt-get install socat"],
])("with only %j, the start fails and says what to install", async (programs, cure) => {
  const options = { cwd: folder(), env: { PATH: pathWith(...programs) } };
  expect(await sandboxProblem(options)).toContain(cure);
  await expect(createSession({ ...options, sandbox: true, model: scriptedModel([]) })).rejects.toMatchObject({
    code: "sandbox_unavailable",
    message: expect.stringContaining(cure),
  });
});

test("a bubblewrap that cannot work here is an error at the start", async () => {
  const bin = pathWith("bash", "socat");
  host(bin, `printf '#!/bin/sh\\necho no namespaces >&2; exit 1' > bwrap; chmod +x bwrap`);
  expect(await sandboxProblem({ cwd: folder(), env: { PATH: bin } })).toMatch(/no namespaces.*user namespaces/);
});

test("a bubblewrap in the workspace is not used", async () => {
  const cwd = pathWith("bwrap");
  expect(await sandboxProblem({ cwd, env: { PATH: `${cwd}:${pathWith("bash", "socat")}` } })).toContain("bubblewrap");
});
