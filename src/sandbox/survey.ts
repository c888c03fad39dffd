import { type Dirent, type FSWatcher, readdirSync, readFileSync, type Stats, watch } from "node:fs";
import { setImmediate as nextPoll } from "node:timers/promises";
import type { Extent, Restrictions } from "../policy/confinement.ts";
import { codeOf, stampOf } from "../workspace/files.ts";
import { pacer } from "../workspace/pace.ts";
import { entryAt } from "../workspace/paths.ts";

export interface Finding {
  path: string;
  /** `closed` is a folder that cannot be listed, and so could hold anything. */
  kind: "repository" | "settings" | "restricted" | "closed";
}

type Picker = Pick<Restrictions, "picksOut" | "limitBy">;

interface Folder {
  depth: number;
  inode?: number;
  /** Absent if it must be listed again. */
  stamp?: string | undefined;
  watcher?: FSWatcher | undefined;
  /** Its watcher has seen no name come or go. */
  quiet?: boolean;
  findings: Finding[];
  children: string[];
}

const MAX_FOLDERS = 500_000;
/** These are looked at every time. For more that would be too slow, so the kernel watches the rest. */
const UNWATCHED_FOLDERS = 200;
/** A file system's clock is coarse: a change this soon after another may leave the same stamp. */
const CLOCK_STEP_MS = 2000;
/** The kernel drops events past a queue of 16,384, and Node does not say when. */
const TRUSTED_EVENTS = 8000;

let events = 0;
let spareWatches: number | undefined;

/** Half of the user's allowance, since editors need theirs. Elsewhere events come too late to rely on. */
function watchAllowance(): number {
  const setting = "/proc/sys/fs/inotify/max_user_watches";
  return entryAt(setting) ? Number(readFileSync(setting, "utf8")) >> 1 : 0;
}

/** The paths in a tree that the sandbox must treat apart. After the first walk, only changed folders are listed. */
export class Survey {
  readonly #top: Extent;
  readonly #restrictions: Picker;
  readonly #folders = new Map<string, Folder>();
  #eventsSeen = events;
  #busy: Promise<unknown> = Promise.resolve();

  constructor(top: Extent, restrictions: Picker) {
    this.#top = top;
    this.#restrictions = restrictions;
  }

  findings(): Promise<Finding[]> {
    const found = this.#busy.then(() => this.#refresh());
    this.#busy = found.catch(() => {});
    return found;
  }

  close(): void {
    this.#busy = this.#busy.then(() => this.#forget(this.#top.path));
  }

  async #refresh(): Promise<Finding[]> {
    // The second wait spans a whole poll, which delivers every event so far.
    await nextPoll();
    await nextPoll();
    const trustsWatchers = events - this.#eventsSeen < TRUSTED_EVENTS;
    this.#eventsSeen = events;
    if (this.#folders.size === 0) this.#folders.set(this.#top.path, { depth: 1, findings: [], children: [] });
    const findings: Finding[] = [];
    const pace = pacer();
    let count = 0;
    // Folders that are found on the way join the end of the map.
    for (const [path, folder] of this.#folders) {
      if (++count > MAX_FOLDERS) throw new Error(`${this.#top.path} holds more than ${MAX_FOLDERS} folders`);
      if (!(folder.quiet && trustsWatchers)) {
        this.#check(path, folder, count > UNWATCHED_FOLDERS);
        await pace();
      }
      for (const finding of folder.findings) findings.push(finding);
    }
    return findings;
  }

  #check(path: string, folder: Folder, watched: boolean): void {
    // Watched afresh, since a folder of the same name may have taken its place.
    unwatch(folder);
    if (watched) startWatching(path, folder);
    const entry = entryAt(path === this.#top.path ? `${path}/.` : path);
    if (!entry || folder.stamp !== stampOf(entry)) this.#list(path, folder, entry);
  }

  #list(path: string, folder: Folder, entry: Stats | undefined): void {
    let entries: Dirent[] = [];
    folder.findings = [];
    try {
      // The dot makes this fail too for a folder that may be listed but not entered.
      if (entry?.isDirectory()) entries = readdirSync(`${path}/.`, { withFileTypes: true });
    } catch (error) {
      if (codeOf(error) !== "ENOENT") folder.findings.push({ path, kind: "closed" });
    }
    const children = new Set<string>();
    for (const each of entries) {
      const own = `${path === "/" ? "" : path}/${each.name}`;
      const isFolder = each.isDirectory();
      const kind = each.name === ".git" ? "repository" : each.name === ".assent" ? "settings" : undefined;
      const restricted = this.#restrictions.picksOut(own, each.name, isFolder || each.isSymbolicLink());
      if (kind) folder.findings.push({ path: own, kind });
      if (restricted) folder.findings.push({ path: own, kind: "restricted" });
      if (!isFolder || kind === "repository" || folder.depth >= this.#top.depth) continue;
      if (!restricted || this.#restrictions.limitBy("deny", { path: own, realPath: own }, true) !== "hidden") {
        children.add(own);
      }
    }
    for (const child of folder.children) if (folder.inode !== entry?.ino || !children.has(child)) this.#forget(child);
    for (const child of children) {
      if (!this.#folders.has(child)) this.#folders.set(child, { depth: folder.depth + 1, findings: [], children: [] });
    }
    folder.children = [...children];
    folder.inode = entry?.ino;
    folder.stamp = entry && Date.now() - entry.ctimeMs > CLOCK_STEP_MS ? stampOf(entry) : undefined;
  }

  #forget(path: string): void {
    const folder = this.#folders.get(path);
    if (!folder) return;
    this.#folders.delete(path);
    unwatch(folder);
    for (const child of folder.children) this.#forget(child);
  }
}

function startWatching(path: string, folder: Folder): void {
  spareWatches ??= watchAllowance();
  if (spareWatches <= 0) return;
  try {
    folder.watcher = watch(path, { persistent: false }, (type) => {
      events++;
      // Node reports every change to a folder, its mode included, as a rename.
      if (type === "rename") folder.quiet = false;
    }).on("error", () => unwatch(folder));
    folder.quiet = true;
    spareWatches--;
  } catch {
    // It is looked at every time instead.
  }
}

function unwatch(folder: Folder): void {
  if (folder.watcher) spareWatches = (spareWatches ?? 0) + 1;
  folder.watcher?.close();
  folder.watcher = undefined;
  folder.quiet = false;
}
