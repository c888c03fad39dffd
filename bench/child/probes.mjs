import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Gives a clock that runs only while a disk sync is under way. Call it before loading the SDK. */
export function syncClock() {
  let [total, active, since] = [0, 0, 0];
  const start = () => {
    if (active++ === 0) since = performance.now();
  };
  const stop = () => {
    if (--active === 0) total += performance.now() - since;
  };
  for (const name of ["fsync", "fdatasync"]) {
    const [later, now] = [fs[name], fs[`${name}Sync`]];
    fs[name] = (fd, done) => {
      start();
      later(fd, (error) => {
        stop();
        done(error);
      });
    };
    fs[`${name}Sync`] = (fd) => {
      start();
      now(fd);
      stop();
    };
  }
  syncBuiltinESMExports();
  return () => total;
}

/** The proportional set size of a process's descendants, in KB. Only Linux tells. */
function descendantsKb(pid) {
  if (process.platform !== "linux") return 0;
  const children = fs.readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
  const own = (child) =>
    Number(fs.readFileSync(`/proc/${child}/smaps_rollup`, "utf8").match(/^Pss: +(\d+)/m)?.[1] ?? 0);
  return children.reduce((sum, child) => sum + own(child) + descendantsKb(child), 0);
}

/** The live heap and buffers of this process, and all the memory of those that it started. */
export async function memoryKb() {
  for (let pass = 0; pass < 3; pass++) {
    await sleep(20);
    globalThis.gc();
  }
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 1024 + descendantsKb(process.pid);
}

/** Runs `work`, and gives its result, its time, and the longest that it kept a timer waiting. */
export async function timed(work) {
  const began = performance.now();
  let [tick, stall] = [began, 0];
  function beat() {
    stall = Math.max(stall, performance.now() - tick);
    tick = performance.now();
  }
  const timer = setInterval(beat, 1);
  const result = await work();
  beat();
  clearInterval(timer);
  return { result, ms: tick - began, stall };
}

export async function medianMs(times, work) {
  const samples = [];
  for (let n = 0; n < times; n++) samples.push((await timed(() => work(n))).ms);
  return median(samples);
}
