// Whatever is being fetched has a name that holds its process's id, and gets its real name only when it is whole.
import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";

export interface Draft {
  path: string;
  size: number;
  /** Its process is still at work on it. */
  live: boolean;
}

export const draftPath = (target: string, owner = process.pid): string =>
  `${target}.${owner}-${Math.random().toString(36).slice(2)}.part`;

/** Process ids are reused, so a draft that has not changed for `staleMs` is nobody's. */
export function draftsOf(target: string, staleMs: number): Draft[] {
  return readdirSync(dirname(target)).flatMap((name) => {
    const [, of, owner] = /^(.*)\.(\d+)-\w*\.part$/.exec(name) ?? [];
    const path = join(dirname(target), name);
    const stats = of === basename(target) && statSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    return { path, size: stats.size, live: Date.now() - stats.mtimeMs < staleMs && isRunning(Number(owner)) };
  });
}

function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}
