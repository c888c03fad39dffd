// The sandbox runtime keeps global state, traps signals and reads the working directory, so it gets a process
// of its own. That process knows no session: it turns a profile into a command line, which the host runs.
import { rmSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { runtime, bash, config, folder, entry } = JSON.parse(process.argv[2]);

/** Ends the relay too. The runtime's own exit handler must not run: it deletes empty, read-only files. */
function end() {
  try {
    rmSync(folder, { recursive: true, force: true });
  } finally {
    process.kill(-process.pid, "SIGKILL");
  }
}
for (const event of ["disconnect", "SIGTERM", "uncaughtException"]) process.on(event, end);

const ready = import(pathToFileURL(runtime).href).then(async ({ SandboxManager }) => {
  await SandboxManager.initialize(config);
  return SandboxManager;
});
// A failure to start is the answer to every request.
ready.catch(() => {});

process.on("message", async ({ id, filesystem }) => {
  try {
    process.send({ id, line: await (await ready).wrapWithSandbox(entry, bash, { filesystem }) });
  } catch (error) {
    process.send({ id, error: error.message });
  }
});
