import { linkSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { uuid } from "../../core/ids.ts";
import { sessionHeld } from "../errors.ts";
import { attempt, codeOf, inFolder, namesIn, parseRecord, readText, remove } from "./disk.ts";
import { type Holder, isAlive, thisProcess } from "./holder.ts";

interface Claim extends Holder {
  /** The folder that the lock was made in. A copy of it is another folder, in which the lock is void. */
  folder: string;
}

/** This process's claim in a store. Each of its locks is a hard link to that one file, which is cheaper than a new one. */
interface Card {
  path: string;
  folder: string;
}

const cards = new Map<string, Card>();
/** By path, the serial of the last lock that this process took. */
const taken = new Map<string, number>();
let serials = 0;

const lockPath = (root: string, sessionId: string): string => `${root}/locks/${sessionId}`;

function newCard(root: string, folder: string): Card {
  for (const name of namesIn(`${root}/holders`, ".json")) {
    const path = `${root}/holders/${name}.json`;
    // A card that a run as root left cannot be read, and harms nobody.
    attempt(() => {
      const claim = parseRecord<Claim>(readText(path));
      if (claim && !isAlive(claim)) remove(path);
    });
  }
  const path = `${root}/holders/${uuid()}.json`;
  inFolder(path, () => writeFileSync(path, JSON.stringify({ ...thisProcess(), folder }), { mode: 0o600 }));
  const card = { path, folder };
  cards.set(root, card);
  return card;
}

/** Of many who try, exactly one succeeds. */
function claim(root: string, folder: string, path: string): boolean {
  const known = cards.get(root);
  const card = known?.folder === folder ? known : newCard(root, folder);
  try {
    linkSync(card.path, path);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    // The card is gone, or has as many links as a file can have.
    if (card !== known || !["ENOENT", "EMLINK"].includes(codeOf(error) ?? "")) throw error;
    cards.delete(root);
    return claim(root, folder, path);
  }
}

/** Takes a session's lock and returns the serial that unlocks it, or throws `session_held`. */
export function lock(root: string, sessionId: string): number {
  const path = lockPath(root, sessionId);
  const { dev, ino } = inFolder(path, () => statSync(`${root}/locks`));
  const folder = `${dev}:${ino}`;

  const take = (path: string): void => {
    while (!claim(root, folder, path)) {
      const text = readText(path);
      if (text === undefined) continue;
      const holder = parseRecord<Claim>(text);
      if (holder?.folder === folder && isAlive(holder)) {
        throw sessionHeld(sessionId, holder.pid === process.pid ? "this process" : `process ${holder.pid}`);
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
  taken.set(path, ++serials);
  return serials;
}

export function unlock(root: string, sessionId: string, serial: number): void {
  const path = lockPath(root, sessionId);
  if (taken.get(path) !== serial) return;
  taken.delete(path);
  if (isOurs(path)) remove(path);
}

/** A process that cannot see this one may have taken the lock over. */
function isOurs(path: string): boolean {
  try {
    const holder = parseRecord<Claim>(readFileSync(path, "utf8"));
    return holder?.pid === process.pid && holder.scope === thisProcess().scope;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return false;
    // With no descriptor to look with, a lock left standing would hold the session for as long as we live.
    if (codeOf(error) === "EMFILE" || codeOf(error) === "ENFILE") return true;
    throw error;
  }
}
