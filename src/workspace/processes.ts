import type { ChildProcess } from "node:child_process";
import { closeSync, existsSync } from "node:fs";
import type { Socket } from "node:net";
import type { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import type { RunningCommand, Shell } from "../core/tool.ts";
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

type Exit = Awaited<RunningCommand["exited"]>;

/** How long to wait, after a process has exited, for the output of children that keep its pipe open. */
const DRAIN_MS = 100;
const GROUP_POLL_MS = 1000;
const CANNOT_START = 127;

let families = 0;

/** Processes that end together, with everything that they started. */
export class ProcessFamily {
  readonly #mark = `${++families}.`;
  /** The leaders whose groups still have members, by mark. */
  readonly #leaders = new Map<string, number>();
  #stopping: Promise<void> | undefined;
  #started = 0;

  /** Never throws: a process that cannot start says why on its error output, and exits with 127. */
  start(options: ProcessOptions): RunningCommand {
    const { onOutput, onErrorOutput = onOutput } = options;
    const mark = `${this.#mark}${++this.#started}`;
    const failed = (error: unknown): Exit => {
      onErrorOutput(Buffer.from(`Could not start ${options.file}: ${whyNotStarted(error, options.cwd)}\n`));
      return { code: CANNOT_START, signal: null };
    };
    let child: ChildProcess;
    let outputs: Socket[];
    try {
      [child, outputs] = spawn(options, mark);
    } catch (error) {
      return { exited: Promise.resolve(failed(error)), kill() {}, unref() {} };
    }
    for (const output of outputs) output.on("data", output === child.stderr ? onErrorOutput : onOutput);
    const { pid } = child;
    if (pid !== undefined) this.#watch(child, pid, mark);

    let killed = false;
    const exited = new Promise<Exit>((resolve) => {
      child.on("error", (error) => resolve(failed(error)));
      child.on("exit", (code, signal) => resolve({ code, signal }));
    }).then(async (exit) => {
      // An interrupt stops several commands, and is over only when all of them are.
      if (killed) await this.#stopping;
      await drained(outputs);
      return exit;
    });
    return {
      exited,
      kill: () => {
        if (killed) return;
        killed = true;
        const leader = this.#leaders.get(mark);
        const stopped = stopProcesses((each) => each === mark, new Set(leader === undefined ? [] : [leader]));
        this.#stopping = Promise.allSettled([this.#stopping, stopped]).then(() => {});
      },
      unref() {
        child.unref();
        for (const output of outputs) output.unref();
      },
    };
  }

  async close(): Promise<void> {
    if (this.#started === 0) return;
    await stopProcesses((mark) => mark.startsWith(this.#mark), new Set(this.#leaders.values()));
  }

  #watch(child: ChildProcess, pid: number, mark: string): void {
    const release = killWithHost(pid);
    this.#leaders.set(mark, pid);
    // The id of an empty group may be given to a stranger, so it must be forgotten soon.
    const forgetOnceEmpty = (): void => {
      if (sendSignal(-pid, 0)) {
        setTimeout(forgetOnceEmpty, GROUP_POLL_MS).unref();
      } else {
        this.#leaders.delete(mark);
        release();
      }
    };
    child.on("exit", forgetOnceEmpty);
  }
}

function spawn(
  { file, args, cwd, env, input, onOutput, onErrorOutput }: ProcessOptions,
  mark: string,
): [ChildProcess, Socket[]] {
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
    // A process is free to exit without reading its input.
    child.stdin?.on("error", () => {}).end(input);
    const outputs = pipe ? [pipe.reader] : ([child.stdout, child.stderr].filter(Boolean) as Socket[]);
    for (const stream of outputs) stream.on("error", () => {});
    return [child, outputs];
  } catch (error) {
    pipe?.reader.destroy();
    throw error;
  } finally {
    if (pipe) closeSync(pipe.writer);
  }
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

/** These would make a command line mean something other than what it says. */
const CHANGES_MEANING = /^(BASH_ENV|ENV|CDPATH|OLDPWD|SHELLOPTS|BASHOPTS|GLOBIGNORE|BASH_FUNC_.*)$/s;
const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
};

export function shellEnvironment(env: Environment): Record<string, string> {
  const variables = env.forChildren();
  for (const name in variables) if (CHANGES_MEANING.test(name)) delete variables[name];
  return Object.assign(variables, UNATTENDED);
}

let bash: string | undefined;

/** Runs each command in a fresh bash on this machine. */
export function hostShell(cwd: string, env: Environment): Shell {
  const family = new ProcessFamily();
  return {
    async start(command, { onOutput }) {
      bash ??= existsSync("/bin/bash") ? "/bin/bash" : "bash";
      // Under ssh, bash would read ~/.bashrc even for `-c`.
      const args = ["--norc", "-c", "--", command];
      return family.start({ file: bash, args, cwd, env: Object.assign(shellEnvironment(env), { PWD: cwd }), onOutput });
    },
    close: () => family.close(),
  };
}
