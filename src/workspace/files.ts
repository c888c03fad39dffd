import {
  accessSync,
  closeSync,
  constants,
  lstatSync,
  mkdirSync,
  openSync,
  promises,
  readSync,
  type Stats,
} from "node:fs";
import { dirname, join } from "node:path";
import { pacer } from "./pace.ts";

const CHUNK_BYTES = 256 * 1024;
const MIN_CHUNK_BYTES = 2048;

export function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? "";
}

/** Undefined where nothing is. Links are not followed: a real path has none. */
export function statOf(realPath: string): Stats | undefined {
  try {
    return lstatSync(realPath, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Changes whenever the file does, as far as its metadata can tell. */
export function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return `${ino}:${size}:${mtimeMs}:${ctimeMs}`;
}

/** A regular file's bytes. The buffer is used again, so copy what must outlive a step. */
export async function* chunksOf(realPath: string, size: number, signal?: AbortSignal): AsyncGenerator<Buffer> {
  // Should a link or a FIFO have taken the file's place, it is neither followed nor waited for.
  const fd = openSync(realPath, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, Math.max(size, MIN_CHUNK_BYTES)));
    const pace = pacer(signal);
    for (let length = readSync(fd, buffer); length > 0; length = readSync(fd, buffer)) {
      yield buffer.subarray(0, length);
      await pace();
    }
  } finally {
    closeSync(fd);
  }
}

export async function bytesOf(realPath: string, size: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of chunksOf(realPath, size)) chunks.push(Buffer.from(chunk));
  return Buffer.concat(chunks);
}

/** Fails if the file exists, and leaves no part of it after a failure. */
export async function createFile(realPath: string, bytes: Buffer): Promise<void> {
  mkdirSync(dirname(realPath), { recursive: true });
  await writeNew(realPath, bytes);
}

async function writeNew(path: string, bytes: Buffer, like?: Stats): Promise<void> {
  const file = await promises.open(path, "wx", like ? 0o600 : 0o666);
  try {
    await file.writeFile(bytes);
    if (like) {
      await file.chown(like.uid, like.gid);
      await file.chmod(like.mode);
    }
    await file.close();
  } catch (error) {
    await file.close();
    await promises.rm(path, { force: true });
    throw error;
  }
}

/** The folder is closed to us, the file has another owner, or it is a mount point. */
const CANNOT_SWAP = /^(EACCES|EPERM|EBUSY|EROFS|EXDEV|EINVAL|ENOTSUP)$/;

/** Mode, owner and links stay, and a failure leaves the old content. */
export async function replaceFile(
  realPath: string,
  old: { stats: Stats; bytes: Buffer },
  bytes: Buffer,
): Promise<void> {
  // A rename would get round a file that was made read-only.
  accessSync(realPath, constants.W_OK);
  if (old.stats.nlink === 1) {
    try {
      return await swapIn(realPath, old.stats, bytes);
    } catch (error) {
      if (!CANNOT_SWAP.test(codeOf(error))) throw error;
    }
  }
  await overwrite(realPath, old.bytes, bytes);
}

async function swapIn(realPath: string, stats: Stats, bytes: Buffer): Promise<void> {
  const temporary = join(dirname(realPath), `.assent-${Math.random().toString(36).slice(2)}.tmp`);
  await writeNew(temporary, bytes, stats);
  try {
    if (stampOf(lstatSync(realPath)) !== stampOf(stats)) throw new Error("something else changed it meanwhile");
    await promises.rename(temporary, realPath);
  } catch (error) {
    await promises.rm(temporary, { force: true });
    throw error;
  }
}

async function overwrite(realPath: string, before: Buffer, after: Buffer): Promise<void> {
  const file = await promises.open(realPath, constants.O_WRONLY | constants.O_NOFOLLOW);
  let reached = 0;
  const put = async (bytes: Buffer, from: number, to: number): Promise<void> => {
    for (let at = from; at < to;) {
      at += (await file.write(bytes, at, to - at, at)).bytesWritten;
      if (from === 0) reached = at;
    }
  };
  try {
    // Growing comes first, so a full disk shows before an old byte is touched.
    await put(after, before.length, after.length);
    await put(after, 0, Math.min(before.length, after.length));
    await file.truncate(after.length);
  } catch (error) {
    await file.truncate(before.length);
    await put(before, 0, Math.min(reached, before.length));
    throw error;
  } finally {
    await file.close();
  }
}

const queues = new Map<string, Promise<unknown>>();

/** Sessions of one process change a file in turn, so that the second sees what the first did. */
export function inTurn<T>(realPath: string, change: () => Promise<T>): Promise<T> {
  const done = (queues.get(realPath) ?? Promise.resolve()).then(change, change).finally(() => {
    if (queues.get(realPath) === done) queues.delete(realPath);
  });
  queues.set(realPath, done);
  return done;
}
