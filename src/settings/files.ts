import { closeSync, constants, fstatSync, lstatSync, openSync, readSync } from "node:fs";
import { AssentError, messageOf } from "../core/errors.ts";

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_CACHED_FILES = 512;

export function invalid(place: string, problem: string): AssentError {
  return new AssentError("invalid_settings", `${place}: ${problem}`);
}

/** True for a dangling link and behind a locked folder too: reading then says what is wrong. */
export function present(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ENOTDIR";
  }
}

/** The start of a regular file. It never waits for a FIFO or a device. */
export function readStart(path: string, maxBytes: number): { bytes: Buffer; whole: boolean } {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    const bytes = Buffer.allocUnsafe(Math.min(stats.size, maxBytes));
    return { bytes: bytes.subarray(0, readSync(descriptor, bytes)), whole: stats.size <= maxBytes };
  } finally {
    closeSync(descriptor);
  }
}

function readWhole(path: string): Buffer {
  try {
    const { bytes, whole } = readStart(path, MAX_FILE_BYTES);
    if (!whole) throw new Error("it is larger than 1 MB");
    return bytes;
  } catch (error) {
    throw invalid(path, `The file cannot be read (${messageOf(error)}). Mend it, or stop loading it.`);
  }
}

/** Strict, because a deny rule with a garbled letter would match nothing. */
function decode(path: string, bytes: Buffer): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw invalid(path, "The file is not UTF-8 text. Save it again with the encoding UTF-8.");
  }
}

/** Parses a file again only when its bytes differ. Timestamps are too coarse to tell. */
export function cachedReader<T>(parse: (path: string, text: string) => Promise<T>): (path: string) => Promise<T> {
  const cache = new Map<string, { bytes: Buffer; parsed: Promise<T> }>();
  return async (path) => {
    const bytes = readWhole(path);
    let entry = cache.get(path);
    if (!entry?.bytes.equals(bytes)) {
      if (cache.size >= MAX_CACHED_FILES) cache.clear();
      entry = { bytes, parsed: parse(path, decode(path, bytes)) };
      cache.set(path, entry);
    }
    return entry.parsed;
  };
}
