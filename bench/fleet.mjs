// The figures of docs/scaling.md, on servers that it starts itself.
// Usage: node bench/fleet.mjs [store] [temporal] [chaos]
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { runSessions } from "../test/services/chaos.mjs";
import { startFleet } from "../test/services/fleet.mjs";
import { sql, startPostgres, startTemporal } from "../test/services/servers.mjs";
import { answered, entry, info, request } from "../test/stores/samples.mjs";

const report = (name, value) => console.log(`${name}: ${value}`);

/** `work(n)` may return a time of its own. */
async function reportTimes(name, runs, work) {
  const times = [];
  for (let n = 0; n < runs; n++) {
    const start = performance.now();
    const own = await work(n);
    times.push(typeof own === "number" ? own : performance.now() - start);
  }
  const at = (share) => times.toSorted((a, b) => a - b)[Math.floor(runs * share)].toFixed(1);
  report(name, `median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms`);
}

/** Parks requests `from` to `to`, one for each session, among 100 tenants. */
async function park(url, from, to) {
  const rows = "from generate_series($1::int, $2) as n";
  const sessions = `insert into assent_sessions (id, cwd, tenant, created_at) select 'p' || n, '/project', 't' || n % 100, 0`;
  await sql(url, `${sessions} ${rows}`, [from, to]);
  const requests = `insert into assent_requests (id, session_id, tenant, request)
    select 'q' || lpad(n::text, 8, '0'), 'p' || n, 't' || n % 100, $3`;
  await sql(url, `${requests} ${rows}`, [
    from,
    to,
    JSON.stringify(request("q", "p", { preview: "+ line\n".repeat(80) })),
  ]);
  await sql(url, "analyze");
}

async function measureStore({ url, store, approvals }) {
  await store.sessions({});
  for (const [from, to] of [
    [1, 100_000],
    [100_001, 1_000_000],
  ]) {
    await park(url, from, to);
    const after = (n) => `q${String(Math.floor((n * to) / 120)).padStart(8, "0")}`;
    await reportTimes(`A page of 100 among ${to} parked`, 100, (n) => approvals.list({ after: after(n), limit: 100 }));
    await reportTimes("  for one tenant", 100, (n) => approvals.list({ tenant: `t${n}`, after: after(n), limit: 100 }));
  }
  const [{ size }] = await sql(url, "select pg_size_pretty(pg_total_relation_size('assent_requests')) as size");
  report("Their table and its indexes", size);

  const [sessions, each] = [20, 250];
  const start = performance.now();
  const approve = async (_, session) => {
    const lease = await store.create(info(`s${session}`), []);
    for (let n = 0; n < each; n++) {
      const id = `r${session}-${n}`;
      await lease.append([entry("request")]);
      await lease.publish(request(id, `s${session}`));
      await store.settle(id, answered("ann"));
      for (const fact of ["ending", "start", "result"]) await lease.append([entry(fact)], { sync: true });
    }
    await lease.release();
  };
  await Promise.all(Array.from({ length: sessions }, approve));
  report(
    "Approvals a second, the store's writes alone",
    Math.round((sessions * each * 1000) / (performance.now() - start)),
  );
}

async function measureTemporal(fleet) {
  const { seconds, answers, faults } = await runSessions({ fleet, count: 200 });
  report("Approvals a second, end to end", `${Math.round(answers / seconds)} (${faults.length} faults)`);
  await reportTimes("From an answer to its command's run", 40, async (n) => {
    const session = { sessionId: `timed${n}` };
    await fleet.run(session, ["echo now >> ran"]);
    while (!fleet.results.some(([id]) => id === session.sessionId)) await sleep(10);
    await sleep(300);
    const [{ id }] = await fleet.approvals.list(session);
    const answeredAt = Date.now();
    await fleet.approvals.answer(id, { behavior: "allow" });
    await fleet.sessions.finished(session);
    return statSync(join(fleet.workspaces, session.sessionId, "ran")).mtimeMs - answeredAt;
  });
}

async function measureChaos(fleet, postgres) {
  const outcome = await runSessions({ fleet, postgres, count: 1000, frozenMs: 15_000 });
  report("1,000 sessions in trouble", JSON.stringify(outcome));
  if (outcome.faults.length > 0) process.exitCode = 1;
}

const PARTS = { store: measureStore, temporal: measureTemporal, chaos: measureChaos };
const asked = process.argv.slice(2);
if (!asked.every((name) => name in PARTS)) throw new Error(`Name any of: ${Object.keys(PARTS).join(", ")}.`);

const project = fileURLToPath(new URL("..", import.meta.url));
mkdirSync(join(project, ".cache"), { recursive: true });
const root = mkdtempSync(join(project, ".cache", "fleet-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));
copyFileSync(join(project, "package.json"), join(root, "package.json"));
execFileSync(process.execPath, [join(project, "scripts/build.mjs"), join(root, "dist")], { stdio: "inherit" });
const [postgres, temporal] = await Promise.all([startPostgres({ fsync: true }), startTemporal()]);
try {
  for (const name of asked.length > 0 ? asked : Object.keys(PARTS)) {
    const fleet = await startFleet({ root, postgres, temporal, timeoutMs: 5000 });
    await PARTS[name](fleet, postgres).finally(fleet.stop);
  }
} finally {
  await Promise.all([postgres.stop(), temporal.stop()]);
}
