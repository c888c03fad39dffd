import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, scriptedModel } from "assent-sdk/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { builtPackage, projectRoot } from "../support/built.ts";
import { folder } from "../support/folder.ts";
import { runSessions } from "./chaos.mjs";
import { startFleet } from "./fleet.mjs";
import { freePort, sql, startPostgres, startTemporal } from "./servers.mjs";

const { root, cli } = builtPackage();
const [postgres, temporal] = await Promise.all([startPostgres(), startTemporal({ longHistory: 100 })]);
afterAll(() => Promise.all([postgres.stop(), temporal.stop()]));

const ALLOW = { behavior: "allow" };
const SLOWLY = { timeout: 90_000, interval: 50 };
const note = (word) => `echo ${word} >> ran`;
/** Notes its start, and then runs until its workspace goes or has a file `enough`. */
const LINGER = `${note("began")}; while [ -e ran ] && [ ! -e enough ]; do sleep 0.1; done`;
/** A worker that keeps its sessions however slow the machine is. */
const PATIENT = { leaseTimeoutMs: 600_000 };

async function newFleet(options = {}) {
  const fleet = await startFleet({ root, postgres, temporal, ...options });
  onTestFinished(fleet.stop);
  /** The session's open requests, once it has `count` of them. */
  const asked = async ({ sessionId }, count = 1) => {
    await expect.poll(() => fleet.approvals.list({ sessionId }), SLOWLY).toHaveLength(count);
    return fleet.approvals.list({ sessionId });
  };
  return {
    ...fleet,
    asked,
    allowNext: async (session) => fleet.approvals.answer((await asked(session))[0].id, ALLOW),
    parked: ({ sessionId }) => expect.poll(() => fleet.results, SLOWLY).toContainEqual([sessionId, "approval_pending"]),
    outcomes: async ({ sessionId }) =>
      (await fleet.sdk.audit({ store: fleet.store, sessionId })).map(({ outcome }) => outcome),
  };
}

const historyOf = async (fleet, workflowId) =>
  (await fleet.client.workflow.getHandle(workflowId).fetchHistory()).events;

test("a parked session holds no worker, an answer wakes it, and its transcript stays out of Temporal", async () => {
  const fleet = await newFleet({ queue: "narrow" });
  await fleet.startWorker();
  const [first, second] = [{ sessionId: "first" }, { sessionId: "second" }];
  await fleet.run(first, [`${note("one")}; printf 'out%s\\0' put`]);
  await fleet.run(second, [note("two")]);
  await fleet.parked(first);
  await fleet.allowNext(second);
  await fleet.sessions.finished(second);
  expect([fleet.ran(first), fleet.ran(second)]).toEqual([[], ["two"]]);

  await fleet.allowNext(first);
  await fleet.sessions.finished(first);
  expect(JSON.stringify(await fleet.sdk.readSession("first", { store: fleet.store }))).toContain("output");
  const payloads = JSON.stringify(await historyOf(fleet, "assent/first")).match(/(?<="data":")[^"]+/g);
  const history = payloads.map((data) => Buffer.from(data, "base64")).join();
  expect(history).toContain("promptSent");
  expect(history).not.toMatch(/output|Finished/);
});

test("prompts wait behind a parked turn, run once each, and start a finished session again", async () => {
  const fleet = await newFleet();
  await fleet.startWorker();
  const session = { sessionId: "queue" };
  await fleet.run(session, [note("one")]);
  await fleet.parked(session);
  const prompt = {
    type: "user",
    uuid: crypto.randomUUID(),
    message: { role: "user", content: `[["${note("two")}"]]` },
  };
  for (const _ of [1, 2]) await fleet.sessions.send(session, prompt);
  for (const _ of [1, 2]) await fleet.allowNext(session);
  await fleet.sessions.finished(session);
  await fleet.run(session, [note("three")]);
  await fleet.allowNext(session);
  await fleet.sessions.finished(session);
  expect(fleet.ran(session)).toEqual(["one", "two", "three"]);
});

