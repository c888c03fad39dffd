import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { sendSignal } from "../workspace/process-tree.ts";
import { killWithHost } from "../workspace/processes.ts";
import { MAX_MESSAGE_BYTES } from "./connection.ts";

const STDERR_TAIL = 1000;
/** How long a server has to leave after its input ends, and again after SIGTERM. */
const GRACE_MS = 500;

/**
 * A server on standard input and output. Unlike the official transport it does not keep Node alive,
 * and it stops the server's whole process group: `npx` and shell wrappers leave children otherwise.
 */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #launch: () => ChildProcessWithoutNullStreams;
  readonly #command: string;
  readonly #buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  #child: ChildProcessWithoutNullStreams | undefined;
  #ended: Promise<void> | undefined;
  #cause: string | undefined;
  #lastWords = "";

  constructor(command: string, args: string[], cwd: string, env: Record<string, string>) {
    this.#command = command;
    this.#launch = () => spawn(command, args, { cwd, env, detached: true });
  }

  /** By these two the client knows a stdio server, whose tools need no HTTP headers. */
  get pid(): number | undefined {
    return this.#child?.pid;
  }

  get stderr(): string {
    return this.#lastWords.trim();
  }

  /** Why the server is gone, if it is. */
  get ending(): string | undefined {
    return this.#cause && (this.stderr ? `${this.#cause} Its last output: ${this.stderr}` : this.#cause);
  }

  async start(): Promise<void> {
    const child = this.#launch();
    this.#child = child;
    child.on("error", (error: NodeJS.ErrnoException) => {
      const cure = /\s/.test(this.#command) ? 'Put its arguments in "args".' : "Install it, or give its full path.";
      this.#cause = error.code === "ENOENT" ? `The command "${this.#command}" was not found. ${cure}` : error.message;
    });
    this.#ended = new Promise<void>((resolve) => child.on("close", () => resolve())).then(() => this.onclose?.());
    if (child.pid === undefined) return this.#ended.then(() => Promise.reject(new Error(this.#cause)));

    const release = killWithHost(child.pid);
    child.on("exit", (code, signal) => {
      this.#cause ??= `The server exited with ${signal ?? `code ${code}`}.`;
      this.#signal("SIGKILL");
      release();
      // A descendant in a group of its own may still hold the pipes.
      const timer = setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), GRACE_MS);
      child.on("close", () => clearTimeout(timer));
    });
    child.stdin.on("error", (error) => this.onerror?.(error));
    child.stdout.on("data", (chunk: Buffer) => this.#receive(chunk));
    // A server may sign off by closing its output. No answer can come after that.
    child.stdout.on("end", () => void this.close());
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#lastWords = (this.#lastWords + text).slice(-STDERR_TAIL);
    });
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) (handle as Socket).unref();
  }

  #receive(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch {
      this.#cause ??= "The server was stopped for sending a message larger than 32 MB.";
      this.#signal("SIGKILL");
      return;
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        // A log line on standard output is skipped.
        this.onerror?.(error as Error);
      }
    }
  }

  #signal(signal: NodeJS.Signals): void {
    if (this.pid !== undefined) sendSignal(-this.pid, signal);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  /** The order that the protocol asks for: end of input, SIGTERM, SIGKILL. */
  async close(): Promise<void> {
    const child = this.#child;
    if (child?.pid === undefined || child.exitCode !== null || child.signalCode !== null) return this.#ended;
    child.ref();
    child.stdin.end();
    const timers = (["SIGTERM", "SIGKILL"] as const).map((signal, index) =>
      setTimeout(() => this.#signal(signal), (index + 1) * GRACE_MS),
    );
    child.on("exit", () => timers.forEach(clearTimeout));
    await this.#ended;
  }
}
