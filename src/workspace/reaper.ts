import type { Socket } from "node:net";

/**
 * Every process that we start inherits this variable, which finds it again after it has left its
 * group and its parent. The name is this host's own, so the marks of nested hosts add up.
 */
export const MARK = `ASSENT_RUN_${process.pid}_${Math.random().toString(36).slice(2, 10)}`;

// Reads "+ pid" and "- pid" until its input ends, which happens however the host dies.
const SCRIPT = `
while read -r sign pid; do
  if [ "$sign" = + ]; then eval "watched_$pid=1"; else unset "watched_$pid"; fi
done
tree() {
  echo "$1 -$1"
  for child in $(cat /proc/"$1"/task/*/children || pgrep -P "$1"); do tree "$child"; done
}
marked() { grep -l "$1=" /proc/[0-9]*/environ | cut -d/ -f3; }
doomed=$(for pid in $(set | sed -n 's/^watched_\\([0-9]*\\)=.*/\\1/p') $(marked "$1"); do tree "$pid"; done)
[ -n "$doomed" ] || exit
kill -s TERM -- $doomed
sleep 0.3
kill -s KILL -- $doomed $(marked "$1")
`;

const watched = new Set<number>();
let reaper: Socket | undefined;

function startReaper(): Socket | undefined {
  const child = process.getBuiltinModule("child_process").spawn("/bin/sh", ["-c", SCRIPT, "assent-reaper", MARK], {
    cwd: "/",
    env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" },
    stdio: ["pipe", "ignore", "ignore"],
    // In a group of its own, it outlives a signal to the host's group.
    detached: true,
  });
  const input = (child.stdin ?? undefined) as Socket | undefined;
  const lost = (): void => {
    if (reaper === input) reaper = undefined;
  };
  child.on("error", lost).on("exit", lost).unref();
  input?.on("error", lost).unref();
  for (const pid of watched) input?.write(`+ ${pid}\n`);
  return input;
}

/** The process, its group and its descendants die with the host, even on SIGKILL. Call the result once it has ended. */
export function killWithHost(pid: number): () => void {
  // To `kill`, 0, 1 and their negatives mean far more than one child.
  if (!Number.isInteger(pid) || pid <= 1) throw new RangeError(`${pid} is not the id of a child process.`);
  reaper ??= startReaper();
  watched.add(pid);
  reaper?.write(`+ ${pid}\n`);
  return () => {
    if (watched.delete(pid)) reaper?.write(`- ${pid}\n`);
  };
}
