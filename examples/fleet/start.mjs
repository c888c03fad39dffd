// One web server and two workers. Postgres and Temporal must be running: see docs/scaling.md.
import { fork } from "node:child_process";

const children = ["server.mjs", "worker.mjs", "worker.mjs"].map((file) => fork(new URL(file, import.meta.url)));

function stop() {
  for (const child of children) child.kill();
}

process.on("SIGINT", stop).on("SIGTERM", stop);
// A worker may be killed to see the other take over; without the server there is nothing to see.
children[0].on("exit", (code) => {
  process.exitCode = code ?? 0;
  stop();
});
