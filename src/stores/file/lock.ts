import { statSync } from "node:fs";
import { sessionHeld } from "../errors.ts";
import { claimName, inFolder, parseRecord, readText, remove, writeDraft } from "./disk.ts";
import { type Holder, isAlive, thisProcess } from "./holder.ts";

interface Claim extends Holder {
  /** The folder that the lock was made in. A copy of it is another folder, in which the lock is void. */
  folder: string;
  /** Tells this process's claims apart. */
  serial: number;
}

let claims = 0;

const lockPath = (root: string, sessionId: string): string => `${root}/locks/${sessionId}`;

/** Takes a session's lock and returns the serial that unlocks it, or throws `session_held`. */
export function lock(root: string, sessionId: string): number {
  const path = lockPath(root, sessionId);
  const { dev, ino } = inFolder(path, () => statSync(`${root}/locks`));
  const mine: Claim = { ...thisProcess(), folder: `${dev}:${ino}`, serial: ++claims };

  const take = (path: string): void => {
    while (!claimName(writeDraft(root, JSON.stringify(mine)), path)) {
      const text = readText(path);
      if (text === undefined) continue;
      const claim = parseRecord<Claim>(text);
      if (claim?.folder === mine.folder && isAlive(claim)) {
        throw sessionHeld(sessionId, claim.pid === mine.pid ? "this process" : `process ${claim.pid}`);
      }
      // Removing a dead lock takes a lock too, or a slow taker would remove a quick one's new lock.
      take(`${path}~`);
      try {
        if (readText(path) === text) remove(path);
      } finally {
        remove(`${path}~`);
      }
    }
  };
  take(path);
  return mine.serial;
}

export function unlock(root: string, sessionId: string, serial: number): void {
  const path = lockPath(root, sessionId);
  const claim = parseRecord<Claim>(readText(path));
  const { pid, scope } = thisProcess();
  if (claim?.pid === pid && claim.scope === scope && claim.serial === serial) remove(path);
}
