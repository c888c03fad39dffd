import { type ChildProcess, fork } from "node:child_process";
import type { Socket } from "node:net";
import { fileURLToPath } from "node:url";
import { Failure, transient } from "../failure.ts";
import { watch } from "../watchdog.ts";
import type { Job, Report, Setup } from "./protocol.ts";

const KEPT_LOG = 600;

interface Listener {
  signal: AbortSignal;
  stallMs: number;
  /** May throw, which ends the job. */
  onReport(report: Report): void;
}

/**
 * One loaded model, on which jobs take turns. It lives in a child process, where native code
 * cannot crash the host, stall its event loop or write to its standard output.
 */
export class Runner {
  readonly #setup: Setup;
  readonly #env: Record<string, string>;
  #worker: ChildProcess | undefined;
  #log = "";
  #queue: Promise<void> = Promise.resolve();

  constructor(setup: Setup, env: Record<string, string>) {
    this.#setup = setup;
    this.#env = env;
  }

  /** Rejects at once on abort. The next job still waits until the worker has stopped. */
  run(job: Job, listener: Listener): Promise<void> {
    const { signal } = listener;
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const abort = (): void => reject(signal.reason);
      signal.addEventListener("abort", abort);
      this.#queue = this.#queue
        .then(() => (signal.aborted ? undefined : this.#exchange(job, listener)))
        .then(resolve, reject)
        .finally(() => signal.removeEventListener("abort", abort));
    });
  }

  #exchange(job: Job, { signal, stallMs, onReport }: Listener): Promise<void> {
    this.#worker ??= this.#start();
    const worker = this.#worker;
    return new Promise((resolve, reject) => {
      let failure: unknown;
      // Not the job's signal: a worker that is slow to stop must still be watched.
      const watchdog = watch(new AbortController().signal, stallMs, (stall) => {
        failure ??= stall;
        worker.kill("SIGKILL");
      });
      const stop = (reason: unknown): void => {
        failure ??= reason;
        worker.send("abort", () => {});
      };
      const onAbort = (): void => stop(signal.reason);
      const onMessage = (report: Report): void => {
        watchdog.feed();
        try {
          if (!failure) onReport(report);
        } catch (error) {
          stop(error);
        }
        if (report.type === "done" || report.type === "failed") end();
      };
      const onClose = (code: number | null, killedBy: string | null): void => {
        const ended = `its process ended with ${killedBy ?? `code ${code}`}`;
        const cure = "If memory ran out, lower ASSENT_CONTEXT_WINDOW or use a smaller model";
        failure ??=
          code === null
            ? transient(`${ended}. ${this.#log.trim()} ${cure}`, 1)
            : new Failure("server_error", `${ended}. ${this.#log.trim()}`);
        end();
      };
      const end = (): void => {
        watchdog.stop();
        signal.removeEventListener("abort", onAbort);
        worker.off("message", onMessage).off("close", onClose);
        if (failure) reject(failure);
        else resolve();
      };
      signal.addEventListener("abort", onAbort);
      worker.on("message", onMessage).on("close", onClose);
      // A send fails only if the worker is gone, which `close` reports.
      worker.send(job, () => {});
    });
  }

  #start(): ChildProcess {
    const script = fileURLToPath(new URL("./assent-llama-worker.js", import.meta.url));
    // Detached, so that Ctrl-C interrupts a reply and leaves the model loaded. It ends when its channel does.
    const worker = fork(script, [JSON.stringify(this.#setup)], {
      env: this.#env,
      execArgv: [],
      detached: process.platform !== "win32",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.#log = "";
    const note = (text: unknown): void => {
      this.#log = `${this.#log}${text}`.slice(-KEPT_LOG);
    };
    worker.on("error", note).on("close", () => {
      this.#worker = undefined;
    });
    // During a job the watchdog's timer keeps the host alive. An idle model does not.
    (worker.stderr as Socket).setEncoding("utf8").on("data", note).unref();
    worker.channel?.unref();
    worker.unref();
    return worker;
  }
}
