import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { afterAll, onTestFinished } from "vitest";
import { projectRoot } from "../support/built.ts";

mkdirSync(join(projectRoot, ".cache"), { recursive: true });
const folder = mkdtempSync(join(projectRoot, ".cache", "actor-"));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

export const actorScript = join(folder, "actor.mjs");
buildSync({
  entryPoints: [join(projectRoot, "test/stores/actor.mjs")],
  outfile: actorScript,
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
});

/** Starts actor.mjs at a store's folder or URL. `shell` is a line that runs it as "$@". */
export async function startActor(place, { shell = 'exec "$@"', script = actorScript } = {}) {
  const child = spawn("bash", ["-c", shell, "bash", process.execPath, script, place], {
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  });
  const printed = child.stdout.setEncoding("utf8").toArray();
  const exited = once(child, "exit");
  const reply = async () => (await once(child, "message"))[0];
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(kill);
  return {
    pid: (await reply()).value,
    child,
    kill,
    output: async () => (await printed).join(""),
    ask(...message) {
      child.send(message);
      return reply();
    },
    /** Resolves to the exit code once nothing keeps the process alive. */
    async leave() {
      child.disconnect();
      return (await exited)[0];
    },
  };
}
