import { mkdirSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { entryAt } from "./paths.ts";

/** The sandbox keeps Unix sockets below it, whose whole path may have about 100 bytes. */
const MAX_PARENT_BYTES = 40;

/** One folder for the temporary files of all a user's sessions, so that the sandbox can hide them from each other. */
export function userTemp(): string {
  const uid = process.getuid?.();
  const given = realpathSync(tmpdir());
  const parent = Buffer.byteLength(given) > MAX_PARENT_BYTES ? realpathSync("/tmp") : given;
  const folder = join(parent, `assent-${uid}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const entry = entryAt(folder);
  if (!entry?.isDirectory() || entry.uid !== uid) throw new Error(`${folder} is not yours. Remove it, or set TMPDIR`);
  return folder;
}
