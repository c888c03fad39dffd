// The sandbox runtime keeps global state, traps signals and reads the working directory, so it gets a process
// of its own. That process knows no session: it turns a profile into a command line, which the host runs.
// Since it outlives a host that is killed, it also clears up after the commands that were running then.
import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const { runtime, bash, config, folder, entry } = JSON.parse(process.argv[2]);

/** Bubblewrap ends with its parent, and takes a moment to. */
const DYING_MS = 50;
const MAX_PASSES = 10_000;
const orphans = new Map();

async function clearUp() {
  if (orphans.size === 0) return;
  const [{ disarmAfter, removePlaceholder }] = await Promise.all([import("./orphans.ts"), setTimeout(DYING_MS)]);
  const placeholders = [...orphans.values()].flatMap((orphan) => orphan.placeholders);
  for (const path of placeholders.sort().reverse()) removePlaceholder(path);
  await Promise.allSettled([...orphans.values()].map(disarmAfter));
}

/** Ends the relay too. The runtime's own exit handler must not run: it deletes empty, read-only files. */
function end() {
  try {
    // `rmSync` stops in silence at an entry that has just gone, such as a socket that its owner unlinked.
    for (let pass = 0; pass < MAX_PASSES && existsSync(folder); pass++)
      rmSync(folder, { recursive: true, force: true });
  } finally {
    process.kill(-process.pid, "SIGKILL");
  }
}
process.on("disconnect", () => clearUp().finally(end));
for (const event of ["SIGTERM", "uncaughtException"]) process.on(event, end);

const ready = import(pathToFileURL(runtime).href).then(async ({ SandboxManager }) => {
  await SandboxManager.initialize(config);
  return SandboxManager;
});
// A failure to start is the answer to every request.
ready.catch(() => {});

/** The runtime gives a quoted line with another inside it. Unquoting both once spares every command two shells. */
function wordsOf(line) {
  const printed = execFileSync(bash, ["--norc", "-c", `printf '%s\\0' ${line}`], { encoding: "utf8" });
  const words = printed.split("\0").slice(0, -1);
  const inner = words.at(-1);
  return inner.startsWith(`${bash} -c '`) ? [...words.slice(0, -3), ...wordsOf(inner)] : words;
}

process.on("message", async ({ id, filesystem, orphan }) => {
  if (orphan) return orphans.set(id, orphan);
  if (!filesystem) return orphans.delete(id);
  try {
    process.send({ id, words: wordsOf(await (await ready).wrapWithSandbox(entry, bash, { filesystem })) });
  } catch (error) {
    process.send({ id, error: error.message });
  }
});