test("an answer from the command, given while no relay runs, wakes its session later", async () => {
  const fleet = await newFleet();
  const deaf = await fleet.startWorker({ relay: false });
  const session = { sessionId: "outbox", tenant: "acme" };
  await fleet.run(session, [note("one")]);
  await fleet.parked(session);
  const [{ id }] = await fleet.asked(session);
  const assent = (...args) =>
    execFileSync(process.execPath, [cli, ...args, "--store", fleet.url], { encoding: "utf8" });
  expect(assent("approvals", "--json", "--tenant", "acme")).toContain(id);
  expect(assent("approvals", "--json", "--tenant", "other")).not.toContain(id);
  assent("approvals", "allow", id);
  await fleet.kill(deaf);
  await fleet.startWorker();
  await fleet.sessions.finished(session);
  expect(fleet.ran(session)).toEqual(["one"]);
  expect(assent("audit", "outbox", "--json")).toContain("succeeded");
});

test("a deadline is a timer in the workflow, and denies", async () => {
  const fleet = await newFleet();
  await fleet.startWorker({ relay: false });
  const session = { sessionId: "hurried" };
  await fleet.run(session, [note("late")]);
  await fleet.sessions.finished(session);
  const [{ requests }] = await fleet.sdk.audit({ store: fleet.store, sessionId: "hurried" });
  expect([requests[0].ending.outcome, fleet.ran(session)]).toEqual(["expired", []]);
  expect((await historyOf(fleet, "assent/hurried")).some((event) => event.timerFiredEventAttributes)).toBe(true);
});

test("an interrupt ends a parked turn or a running one, and the next prompt goes on", async () => {
  const fleet = await newFleet();
  await fleet.startWorker();
  const session = { sessionId: "interrupted" };
  await fleet.run(session, [note("never")]);
  await fleet.parked(session);
  await fleet.sessions.interrupt(session);
  await fleet.sessions.finished(session);
  expect(await fleet.approvals.list()).toEqual([]);

  await fleet.run(session, [LINGER], [note("never")]);
  await fleet.allowNext(session);
  await expect.poll(() => fleet.ran(session), SLOWLY).toEqual(["began"]);
  await fleet.sessions.interrupt(session);
  await fleet.run(session, [note("next")]);
  await fleet.allowNext(session);
  await fleet.sessions.finished(session);
  expect(fleet.ran(session)).toEqual(["began", "next"]);
});

test("orders that come before any worker keep their order", async () => {
  const fleet = await newFleet();
  const session = { sessionId: "early" };
  await fleet.run(session, [note("never")]);
  await fleet.sessions.interrupt(session);
  await fleet.run(session, [note("nor this")]);
  await fleet.run(session, [note("kept")]);
  for (const _ of ["click", "click"]) await fleet.sessions.interrupt(session);
  await fleet.startWorker();
  await fleet.allowNext(session);
  await fleet.sessions.finished(session);
  expect(fleet.ran(session)).toEqual(["kept"]);
});

test("cancelling the workflow ends its requests", async () => {
  const fleet = await newFleet();
  await fleet.startWorker();
  const session = { sessionId: "cancelled" };
  await fleet.run(session, [note("never")]);
  const [{ id }] = await fleet.asked(session);
  await fleet.client.workflow.getHandle("assent/cancelled").cancel();
  await expect(fleet.sessions.finished(session)).rejects.toThrow(/cancelled/);
  expect((await fleet.approvals.get(id)).ending.outcome).toBe("interrupted");
});

test("when a worker is killed in mid-call another goes on, and the call is unknown and not run again", async () => {
  const fleet = await newFleet({ timeoutMs: 3000 });
  const worker = await fleet.startWorker(PATIENT);
  const session = { sessionId: "killed" };
  await fleet.run(session, [LINGER], [note("next")]);
  await fleet.allowNext(session);
  await expect.poll(() => fleet.ran(session), SLOWLY).toEqual(["began"]);
  await Promise.all([fleet.kill(worker), fleet.startWorker(PATIENT)]);
  await fleet.allowNext(session);
  await fleet.sessions.finished(session);
  expect(fleet.ran(session)).toEqual(["began", "next"]);
  expect(await fleet.outcomes(session)).toEqual(["unknown", "succeeded"]);
});

