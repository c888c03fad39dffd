// Workers on real servers, for the tests and the benchmark.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client, Connection } from "@temporalio/client";

/** An empty fleet with a database and a queue of its own. `root` holds a built package. */
export async function startFleet({ root, postgres, temporal, queue = "fleet", timeoutMs = 30_000 }) {
  const load = (name) => import(/* @vite-ignore */ pathToFileURL(join(root, `dist/${name}.js`)).href);
  const [sdk, { postgresStore }, { temporalSessions }] = await Promise.all(["index", "postgres", "temporal"].map(load));
  copyFileSync(new URL("worker.mjs", import.meta.url), join(root, "worker.mjs"));

  const { address } = temporal;
  const url = await postgres.newDatabase();
  const store = postgresStore(url);
  const taskQueue = `${queue}-${randomUUID()}`;
  const workspaces = mkdtempSync(join(tmpdir(), "assent-fleet-"));
  const client = new Client({ connection: await Connection.connect({ address }) });
  const sessions = temporalSessions({ client, taskQueue, heartbeatTimeoutMs: timeoutMs });
  const approvals = await sdk.openApprovals({ store });
  const workers = new Set();
  const results = [];

  async function kill(worker, signal = "SIGKILL") {
    if (!workers.has(worker)) return;
    worker.kill(signal);
    await once(worker, "exit");
  }

  function linesOf({ sessionId }, file) {
    const path = join(workspaces, sessionId, file);
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
  }

  return {
    sdk,
    url,
    store,
    client,
    sessions,
    approvals,
    workspaces,
    /** `[sessionId, subtype]` for each result that a worker saw, and for each cancelled activity. */
    results,
    kill,
    async startWorker(more = {}) {
      const settings = { url, address, taskQueue, workspaces, leaseTimeoutMs: timeoutMs, ...more };
      const worker = fork(join(root, "worker.mjs"), [JSON.stringify(settings)], { execArgv: [] });
      workers.add(worker.on("exit", () => workers.delete(worker)));
      const [first] = await Promise.race([once(worker, "message"), once(worker, "exit")]);
      if (first !== "ready") throw new Error("A worker did not start.");
      return worker.on("message", (result) => results.push(result));
    },
    /** Has the scripted model call these commands, a list of them for each step. */
    async run(session, ...steps) {
      mkdirSync(join(workspaces, session.sessionId), { recursive: true });
      await sessions.send(session, JSON.stringify(steps));
    },
    /** The lines that the session's commands wrote to `ran`. */
    ran: (session) => linesOf(session, "ran"),
    /** The pid of the worker that had last opened the session at that time. */
    holderAt: (session, time) =>
      linesOf(session, "holders")
        .map((line) => line.split(" ").map(Number))
        .findLast(([, since]) => since <= time)?.[0],
    async stop() {
      await Promise.all([...workers].map((worker) => kill(worker)));
      await Promise.all([approvals.close(), client.connection.close()]);
      await store.close();
      rmSync(workspaces, { recursive: true, force: true });
    },
  };
}
