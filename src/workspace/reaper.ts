import { openSync, unlinkSync, writeSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Every process that we start inherits this variable, which finds it again after it has left its
 * group and its parent. The name is this host's own, so the marks of nested hosts add up.
 */
export const MARK = `ASSENT_RUN_${process.pid}_${Math.random().toString(36).slice(2, 10)}`;

// Sleeps until its input ends, which happens however the host dies. Only then does it read the list of processes.
const SCRIPT = `
read -r nothing
read -r watched <&3
tree() {
  echo "$1 -$1"
  for child in $(cat /proc/"$1"/task/*/children || pgrep -P "$1"); do tree "$child"; done
}
marked() { grep -l "$1=" /proc/[0-9]*/environ | cut -d/ -f3; }
doomed=$(for pid in $watched $(marked "$1"); do tree "$pid"; done)
[ -n "$doomed" ] || exit
kill -s TERM -- $doomed
sleep 0.3
kill -s KILL -- $doomed $(marked "$1")
`;

const watched = new Set<number>();
let reaper: Socket | undefined;
let list: number | undefined;

/** A nameless file. Telling the reaper through its pipe would wake it twice for every command. */
function openList(): number {
  const path = join(tmpdir(), MARK);
  try {
    const fd = openSync(path, "wx+", 0o600);
    unlinkSync(path);
    return fd;
  } catch {
    // With nowhere to write, processes are found by their mark alone.
    return openSync("/dev/null", "r+");
  }
}

function writeList(fd: number): void {
  try {
    writeSync(fd, `${[...watched].join(" ")}\n`, 0);
  } catch {
    // As above: a full disk must not fail a command that is already running.
  }
}

function startReaper(fd: number): Socket | undefined {
  const child = process.getBuiltinModule("child_process").spawn("/bin/sh", ["-c", SCRIPT, "assent-reaper", MARK], {
    cwd: "/",
    env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" },
    stdio: ["pipe", "ignore", "ignore", fd],
    // In a group of its own, it outlives a signal to the host's group.
    detached: true,
  });
  const input = (child.stdin ?? undefined) as Socket | undefined;
  const lost = (): void => {
    if (reaper === input) reaper = undefined;
  };
  child.on("error", lost).on("exit", lost).unref();
  input?.on("error", lost).unref();
  return input;
}

/** The process, its group and its descendants die with the host, even on SIGKILL. Call the result once it has ended. */
export function killWithHost(pid: number): () => void {
  // To `kill`, 0, 1 and their negatives mean far more than one child.
  if (!Number.isInteger(pid) || pid <= 1) throw new RangeError(`${pid} is not the id of a child process.`);
  list ??= openList();
  const fd = list;
  watched.add(pid);
  writeList(fd);
  reaper ??= startReaper(fd);
  return () => {
    if (watched.delete(pid)) writeList(fd);
  };
}