async function missHeartbeats(fleet, worker, { sessionId }) {
  const workflow = fleet.client.workflow.getHandle(`assent/${sessionId}`);
  const attempt = async () => (await workflow.describe()).raw.pendingActivities[0].attempt;
  const before = await attempt();
  worker.kill("SIGSTOP");
  await expect.poll(attempt, SLOWLY).toBeGreaterThan(before);
  worker.kill("SIGCONT");
}

test.each([
  ["is shut down", (_fleet, worker) => worker.kill("SIGTERM")],
  ["misses its heartbeats", missHeartbeats],
])("a worker that %s finishes its running call, and the next approved one runs too", async (_, trouble) => {
  const fleet = await newFleet({ timeoutMs: 3000 });
  const worker = await fleet.startWorker(PATIENT);
  const session = { sessionId: crypto.randomUUID() };
  await fleet.run(session, [LINGER, note("next")]);
  for (const { id } of (await fleet.asked(session, 2)).reverse()) await fleet.approvals.answer(id, ALLOW);
  await expect.poll(() => fleet.ran(session), SLOWLY).toEqual(["began"]);
  await trouble(fleet, worker, session);
  await expect.poll(() => fleet.results, SLOWLY).toContainEqual([session.sessionId, "activity_cancelled"]);
  writeFileSync(join(fleet.workspaces, session.sessionId, "enough"), "");
  await fleet.startWorker(PATIENT);
  await fleet.sessions.finished(session);
  expect(await fleet.outcomes(session)).toEqual(["succeeded", "succeeded"]);
  expect(fleet.ran(session)).toEqual(["began", "next"]);
});

test("a turn whose end could not be stored is taken up again", async () => {
  const fleet = await newFleet();
  await fleet.startWorker();
  await fleet.store.sessions({});
  await sql(fleet.url, "alter table assent_log add constraint refuse check (entries not like '%turn_end%')");
  const session = { sessionId: "unstored" };
  await fleet.run(session);
  await expect.poll(() => fleet.results, SLOWLY).toContainEqual(["unstored", "error_during_execution"]);
  await sql(fleet.url, "alter table assent_log drop constraint refuse");
  await fleet.sessions.finished(session);
  expect(await fleet.sdk.listSessions({ store: fleet.store })).toMatchObject([{ status: "idle" }]);
});

test.each([
  ["another tenant", "other", "session_exists"],
  ["no tenant", undefined, "invalid_option"],
])("a prompt that names %s cannot reach a tenant's session", async (_, named, type) => {
  const fleet = await newFleet();
  await fleet.startWorker();
  const [owner, stranger] = ["acme", named].map((tenant) => ({ sessionId: type, tenant }));
  await fleet.run(owner, [note("mine")]);
  await fleet.parked(owner);
  await fleet.run(stranger, [note("theirs")]);
  await expect(fleet.sessions.finished(stranger)).rejects.toMatchObject({
    cause: { cause: { type } },
  });
  await fleet.allowNext(owner);
  await fleet.sessions.finished(owner);
  expect(fleet.ran(owner)).toEqual(["mine"]);
});

test("a prompt that the session refuses is reported, and the one behind it still runs", async () => {
  const fleet = await newFleet();
  const session = { sessionId: "refused" };
  await fleet.sessions.send(session, { type: "user", message: { role: "user", content: [{ type: "video" }] } });
  await fleet.run(session, [note("next")]);
  await fleet.startWorker();
  await fleet.allowNext(session);
  await expect(fleet.sessions.finished(session)).rejects.toMatchObject({
    cause: { cause: { type: "invalid_option" } },
  });
  expect(fleet.ran(session)).toEqual(["next"]);
});

