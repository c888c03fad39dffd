import type { Hash } from "node:crypto";
import type { Stats } from "node:fs";
import { chunksOf, stampOf, statOf } from "./files.ts";
import { pacer } from "./pace.ts";

/** The largest file that is hashed, and so the largest that Write and Edit change. */
export const MAX_FILE_BYTES = 128 * 1024 * 1024;
const SLICE_BYTES = 1024 * 1024;

export function newHash(): Hash {
  return process.getBuiltinModule("crypto").createHash("sha256");
}

export function isHashable(stats: Stats): boolean {
  return stats.isFile() && stats.size <= MAX_FILE_BYTES;
}

export async function hashOf(bytes: Buffer): Promise<string> {
  const hash = newHash();
  const pace = pacer();
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) {
    hash.update(bytes.subarray(at, at + SLICE_BYTES));
    await pace();
  }
  return hash.digest("hex");
}

/** Null where there is no file. What is too large to hash, or no regular file, is known by its metadata. */
export async function currentHash(realPath: string): Promise<string | null> {
  const stats = statOf(realPath);
  if (!stats) return null;
  if (!isHashable(stats)) return stampOf(stats);
  const hash = newHash();
  for await (const chunk of chunksOf(realPath, stats.size)) hash.update(chunk);
  return hash.digest("hex");
}
