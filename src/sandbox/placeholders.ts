import { mkdirSync, rmdirSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { entryAt } from "../workspace/paths.ts";

/** How many running commands rely on each. Removing one would undo their mounts on it. */
const holders = new Map<string, number>();

/** A mount needs something to lie on. These are made for one command, and removed after it if still empty. */
export class Placeholders {
  readonly held: string[] = [];

  /** Git does not see an empty folder, so it cannot stage one. */
  folder(path: string): void {
    if (entryAt(path) && !holders.has(path)) return;
    this.folder(dirname(path));
    this.#hold(path, () => mkdirSync(path));
  }

  file(path: string): void {
    if (!entryAt(path) || holders.has(path)) this.#hold(path, () => writeFileSync(path, "", { flag: "wx" }));
  }

  #hold(path: string, make: () => void): void {
    try {
      if (!entryAt(path)) make();
    } catch {
      // Where the host cannot make it, the command cannot either.
      return;
    }
    holders.set(path, (holders.get(path) ?? 0) + 1);
    this.held.unshift(path);
  }

  release(): void {
    for (const path of this.held.splice(0)) {
      const left = (holders.get(path) ?? 1) - 1;
      if (left > 0) holders.set(path, left);
      else removePlaceholder(path);
    }
  }
}

export function removePlaceholder(path: string): void {
  holders.delete(path);
  const entry = entryAt(path);
  try {
    if (entry?.isDirectory()) rmdirSync(path);
    else if (entry?.size === 0 && entry.mtimeMs === entry.birthtimeMs) unlinkSync(path);
  } catch {
    // Someone has put something in it.
  }
}

process.on("exit", () => {
  for (const path of [...holders.keys()].reverse()) removePlaceholder(path);
});
