// Usage: warm.mjs <sdk> <workload> <size>. One workload of the main table, after a warm-up.
import { existsSync, rmSync } from "node:fs";
import { median, memoryKb, syncClock } from "./probes.mjs";
import { check, reportIn, script } from "./script.mjs";

const [sdk, workload, size] = process.argv.slice(2);
const synced = syncClock();
const { default: turn } = await import(`./sdks/${sdk}.mjs`);
// Each of its sessions is a process: there is nothing to warm, and no room for hundreds.
const spawns = sdk === "claude";
const ASKS_ABOUT_READS = ["assent", "assent-unlogged", "floor-logged"];

async function timedTurn(prompt, onDelta) {
  let approvals = 0;
  const [began, syncedBefore] = [performance.now(), synced()];
  const { text, close } = await turn(prompt, { approve: async () => void approvals++, onDelta });
  const measured = { text, approvals, ms: performance.now() - began, sync: synced() - syncedBefore };
  await close?.();
  return measured;
}

/** The median of `times` samples, after as many again that are thrown away. */
async function sampled(times, sample) {
  const samples = [];
  for (let n = 0; n < 2 * times; n++) samples.push(await sample());
  const kept = samples.slice(times);
  return { value: median(kept.map(({ value }) => value)), sync: median(kept.map(({ sync }) => sync)) };
}

async function steps(kind, count) {
  rmSync("made.txt", { force: true });
  const { text, approvals, sync } = await timedTurn(script(kind, count));
  const asks = kind === "bash" || ASKS_ABOUT_READS.includes(sdk);
  check(approvals === (asks ? count : 0), `${approvals} approvals for ${count} calls`);
  check(existsSync("made.txt") === (kind === "bash"), "the commands wrote nothing");
  return { value: reportIn(text).ms / count, sync: sync / count };
}

async function whileWaiting(count, measure) {
  const [allWaiting, answered] = [Promise.withResolvers(), Promise.withResolvers()];
  let waiting = 0;
  function approve() {
    if (++waiting === count) allWaiting.resolve();
    return answered.promise;
  }
  const turns = Array.from({ length: count }, () => turn(script("bash", 1), { approve }));
  await Promise.race([allWaiting.promise, ...turns]);
  check(waiting === count, `${waiting} of ${count} sessions asked`);
  const measured = await measure();
  answered.resolve();
  for (const { text, close } of await Promise.all(turns)) {
    reportIn(text);
    await close?.();
  }
  return measured;
}

const WORKLOADS = {
  session: (count) =>
    sampled(spawns ? 3 : count, async () => {
      const { text, ms, sync } = await timedTurn(script("say", 1));
      check(text === "content-1.", text);
      return { value: ms, sync };
    }),
  async read(count) {
    if (count <= 50) return sampled(spawns ? 1 : 3, () => steps("read", count));
    if (!spawns) await steps("read", 150);
    return steps("read", count);
  },
  bash: (count) => sampled(spawns ? 1 : 3, () => steps("bash", count)),
  deltas: (count) =>
    sampled(1, async () => {
      let delivered = 0;
      const { text, ms, sync } = await timedTurn(script("deltas", count), () => delivered++);
      check(delivered === count && text.trim() === "word ".repeat(count).trim(), `${delivered} deltas`);
      return { value: ms, sync };
    }),
  async memory(most) {
    const count = spawns ? 8 : most;
    await whileWaiting(spawns ? 1 : 20, () => {});
    // The second half alone counts, so that what all sessions share is left out.
    return whileWaiting(count / 2, async () => {
      const before = await memoryKb();
      return { value: ((await whileWaiting(count / 2, memoryKb)) - before) / (count / 2) };
    });
  },
};

console.log(JSON.stringify(await WORKLOADS[workload](Number(size))));
process.exit();
