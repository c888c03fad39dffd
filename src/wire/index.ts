import { constants } from "node:os";
import type { SessionOptions } from "../index.ts";
import { LineSplitter, MAX_LINE_BYTES } from "./lines.ts";
import { Output } from "./output.ts";
import { Server } from "./server.ts";

/** A dying process closes its pipes one by one, so our input may end just before our output breaks. */
const DYING_MS = 50;
const PARENT_POLL_MS = 200;
const LINGER_MS = 1000;

/** Once our input has ended, it no longer tells of the client's death. Losing our parent is then the hint to look. */
function probeWhenOrphaned(output: Output, parent: number): void {
  const timer = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(timer);
    void output.probe();
  }, PARENT_POLL_MS).unref();
}

/**
 * Speaks the protocol of docs/protocol.md on this process's standard streams, and gives the exit code.
 * With `askClient`, permission requests go to the client even if it sends no handshake.
 */
export async function serveWire(options: SessionOptions, { askClient }: { askClient: boolean }): Promise<number> {
  // Standard output carries the protocol alone, whatever a library wants to print.
  console.log = console.info = console.debug = console.error;
  // A dead client has taken standard error with it.
  process.stderr.on("error", () => {});

  const parent = process.ppid;
  let stop: (ending: { code: number; flush: boolean }) => void = () => {};
  const stopped = new Promise<{ code: number; flush: boolean }>((resolve) => {
    stop = resolve;
  });
  const output = new Output(process.stdout, () => stop({ code: 1, flush: false }));
  const server = new Server(output, options, askClient, () => stop({ code: 1, flush: true }));
  const lines = new LineSplitter({
    line: (line) => server.receive(line),
    tooLong: () => server.refuse(null, `A line is longer than the limit of ${MAX_LINE_BYTES / 2 ** 20} MiB.`),
  });

  async function endOfInput(): Promise<void> {
    lines.endLine();
    // Failing the requests of a dead client would end them, when they should stay stored. So look first.
    const look = setTimeout(async () => {
      // A probe starts a line, and a client may take the result for the last one.
      if (server.owesLine) await output.probe();
      setImmediate(() => server.stopAsking());
      probeWhenOrphaned(output, parent);
    }, DYING_MS);
    await server.finish();
    clearTimeout(look);
    server.stopAsking();
    stop({ code: 0, flush: true });
  }

  process.stdin.on("data", (chunk: Buffer) => lines.push(chunk));
  process.stdin.on("end", endOfInput).on("error", endOfInput);
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) {
    process.once(signal, () => stop({ code: 128 + constants.signals[signal], flush: false }));
  }

  const { code, flush } = await stopped;
  await server.close();
  process.stdin.destroy();
  if (flush) await output.end();
  // Lines that a stuck client never reads must not keep us here.
  setTimeout(() => process.exit(code), LINGER_MS).unref();
  return code;
}
