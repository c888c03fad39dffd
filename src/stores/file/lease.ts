import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  ftruncateSync,
  futimesSync,
  openSync,
  statSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";
import type { ApprovalRequest, Ending } from "../../core/permissions.ts";
import type { Lease, SessionInfo, Settlement, StoredEntry } from "../../core/store.ts";
import { pace, pause } from "../../workspace/pace.ts";
import { checkNewId, leaseLost, sessionExists, sessionNotFound } from "../errors.ts";
import { claimName, codeOf, flush, flushNames, guarded, unlessMissing, writeDraft } from "./disk.ts";
import { lock, unlock } from "./lock.ts";
import { type Header, logPath, readLog } from "./log-reader.ts";
import type { Requests } from "./requests.ts";

const toText = (entries: readonly StoredEntry[]): string =>
  entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");

/** From here on, making the text, encoding it and writing it each take long enough to pause between. */
const LONG_TEXT = 2 ** 20;
const ENTRIES_AT_ONCE = 200;

/** Thousands of sessions may wait at once, so only the latest to open their log keep it open. */
const MAX_OPEN_LOGS = 128;
const openLogs = new Map<FileLease, number>();

function closeLog(lease: FileLease): void {
  const fd = openLogs.get(lease);
  openLogs.delete(lease);
  if (fd !== undefined) closeSync(fd);
}

function keepOpen(lease: FileLease, fd: number): void {
  if (openLogs.size >= MAX_OPEN_LOGS) closeLog(openLogs.keys().next().value as FileLease);
  openLogs.set(lease, fd);
}

class FileLease implements Lease {
  readonly path: string;
  readonly #requests: Requests;
  readonly #id: string;
  readonly #serial: number;
  /** How long we left the log. Any other length means that it has another writer. */
  #size: number;
  #state: "held" | "lost" | "released" = "held";
  #nameIsDurable = false;
  #unfinished: Promise<unknown> | undefined;

  constructor(requests: Requests, id: string, serial: number, size: number) {
    this.path = logPath(requests.root, id);
    this.#requests = requests;
    this.#id = id;
    this.#serial = serial;
    this.#size = size;
  }

