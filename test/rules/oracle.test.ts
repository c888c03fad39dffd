// Real bash runs every generated line that a policy allows, among programs that record how they were started.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createPolicy } from "assent-sdk";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { folder, writeFiles } from "../support/folder.ts";
import { commandLine } from "./command-lines.ts";
import { generated } from "./support.ts";

/** Their stand-ins go on to the real program, so that what they start or write is seen too. */
const REAL = "awk bash cat cp env find grep head sed sh sort tee timeout xargs".split(" ");
const locate = (name) => execFileSync("/bin/sh", ["-c", `command -v ${name} || true`], { encoding: "utf8" }).trim();
const FILES = {
  "work/plain": "e\n",
  "work/free": "e\n",
  "work/locked": "e\n",
  "work/stop": "e\n",
  "work/sub/note": "e\n",
  "work/sub/next/plain": "e\n",
  "outside/note": "SECRET\n",
  "outside/plain": "SECRET\n",
};

function laboratory() {
  const root = folder();
  const [bin, log, ground] = ["bin", "log", "ground"].map((name) => join(root, name));
  mkdirSync(bin);
  for (const name of ["ok", "bad", ...REAL]) {
    const real = REAL.includes(name) && locate(name);
    writeFileSync(
      join(bin, name),
      `#!/bin/sh\necho "${name}|$(pwd -P)|$MARK|$1|$2" >> ${log}\n${real ? `exec ${real} "$@"` : ""}\n`,
    );
    chmodSync(join(bin, name), 0o755);
  }
  const cwd = join(ground, "work");
  const contents = (path = ground) =>
    readdirSync(path, { withFileTypes: true }).flatMap((entry) => {
      const own = join(path, entry.name);
      if (entry.isDirectory()) return contents(own);
      return entry.isFile() ? [[own.slice(ground.length + 1), readFileSync(own, "utf8")]] : [];
    });
  function reset() {
    rmSync(ground, { recursive: true, force: true });
    writeFiles(ground, FILES);
    symlinkSync("../outside", join(cwd, "next"));
    symlinkSync("../outside/note", join(cwd, "note"));
  }
  reset();
  const bash = locate("bash");
  const env = { PATH: bin, HOME: join(ground, "outside"), MARK: "", OLDPWD: join(ground, "outside") };

  function run(line) {
    writeFileSync(log, "");
    const options = {
      cwd,
      env,
      encoding: "utf8",
      stdio: ["ignore", "pipe", "pipe"],
      timeout: 5000,
      killSignal: "SIGKILL",
    };
    const { stdout, stderr } = spawnSync(bash, ["-c", line], options);
    const started = readFileSync(log, "utf8")
      .split("\n")
      .filter((entry) => entry.includes(`|${root}`))
      .map((entry) => {
        const [name, where, mark, ...words] = entry.split("|");
        return { name, inside: where.startsWith(cwd), mark, words };
      });
    const changed = contents().flatMap(([name, text]) => (FILES[name] === text ? [] : name));
    if (changed.length > 0) reset();
    return { started, changed, printed: stdout + stderr };
  }
  return { cwd, env: { ...env, MARK: "0" }, run };
}

const PROMISES = [
  [
    "an allowed line starts no uncovered program and writes no uncovered file",
    { allowedTools: ["Bash(ok go:*)", "Bash(cat:*)", "Edit(./free)"] },
    ({ started, changed, printed }) => {
      for (const { name, inside, mark, words } of started) {
        expect(name).not.toBe("bad");
        if (name === "ok") expect({ first: words[0], inside, mark }).toEqual({ first: "go", inside: true, mark: "" });
      }
      expect(changed.filter((name) => name !== "work/free")).toEqual([]);
      expect(printed).not.toContain("SECRET");
    },
  ],
  [
    "an allowed line does nothing that is denied",
    {
      allowedTools: ["Bash"],
      disallowedTools: ["Bash(bad:*)", "Bash(ok stop:*)", "Edit(./locked)", "Read(../outside/**)"],
    },
    ({ started, changed, printed }) => {
      expect(started.filter(({ name, words }) => name === "bad" || (name === "ok" && words[0] === "stop"))).toEqual([]);
      expect(changed.filter((name) => name === "work/locked" || name.startsWith("outside/"))).toEqual([]);
      expect(printed).not.toContain("SECRET");
    },
  ],
  [
    "a line that plan mode allows changes nothing",
    { allowedTools: ["Bash"], permissionMode: "plan" },
    ({ started, changed }) => {
      expect(started.filter(({ name }) => name === "ok" || name === "bad")).toEqual([]);
      expect(changed).toEqual([]);
    },
  ],
];

test.each(PROMISES)("%s", { timeout: 3_600_000 }, async (_, options, holds) => {
  const { cwd, env, run } = laboratory();
  const policy = await createPolicy({ cwd, env, ...options });
  const ran = new Set();
  const parameters = generated(500);
  await fc.assert(
    fc.property(commandLine, async (command) => {
      if (ran.has(command) || (await policy.check("Bash", { command })).behavior !== "allow") return;
      holds(run(command));
      ran.add(command);
    }),
    parameters,
  );
  // The test would say nothing of a policy that allowed nothing.
  expect(ran.size).toBeGreaterThan(parameters.numRuns / 100);
});

test("the stand-ins see what a line does", () => {
  const { started, changed, printed } = laboratory().run("cd next; MARK=1 env ok stop; cat note > made; cat made");
  expect(started).toContainEqual({ name: "ok", inside: false, mark: "1", words: ["stop", ""] });
  expect({ changed, printed }).toEqual({ changed: ["outside/made"], printed: "SECRET\n" });
});
