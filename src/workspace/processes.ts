import { closeSync, existsSync } from "node:fs";
import type { Socket } from "node:net";
import { messageOf } from "../core/errors.ts";
import type { RunningCommand } from "../core/tool.ts";
import { codeOf } from "./files.ts";
import { openPipe } from "./pipes.ts";
import { sendSignal, stopProcesses } from "./process-tree.ts";
import { killWithHost, MARK } from "./reaper.ts";

export { killWithHost };

export interface ProcessOptions {
  file: string;
  args: readonly string[];
  cwd: string;
  env: Record<string, string>;
  /** Its standard input. Without this it reads the end of input at once. */
  input?: string | undefined;
  /** Without `onErrorOutput`, copy what you keep of a chunk: its memory is used again. */
  onOutput(chunk: Buffer): void;
  /** Without this, error output goes to `onOutput` too. */
  onErrorOutput?: ((chunk: Buffer) => void) | undefined;
}

export type Exit = Awaited<RunningCommand["exited"]>;

/** How long to wait, after a process has exited, for the output of children that keep its pipe open. */
const DRAIN_MS = 100;
const GROUP_POLL_MS = 1000;
const CANNOT_START = 127;

/** A process that leads a session of its own, and carries `mark`. */
export interface Started {
  /** Undefined if it could not start after all. */
  pid: number | undefined;
  mark: string;
  outputs: Socket[];
  exited: Promise<Exit>;
  unref(): void;
}

let marks = 0;
export const newMark = (): string => String(++marks);

/** Processes that end together, with everything that they started. */
export class ProcessFamily {
  /** By mark. A leader's id is kept while its group has members. */
  readonly #leaders = new Map<string, number | undefined>();
  #stopping: Promise<void> | undefined;

  /** Never throws: a process that cannot start says why on its error output, and exits with 127. */
  start(options: ProcessOptions): RunningCommand {
    try {
      return this.adopt(spawn(options));
    } catch (error) {
      return { exited: Promise.resolve(notStarted(options, error)), kill() {}, unref() {} };
    }
  }

  adopt({ pid, mark, outputs, exited, unref }: Started): RunningCommand {
    if (pid !== undefined) void exited.then(this.#watch(pid, mark));
    let killed = false;
    return {
      exited: exited.then(async (exit) => {
        // An interrupt stops several commands, and is over only when all of them are.
        if (killed) await this.#stopping;
        await drained(outputs);
        return exit;
      }),
      kill: () => {
        if (killed) return;
        killed = true;
        this.#stopping = Promise.allSettled([this.#stopping, this.#stop([mark])]).then(() => {});
      },
      unref() {
        unref();
        for (const output of outputs) output.unref();
      },
    };
  }

  async close(): Promise<void> {
    if (this.#leaders.size > 0) await this.#stop([...this.#leaders.keys()]);
  }

  #stop(marks: string[]): Promise<void> {
    return stopProcesses(new Set(marks), new Set(marks.flatMap((mark) => this.#leaders.get(mark) ?? [])));
  }

  /** Call the result when the process has exited. */
  #watch(pid: number, mark: string): () => void {
    const release = killWithHost(pid);
    this.#leaders.set(mark, pid);
    // The id of an empty group may be given to a stranger, so it must be forgotten soon.
    const forgetOnceEmpty = (): void => {
      if (sendSignal(-pid, 0)) {
        setTimeout(forgetOnceEmpty, GROUP_POLL_MS).unref();
      } else {
        this.#leaders.set(mark, undefined);
        release();
      }
    };
    return forgetOnceEmpty;
  }
}

function spawn(options: ProcessOptions): Started {
  const { file, args, cwd, env, input, onOutput, onErrorOutput } = options;
  const mark = newMark();
  const pipe = onErrorOutput ? undefined : openPipe(onOutput);
  const output = pipe?.writer ?? "pipe";
  try {
    const child = process.getBuiltinModule("child_process").spawn(file, args, {
      cwd,
      env: { ...env, [MARK]: mark },
      stdio: [input === undefined ? "ignore" : "pipe", output, output],
      // A session of its own: one group to signal, and no terminal to prompt on.
      detached: true,
    });
    const exited = new Promise<Exit>((resolve) => {
      child.on("error", (error) => resolve(notStarted(options, error)));
      child.on("exit", (code, signal) => resolve({ code, signal }));
    });
    // A process is free to exit without reading its input.
    child.stdin?.on("error", () => {}).end(input);
    child.stdout?.on("error", () => {}).on("data", onOutput);
    child.stderr?.on("error", () => {}).on("data", onErrorOutput ?? onOutput);
    const outputs = pipe ? [pipe.reader] : ([child.stdout, child.stderr].filter(Boolean) as Socket[]);
    return { pid: child.pid, mark, outputs, exited, unref: () => child.unref() };
  } catch (error) {
    pipe?.reader.destroy();
    throw error;
  } finally {
    if (pipe) closeSync(pipe.writer);
  }
}

function notStarted({ file, cwd, onOutput, onErrorOutput = onOutput }: ProcessOptions, error: unknown): Exit {
  onErrorOutput(Buffer.from(`Could not start ${file}: ${whyNotStarted(error, cwd)}\n`));
  return { code: CANNOT_START, signal: null };
}

function whyNotStarted(error: unknown, cwd: string): string {
  if (!existsSync(cwd)) return `the working directory ${cwd} no longer exists.`;
  if (codeOf(error) === "E2BIG") return "the command is too long. Put its text in a file, and run that.";
  if (codeOf(error) === "ENOENT") return "it is not installed, or not on the PATH.";
  return messageOf(error);
}

/** A pipe that stays open is still read afterwards, so that its writers neither block nor die. */
function drained(outputs: Socket[]): Promise<void> | undefined {
  const isDone = (): boolean => outputs.every((output) => output.readableEnded || output.destroyed);
  if (isDone()) return undefined;
  return new Promise((resolve) => {
    const timer = setTimeout(() => {
      for (const output of outputs) output.unref();
      // One more poll, in case the event loop was busy for the whole wait.
      setImmediate(resolve);
    }, DRAIN_MS);
    for (const output of outputs) {
      output.on("end", () => {
        if (!isDone()) return;
        clearTimeout(timer);
        resolve();
      });
    }
  });
}

/** Starts a process that dies with the host. `kill` also ends whatever it started. */
export function startProcess(options: ProcessOptions): RunningCommand {
  return new ProcessFamily().start(options);
}