test("a session that was parked by hand is taken over, and a long history is handed on", async () => {
  const fleet = await newFleet();
  await fleet.startWorker();
  const session = { sessionId: "adopted" };
  const cwd = join(fleet.workspaces, session.sessionId);
  mkdirSync(cwd);
  const model = scriptedModel([call("Bash", { command: note("one") })]);
  const canUseTool = () => ({ behavior: "defer" });
  const byHand = await fleet.sdk.createSession({ ...session, store: fleet.store, cwd, model, canUseTool });
  await byHand.send("[]");
  await byHand.idle();
  await byHand.close();

  await fleet.run(session, [note("two")]);
  const wakeAgain = async () => {
    await fleet.sessions.resume(session);
    return (await historyOf(fleet, "assent/adopted"))[0].workflowExecutionStartedEventAttributes
      .continuedExecutionRunId;
  };
  await expect.poll(wakeAgain, SLOWLY).toBeTruthy();
  for (const _ of [1, 2]) await fleet.allowNext(session);
  await fleet.sessions.finished(session);
  expect(fleet.ran(session)).toEqual(["one", "two"]);
});

test("a bad order is refused before it reaches Temporal", async () => {
  const { sessions } = await newFleet();
  const orders = [
    ["s", "Hello"],
    [{ sessionId: "../s" }, "Hello"],
    [{ sessionId: "s", tenant: "" }, "Hello"],
    [{ sessionId: "s" }, ""],
    [{ sessionId: "s" }, "x".repeat(1_000_001)],
  ];
  for (const order of orders) await expect(sessions.send(...order)).rejects.toMatchObject({ code: "invalid_option" });
});

test("sessions finish while workers are killed and frozen and Postgres crashes", async () => {
  const fleet = await newFleet({ timeoutMs: 8000 });
  const report = await runSessions({ fleet, postgres, count: 40, frozenMs: 12_000 });
  expect(report).toMatchObject({ answers: 120, faults: [] });
});

test("the fleet example takes a prompt, shows its request to its tenant alone, and runs it once allowed", async () => {
  const fleet = await newFleet();
  const [port, workspaces] = [await freePort(), folder()];
  cpSync(join(projectRoot, "examples/fleet"), join(root, "fleet"), { recursive: true });
  const settings = { DATABASE_URL: fleet.url, TEMPORAL_ADDRESS: temporal.address, WORKSPACES: workspaces };
  const env = { ...process.env, ...settings, PORT: port, FLEET_PASSWORD: "open-sesame" };
  const example = spawn(process.execPath, [join(root, "fleet/start.mjs")], {
    env,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(example, "exit");
  onTestFinished(async () => {
    example.kill();
    await exited;
  });
  await once(example.stdout, "data");
  const as = (login, path, init) =>
    fetch(`http://127.0.0.1:${port}${path}`, {
      ...init,
      headers: { authorization: `Basic ${btoa(login)}`, ...init?.headers },
    });

  const { sessionId } = await (await as("first:open-sesame", "/sessions", { method: "POST", body: "Hello" })).json();
  const [{ id }] = await fleet.asked({ sessionId });
  expect((await as("first:wrong", "/inbox")).status).toBe(401);
  expect((await as("second:open-sesame", `/sessions/${sessionId}`)).status).toBe(404);
  const answer = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(ALLOW) };
  expect((await as("second:open-sesame", `/inbox?api=answer&id=${id}`, answer)).status).toBe(404);
  expect((await as("first:open-sesame", `/inbox?api=answer&id=${id}`, answer)).status).toBe(200);
  await fleet.sessions.finished({ sessionId, tenant: "first" });
  expect(await (await as("first:open-sesame", `/sessions/${sessionId}`)).text()).toContain("That is all.");
  expect(readFileSync(join(workspaces, sessionId, "visits.txt"), "utf8").split("\n")).toHaveLength(2);
});
