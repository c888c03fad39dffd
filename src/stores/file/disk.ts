import {
  closeSync,
  fsync,
  linkSync,
  mkdirSync,
  openSync,
  promises,
  readdirSync,
  readFileSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { AssentError, messageOf } from "../../core/errors.ts";

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

const CURES: Record<string, string> = {
  ENOSPC: "The disk is full: free some space and try again.",
  EDQUOT: "The disk quota is used up: free some space and try again.",
  EFBIG: "The file has reached its size limit: raise `ulimit -f`, or start a new session.",
  EMFILE: "Too many files are open: raise `ulimit -n`.",
};

const NO_LINKS = ["EPERM", "ENOTSUP", "ENOSYS", "EXDEV"];

function cureFor({ code = "", syscall }: NodeJS.ErrnoException): string {
  if (syscall === "link" && NO_LINKS.includes(code)) {
    return "It must lie on one file system that has hard links, which FAT and some shared folders lack: set ASSENT_HOME to such a folder.";
  }
  return CURES[code] ?? "Make it a writable folder, or set ASSENT_HOME to one.";
}

/** Runs `work`, and turns what the system refuses into an error that names a cure. */
export async function guarded<Result>(folder: string, work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    const cure = cureFor(error as NodeJS.ErrnoException);
    throw new AssentError("store_failed", `Cannot use the state in ${folder} (${messageOf(error)}). ${cure}`, {
      cause: error,
    });
  }
}

export function unlessMissing<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    return undefined;
  }
}

/** For work that may fail, since it is tried again later. Says whether it was done. */
export function attempt(work: () => void): boolean {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}

/** Looks first, because a thrown error costs ten times as much. */
export const readText = (path: string): string | undefined =>
  statSync(path, { throwIfNoEntry: false }) && unlessMissing(() => readFileSync(path, "utf8"));

const stemsOf = (names: string[], ending: string): string[] =>
  names.filter((name) => name.endsWith(ending)).map((name) => name.slice(0, -ending.length));

export const namesIn = (folder: string, ending: string): string[] =>
  stemsOf(unlessMissing(() => readdirSync(folder)) ?? [], ending);

/** `namesIn` off this thread, for a folder that may hold tens of thousands. */
export async function manyNamesIn(folder: string, ending: string): Promise<string[]> {
  const names = await promises
    .readdir(folder)
    .catch((error) => (codeOf(error) === "ENOENT" ? [] : Promise.reject(error)));
  return stemsOf(names, ending);
}

export const remove = (path: string): boolean => unlessMissing(() => unlinkSync(path) ?? true) ?? false;

/** The object that `text` holds, if it is one. */
export function parseRecord<Value>(text: string | undefined): Value | undefined {
  if (text === undefined) return undefined;
  try {
    // `trim` also takes off a byte order mark.
    const value = JSON.parse(text.trim());
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Folders that have gained a folder whose name is not yet durable. */
const unflushed = new Set<string>();

export function makeFolder(folder: string): void {
  const first = mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (let made = folder; first && made.length >= first.length; made = dirname(made)) unflushed.add(dirname(made));
}

/** Runs `make`, which creates `path`. Folders are made on demand, since they may be deleted at any time. */
export function inFolder<Result>(path: string, make: () => Result): Result {
  try {
    return make();
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    makeFolder(dirname(path));
    return make();
  }
}

const DRAFT_PREFIX = `${process.pid}-${Math.random().toString(36).slice(2)}`;
let drafts = 0;

/** Writes a file that nobody reads, so that it can get its real name whole. The caller closes and moves or removes it. */
export function writeDraft(root: string, content: string | Buffer): { draft: string; fd: number } {
  const draft = `${root}/drafts/${DRAFT_PREFIX}-${drafts++}`;
  const fd = inFolder(draft, () => openSync(draft, "ax", 0o600));
  try {
    writeFileSync(fd, content);
  } catch (error) {
    closeSync(fd);
    remove(draft);
    throw error;
  }
  return { draft, fd };
}

/** Gives `draft` the name `path` unless that is taken. Of many who try, exactly one succeeds. */
export function claimName(draft: string, path: string): boolean {
  try {
    inFolder(path, () => linkSync(draft, path));
    return true;
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
    return false;
  } finally {
    remove(draft);
  }
}

/** `claimName` for a file that must outlive a power cut. */
export async function claimDurably(root: string, path: string, text: string): Promise<boolean> {
  const { draft, fd } = writeDraft(root, text);
  closeSync(fd);
  await flush(draft).catch((error) => {
    remove(draft);
    throw error;
  });
  const won = claimName(draft, path);
  await flushNames(dirname(path));
  return won;
}

/** As many as Node has threads for files: more would only queue there, ahead of everything else. */
const FLUSHES_AT_ONCE = 4;
const queued = new Map<string, ((error: unknown) => void)[]>();
let flushing = 0;

/** Makes what was written to a file or folder durable. Callers share a flush that has not begun yet. */
export function flush(path: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const callers = queued.get(path) ?? [];
    callers.push((error) => (error ? reject(error) : resolve()));
    queued.set(path, callers);
    queueMicrotask(startFlushes);
  });
}

function startFlushes(): void {
  for (const [path, callers] of queued) {
    if (flushing === FLUSHES_AT_ONCE) return;
    queued.delete(path);
    try {
      const fd = openSync(path, "r");
      flushing++;
      fsync(fd, (error) => {
        flushing--;
        closeSync(fd);
        for (const done of callers) done(error);
        startFlushes();
      });
    } catch (error) {
      for (const done of callers) done(error);
    }
  }
}

/** Makes the names in `folder` durable, and the way to it. */
export async function flushNames(folder: string): Promise<void> {
  const parents = [...unflushed].filter((parent) => parent === "/" || `${folder}/`.startsWith(`${parent}/`));
  await Promise.all([folder, ...parents].map(flush));
  for (const parent of parents) unflushed.delete(parent);
}

/** File times move in steps, of up to this length. */
const TIME_STEP_MS = 2000;

/** Equal stamps mean that `folder` holds the same names. One that has just changed has no stamp yet. */
export function stampOf(folder: string): string | undefined {
  const stats = statSync(folder, { throwIfNoEntry: false });
  if (!stats) return "missing";
  return Date.now() - stats.ctimeMs > TIME_STEP_MS ? `${stats.ino} ${stats.ctimeMs}` : undefined;
}
