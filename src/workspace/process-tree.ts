import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { codeOf } from "./files.ts";
import { pacer } from "./pace.ts";
import { MARK } from "./reaper.ts";

/** Time to clean up after SIGTERM: git, for one, removes its lock files. */
const GRACE_MS = 300;
const LONGEST_POLL_MS = 10;
const MARK_VALUE = new RegExp(`${MARK}=([\\d.]+)`);

/** Whether there was such a process or, for a negative id, such a group. */
export function sendSignal(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

/** A `/proc` that was mounted for another pid namespace gives our ids to strangers. */
export function hasOwnProc(): boolean {
  try {
    return readlinkSync("/proc/self") === String(process.pid);
  } catch {
    return false;
  }
}

/** Empty for a process that has gone, or that is not ours to look at. */
function procFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch (error) {
    if (codeOf(error) === "EMFILE" || codeOf(error) === "ENFILE") throw error;
    return "";
  }
}

function liveProcess(pid: number): { parent: number; session: number } | undefined {
  const stat = procFile(pid, "stat");
  const [state, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 4);
  return stat && state !== "Z" ? { parent: Number(parent), session: Number(session) } : undefined;
}

function isAlive(id: number): boolean {
  try {
    return id > 0 ? liveProcess(id) !== undefined : sendSignal(id, 0);
  } catch {
    return sendSignal(id, 0);
  }
}

interface Sighting {
  pid: number;
  parent: number;
  session: number;
  mark: string;
}

async function scan(): Promise<Sighting[]> {
  const sightings: Sighting[] = [];
  const pace = pacer();
  for (const pid of readdirSync("/proc").map(Number).filter(Boolean)) {
    const live = liveProcess(pid);
    if (live) sightings.push({ pid, ...live, mark: MARK_VALUE.exec(procFile(pid, "environ"))?.[1] ?? "" });
    await pace();
  }
  return sightings;
}

let lastScan: Promise<unknown> = Promise.resolve();
let nextScan: Promise<Sighting[]> | undefined;

/** All who ask meanwhile share the next scan. One that is under way could have missed their newest process. */
function sharedScan(): Promise<Sighting[]> {
  nextScan ??= lastScan
    .then(() => new Promise((resolve) => setImmediate(resolve)))
    .then(() => {
      nextScan = undefined;
      const running = scan();
      lastScan = running.catch(() => {});
      return running;
    });
  return nextScan;
}

/** Processes that carry one of the marks or share a leader's session, with all their descendants. */
async function findProcesses(marks: ReadonlySet<string>, leaders: ReadonlySet<number>): Promise<number[]> {
  const sightings = await sharedScan();
  const found = new Set(
    sightings.filter(({ session, mark }) => leaders.has(session) || marks.has(mark)).map(({ pid }) => pid),
  );
  for (const member of found) for (const { pid, parent } of sightings) if (parent === member) found.add(pid);
  return [...found];
}

/** Ends the leaders' groups and, on Linux, whatever left them. */
export async function stopProcesses(marks: ReadonlySet<string>, leaders: ReadonlySet<number>): Promise<void> {
  const groups = [...leaders].map((pid) => -pid);
  let targets: number[] = [];
  // The last round is for what was forked while the one before it looked.
  for (const signal of ["SIGTERM", "SIGKILL", "SIGKILL"] as const) {
    // A host that is out of file descriptors cannot look, but can still signal.
    const found = hasOwnProc() ? await findProcesses(marks, leaders).catch(() => groups) : groups;
    targets = [...new Set([...targets, ...found])].filter(isAlive);
    if (targets.length === 0) return;
    for (const id of signal === "SIGKILL" ? [...groups, ...targets] : targets) sendSignal(id, signal);
    for (let waited = 0; waited < GRACE_MS && targets.some(isAlive);) {
      const pause = Math.min(waited + 1, LONGEST_POLL_MS);
      await new Promise((resolve) => setTimeout(resolve, pause));
      waited += pause;
    }
  }
}