  async append(entries: readonly StoredEntry[], options?: { sync?: boolean }): Promise<void> {
    const text = toText(entries);
    const write = (bytes: Buffer): Promise<void> | undefined => {
      this.write(bytes);
      return options?.sync ? this.#sync() : undefined;
    };
    if (text.length < LONG_TEXT) return this.#inTurn(() => write(Buffer.from(text)));
    return this.#holdingUp(async () => {
      await pause();
      const bytes = Buffer.from(text);
      await pause();
      return write(bytes);
    });
  }

  publish(request: ApprovalRequest): Promise<void> {
    return this.#inTurn(() => {
      this.#heldLog();
      this.#requests.publish(request);
    });
  }

  settle(requestId: string, ending: Ending): Promise<Settlement> {
    return this.#inTurn(() => {
      this.#heldLog();
      return this.#requests.settleUnsynced(requestId, ending);
    });
  }

  release(): Promise<void> {
    return this.#inTurn(() => {
      if (this.#state === "released") return;
      this.#state = "released";
      this.#requests.fileEnded();
      try {
        const fd = openLogs.get(this);
        if (fd !== undefined) sharpenTime(fd);
      } finally {
        closeLog(this);
        unlock(this.#requests.root, this.#id, this.#serial);
      }
    });
  }

  /** At once, unless an earlier call has paused. */
  #inTurn<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    return this.#unfinished ? this.#holdingUp(work) : guarded(this.#requests.root, work);
  }

  #holdingUp<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const run = (): Promise<Result> => guarded(this.#requests.root, work);
    const done = (this.#unfinished?.then(run, run) ?? run()).finally(() => {
      if (this.#unfinished === done) this.#unfinished = undefined;
    });
    this.#unfinished = done;
    return done;
  }

  /** Whole or not at all. */
  write(bytes: Buffer): void {
    const fd = this.#heldLog();
    try {
      for (let written = 0; written < bytes.length;) written += writeSync(fd, bytes, written);
    } catch (error) {
      ftruncateSync(fd, this.#size);
      throw error;
    }
    this.#size += bytes.length;
  }

  cutTo(size: number): void {
    ftruncateSync(this.#heldLog(), size);
    this.#size = size;
  }

  async #sync(): Promise<void> {
    // A call runs on the strength of this write, so nobody may have written between the check and it.
    this.#heldLog({ byName: true });
    await Promise.all([flush(this.path), this.#nameIsDurable || flushNames(dirname(this.path))]);
    this.#nameIsDurable = true;
  }

  /** `byName` also finds a log that was moved aside, as some editors do to keep a backup. */
  #heldLog(options?: { byName: boolean }): number {
    if (this.#state !== "held") throw leaseLost(this.#id);
    const fd = openLogs.get(this) ?? this.#openLog();
    if (fd !== undefined) {
      const { nlink, size, ino } = fstatSync(fd);
      const inPlace = options?.byName ? statSync(this.path, { throwIfNoEntry: false })?.ino === ino : nlink > 0;
      if (inPlace && size === this.#size) return fd;
    }
    this.#state = "lost";
    closeLog(this);
    throw leaseLost(this.#id);
  }

  #openLog(): number | undefined {
    const fd = unlessMissing(() => openSync(this.path, constants.O_WRONLY | constants.O_APPEND));
    if (fd !== undefined) keepOpen(this, fd);
    return fd;
  }
}

/** The system stamps files in steps of some milliseconds, too coarse to tell which of two short sessions was last. */
function sharpenTime(fd: number): void {
  const now = Date.now();
  const { mtimeMs, uid } = fstatSync(fd);
  if (now - mtimeMs < 20 && uid === process.getuid?.()) futimesSync(fd, now / 1000, now / 1000);
}

/** A fork begins with a whole history. */
async function toBytes(entries: readonly StoredEntry[]): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for (let at = 0; at < entries.length; at += ENTRIES_AT_ONCE) {
    if (at > 0) await pace();
    pieces.push(Buffer.from(toText(entries.slice(at, at + ENTRIES_AT_ONCE))));
  }
  return Buffer.concat(pieces);
}

export async function createLog(
  requests: Requests,
  { id, cwd, tenant, createdAt }: Omit<SessionInfo, "updatedAt">,
  entries: readonly StoredEntry[],
): Promise<Lease> {
  checkNewId(id);
  const { root } = requests;
  const path = logPath(root, id);
  const header: Header = { type: "header", cwd, tenant, createdAt };
  const bytes = await toBytes([header, ...entries]);
  // Or we would hold that session's lock for a moment, and a resume of it would fail.
  if (existsSync(path)) throw sessionExists(id);
  let serial: number;
  try {
    serial = lock(root, id);
  } catch (error) {
    throw codeOf(error) === "session_held" ? sessionExists(id) : error;
  }
  const lease = new FileLease(requests, id, serial, bytes.length);
  try {
    const { draft, fd } = writeDraft(root, bytes);
    keepOpen(lease, fd);
    if (!claimName(draft, path)) throw sessionExists(id);
  } catch (error) {
    closeLog(lease);
    unlock(root, id, serial);
    throw error;
  }
  return lease;
}

export async function openLog(requests: Requests, id: string): Promise<{ lease: Lease; entries: StoredEntry[] }> {
  const { root } = requests;
  if (!existsSync(logPath(root, id))) throw sessionNotFound(id);
  const serial = lock(root, id);
  try {
    const { entries, size, soundSize, unterminated } = await readLog(root, id);
    const lease = new FileLease(requests, id, serial, size);
    if (soundSize < size) lease.cutTo(soundSize);
    if (unterminated) lease.write(Buffer.from("\n"));
    return { lease, entries };
  } catch (error) {
    unlock(root, id, serial);
    throw error;
  }
}
