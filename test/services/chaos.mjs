import { setTimeout as sleep } from "node:timers/promises";

const STEPS = [["a", "b"], ["c"]];
const commandFor = (name) => `echo ${name} >> ran`;
/** Three sessions in ten have a call denied. */
const isAllowed = (sessionId, command) => !(command === commandFor("b") && /[0-2]$/.test(sessionId));

/** Spreads troubles evenly over the answers. Resolves to the time at which each worker was killed or frozen, by pid. */
async function makeTrouble(fleet, postgres, workers, progress, frozenMs) {
  const struckAt = new Map();
  const replace = async (n, signal) => {
    if (signal === "SIGKILL") struckAt.set(workers[n].pid, Date.now());
    await fleet.kill(workers[n], signal);
    workers[n] = await fleet.startWorker();
  };
  const freeze = async (worker) => {
    struckAt.set(worker.pid, Date.now());
    worker.kill("SIGSTOP");
    await sleep(frozenMs);
    worker.kill("SIGCONT");
  };
  let thawed;
  const kill = (n) => () => replace(n, "SIGKILL");
  const shutDown = (n) => () => replace(n, "SIGTERM");
  const freezeMeanwhile = () => {
    thawed = freeze(workers[2]);
  };
  const troubles = [kill(0), kill(1), freezeMeanwhile, kill(0), postgres.restart, kill(1), shutDown(0), kill(0)];
  for (const [index, trouble] of troubles.entries()) {
    await progress((index + 1) / (troubles.length + 1));
    await trouble();
  }
  await Promise.all([thawed, progress(1)]);
  return struckAt;
}

/** What is wrong with one session, by its audit trail and by what its commands really did. */
async function inspect(fleet, session, answers, struckAt) {
  const { store, sdk } = fleet;
  const records = await sdk.audit({ store, sessionId: session.sessionId });
  const last = (await sdk.readSession(session.sessionId, { store })).findLast(({ type }) => type === "result");
  const faults = last?.subtype === "success" && records.length === 3 ? [] : ["did not finish"];
  for (const name of STEPS.flat()) {
    const {
      requests = [],
      outcome,
      startedAt,
      endedAt,
    } = records.find(({ input }) => input.command === commandFor(name)) ?? {};
    const given = answers.get(requests[0]?.id);
    const runs = fleet.ran(session).filter((line) => line === name).length;
    if (requests.length !== 1 || !given || requests[0].ending?.answer?.behavior !== given) faults.push(`lost ${name}`);
    if (runs > 1) faults.push(`ran ${name} twice`);
    if (runs > 0 && given !== "allow") faults.push(`ran ${name} unapproved`);
    // Only a call whose worker was killed or frozen under it may end without its result.
    const struck = struckAt?.get(fleet.holderAt(session, startedAt)) <= endedAt;
    const sound =
      given === "allow" ? (outcome === "unknown" ? struck : outcome === "succeeded" && runs > 0) : outcome === "denied";
    if (!sound) faults.push(`${name} ended as ${outcome} after ${runs} runs`);
  }
  const unknown = records.filter(({ outcome }) => outcome === "unknown").length;
  return { faults: faults.map((fault) => `${session.sessionId}: ${fault}`), unknown };
}

/**
 * Runs `count` sessions of three requests each on three workers. With `frozenMs`, five workers are killed meanwhile,
 * one is shut down, one is frozen for that long, and Postgres crashes.
 */
export async function runSessions({ fleet, postgres, count, frozenMs }) {
  const workers = await Promise.all([0, 1, 2].map(() => fleet.startWorker()));
  const run = Math.random().toString(36).slice(2);
  const sessions = Array.from({ length: count }, (_, n) => ({ sessionId: `${run}-${n}`, tenant: `tenant${n % 5}` }));
  const total = count * STEPS.flat().length;
  const answers = new Map();
  /** Answers are held back at the next trouble's mark, so that each trouble meets sessions at work. */
  let allowance = frozenMs ? 0 : total;

  async function answerAll() {
    while (answers.size < total) {
      const limit = Math.min(20, allowance - answers.size);
      const page = limit > 0 ? await fleet.approvals.list({ limit }) : [];
      const answer = async ({ id, sessionId, input }) => {
        const behavior = isAllowed(sessionId, input.command) ? "allow" : "deny";
        await fleet.approvals.answer(id, { behavior }, { by: "chaos" });
        answers.set(id, behavior);
      };
      await (page.length > 0 ? Promise.all(page.map(answer)) : sleep(20));
    }
  }

  async function progress(share) {
    allowance = Math.ceil(total * share);
    while (answers.size < allowance) await sleep(5);
    await sleep(Math.random() * 200);
  }

  const inBatches = async (work) => {
    const results = [];
    for (let at = 0; at < count; at += 20) results.push(...(await Promise.all(sessions.slice(at, at + 20).map(work))));
    return results;
  };

  const start = performance.now();
  const [struckAt] = await Promise.all([
    frozenMs ? makeTrouble(fleet, postgres, workers, progress, frozenMs) : undefined,
    inBatches((session) => fleet.run(session, ...STEPS.map((names) => names.map(commandFor)))),
    answerAll(),
  ]);
  await inBatches((session) => fleet.sessions.finished(session));
  const seconds = (performance.now() - start) / 1000;
  const reports = await inBatches((session) => inspect(fleet, session, answers, struckAt));
  return {
    seconds,
    answers: answers.size,
    unknown: reports.reduce((sum, { unknown }) => sum + unknown, 0),
    faults: reports.flatMap(({ faults }) => faults),
  };
}
