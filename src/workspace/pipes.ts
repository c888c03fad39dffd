import { closeSync, constants, existsSync, mkdtempSync, openSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

const BATCH = 8;
const MAX_IDLE = 4 * BATCH;
const CHUNK_BYTES = 64 * 1024;
const READING = constants.O_RDONLY | constants.O_NONBLOCK;

/** Descriptors of nameless FIFOs that no process writes to. */
const idle: number[] = [];
let chunks: Buffer | undefined;
let available: boolean | undefined;

function makeFifos(): void {
  const folder = mkdtempSync(join(tmpdir(), "assent-pipes-"));
  try {
    const paths = Array.from({ length: BATCH }, (_, index) => join(folder, String(index)));
    process.getBuiltinModule("child_process").execFileSync("/usr/bin/mkfifo", paths, { stdio: "ignore" });
    for (const path of paths) idle.push(openSync(path, READING));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const inWorker = (): boolean => !process.getBuiltinModule("worker_threads").isMainThread;

/**
 * A worker thread never learns that a socket has closed a descriptor from `openSync`. When it ends it closes that
 * number again, whoever has it by then. So there `cat` reads the pipe, into a socket that Node has made.
 */
function relay(fd: number, onData: (chunk: Buffer) => void): Socket | undefined {
  try {
    const child = process.getBuiltinModule("child_process").spawn("/bin/cat", {
      cwd: "/",
      env: {},
      stdio: [fd, "pipe", "ignore"],
      detached: true,
    });
    child.on("error", () => {}).unref();
    return child.pid ? (child.stdout as Socket).on("error", () => {}).on("data", onData) : undefined;
  } finally {
    closeSync(fd);
  }
}

/**
 * Reads the pipe at `path`, if it can be opened. A chunk is valid only during `onData`: with one buffer for all, a
 * flood of output leaves no garbage.
 */
export function readPipe(path: string, onData: (chunk: Buffer) => void): Socket | undefined {
  chunks ??= Buffer.allocUnsafeSlow(CHUNK_BYTES);
  const buffer = chunks;
  const callback = (length: number): boolean => {
    onData(buffer.subarray(0, length));
    return true;
  };
  try {
    const fd = openSync(path, READING);
    if (inWorker()) return relay(fd, onData);
    const options = { fd, writable: false, onread: { buffer, callback } };
    return new (process.getBuiltinModule("net").Socket)(options).on("error", () => {});
  } catch {
    return undefined;
  }
}

/**
 * A true pipe, for a child's stdout and stderr together. Node's own "pipes" are two sockets, which
 * lose the order of the two streams and make `> /dev/stderr` fail on Linux. Undefined where none can be had.
 */
export function openPipe(onData: (chunk: Buffer) => void): { reader: Socket; writer: number } | undefined {
  available ??= process.platform === "linux" && existsSync("/proc/self/fd");
  try {
    if (available && idle.length === 0) makeFifos();
  } catch {
    available = false;
  }
  const fifo = idle.pop();
  if (fifo === undefined) return undefined;
  const path = `/proc/self/fd/${fifo}`;
  const writer = openSync(path, constants.O_WRONLY);
  const reader = readPipe(path, onData);
  if (!reader) {
    for (const fd of [writer, fifo]) closeSync(fd);
    return undefined;
  }
  reader.on("close", () => {
    // The end of a relay does not prove that the writers have gone.
    if (reader.readableEnded && !inWorker() && idle.length < MAX_IDLE) idle.push(fifo);
    else closeSync(fifo);
  });
  return { reader, writer };
}
