import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { codeOf } from "./disk.ts";

/** Names one process for good, where a pid alone is used again. */
export interface Holder {
  pid: number;
  /** Where that pid has its meaning: this boot and container, or off Linux this host. */
  scope: string;
  /** On Linux its start in clock ticks. Elsewhere a time, in milliseconds, by which it had started. */
  started: number;
}

const LINUX = process.platform === "linux";
let self: Holder | undefined;

export function thisProcess(): Holder {
  self ??= LINUX
    ? {
        pid: process.pid,
        scope: `${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()} ${readlinkSync("/proc/self/ns/pid")}`,
        started: startTicks("self") ?? 0,
      }
    : { pid: process.pid, scope: hostname(), started: Date.now() };
  return self;
}

/** A process out of our sight counts as dead. If it is not, the log's own check stops the second writer. */
export function isAlive({ pid, scope, started }: Holder): boolean {
  if (scope !== thisProcess().scope) return false;
  return LINUX ? startTicks(pid) === started : startedBy(pid, started);
}

/** Undefined for a process that has ended, reaped or not. */
function startTicks(pid: number | "self"): number | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    // The fields after the program's name, which may itself hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" || fields[0] === "X" ? undefined : Number(fields[19]);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ESRCH") throw error;
    return undefined;
  }
}

function startedBy(pid: number, time: number): boolean {
  const { stdout, error } = process
    .getBuiltinModule("child_process")
    .spawnSync("/bin/ps", ["-o", "stat=,lstart=", "-p", String(pid)], {
      encoding: "utf8",
      env: { LC_ALL: "C", TZ: "UTC" },
    });
  if (error) throw error;
  const [state = "", ...start] = stdout.trim().split(/\s+/);
  return state !== "" && !state.startsWith("Z") && Date.parse(`${start.join(" ")} UTC`) <= time;
}
