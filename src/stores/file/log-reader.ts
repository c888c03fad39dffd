import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { AssentError } from "../../core/errors.ts";
import { isStoreId, type SessionInfo, type Store, type StoredEntry } from "../../core/store.ts";
import { pace } from "../../workspace/pace.ts";
import { sessionNotFound } from "../errors.ts";
import { matches } from "../filters.ts";
import { namesIn, parseRecord, unlessMissing } from "./disk.ts";

/** A log's first line. It belongs to the store, and is not one of the entries. */
export interface Header extends Pick<SessionInfo, "cwd" | "tenant" | "createdAt"> {
  type: "header";
}

export interface Log {
  entries: StoredEntry[];
  /** The file's length in bytes, and its length without a torn last line. */
  size: number;
  soundSize: number;
  /** Whether the last entry is whole but lacks its line break. */
  unterminated: boolean;
}

const NEWLINE = 10;

export function logPath(root: string, id: string): string {
  if (!isStoreId(id)) throw sessionNotFound(id);
  return `${root}/sessions/${id}.jsonl`;
}

const damaged = (path: string, line: number, problem: string): AssentError =>
  new AssentError(
    "log_damaged",
    `The session log ${path} is damaged at line ${line}: ${problem}. Repair that line, or restore the file from a copy.`,
  );

export async function readLog(root: string, id: string): Promise<Log> {
  const path = logPath(root, id);
  const bytes = unlessMissing(() => readFileSync(path));
  if (!bytes) throw sessionNotFound(id);
  const entries: StoredEntry[] = [];
  let start = 0;
  for (let line = 1; start < bytes.length; line++) {
    const newline = bytes.indexOf(NEWLINE, start);
    const end = newline < 0 ? bytes.length : newline + 1;
    const text = bytes.toString("utf8", start, end);
    const entry = parseRecord<StoredEntry>(text);
    if (typeof entry?.type === "string") entries.push(entry);
    else if (newline < 0) break;
    else if (text.trim()) throw damaged(path, line, "it is not a JSON entry");
    start = end;
    await pace();
  }
  if (entries.shift()?.type !== "header") throw damaged(path, 1, "the header is missing");
  return { entries, size: bytes.length, soundSize: start, unterminated: bytes[start - 1] !== NEWLINE };
}

function readHeader(path: string, buffer: Buffer): Header | undefined {
  const fd = openSync(path, "r");
  try {
    const start = buffer.subarray(0, readSync(fd, buffer));
    const newline = start.indexOf(NEWLINE);
    const header = parseRecord<Header>(start.toString("utf8", 0, newline < 0 ? undefined : newline));
    return header?.type === "header" ? header : undefined;
  } finally {
    closeSync(fd);
  }
}

/** Room for the longest path and a tenant's name. */
const HEADER_BYTES = 16_384;

export async function listLogs(root: string, filter: Parameters<Store["sessions"]>[0]): Promise<SessionInfo[]> {
  const logs: { id: string; written: number }[] = [];
  for (const id of namesIn(`${root}/sessions`, ".jsonl").filter(isStoreId)) {
    const stats = statSync(logPath(root, id), { throwIfNoEntry: false });
    if (stats?.isFile()) logs.push({ id, written: stats.mtimeMs });
    await pace();
  }
  const found: SessionInfo[] = [];
  const buffer = Buffer.allocUnsafe(HEADER_BYTES);
  for (const { id, written } of logs.sort((a, b) => b.written - a.written)) {
    if (found.length === filter.limit) break;
    const header = unlessMissing(() => readHeader(logPath(root, id), buffer));
    if (header && matches(header, filter, ["cwd", "tenant"])) {
      const { type: _, ...info } = header;
      found.push({ ...info, id, updatedAt: Math.max(Math.round(written), info.createdAt) });
    }
    await pace();
  }
  return found;
}
