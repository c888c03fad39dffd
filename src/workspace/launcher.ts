import type { ChildProcess } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { getPriority } from "node:os";
import type { CommandOptions } from "../core/tool.ts";
import { launcherScript, orderFor } from "./launcher-script.ts";
import { readPipe } from "./pipes.ts";
import { hasOwnProc, sendSignal } from "./process-tree.ts";
import { type Exit, newMark, type Started } from "./processes.ts";
import { MARK } from "./reaper.ts";

const MAX_LAUNCHERS = 8;
const IDLE_MS = 60_000;
/** A shell starts in about a millisecond. After this long, the command goes without it. */
const READY_MS = 2000;
const WAKE_MS = 1000;
const INHERITED = /\n(Umask|[UG]id|Groups|Cap|NoNewPrivs|Seccomp|Cpus_allowed).*/g;

let launchers = 0;
/** Until a launcher fails its first command: the system lacks `setsid`, say. */
let available = process.platform === "linux";

/** What a child would inherit now. A host that has since dropped a privilege must not run a command with it. */
function inheritance(env: Record<string, string>): string {
  return JSON.stringify([env, getPriority(), readFileSync("/proc/self/status", "utf8").match(INHERITED)]);
}

/**
 * A small process that has the next command's shell started by the time it is wanted, since forking Node takes longer
 * than a short command does, and stops the event loop meanwhile. Each shell still runs one command only.
 */
export class Launcher {
  readonly #child: ChildProcess;
  readonly #line: Socket;
  readonly #inherited: string;
  readonly #idle: NodeJS.Timeout;
  #shell: { pid: number; mark: string } | undefined;
  #onReady: (() => void) | undefined;
  #onEnd: ((exit: Exit | undefined) => void) | undefined;
  #busy = false;
  #retired = false;
  #used = false;

  /** `current` if it still serves, or else a new one. Undefined where there can be none, or are enough. */
  static for(env: Record<string, string>, current: Launcher | undefined): Launcher | undefined {
    try {
      const inherited = available && inheritance(env);
      if (current && current.#inherited === inherited && !current.#retired) return current;
      current?.retire();
      return inherited && launchers < MAX_LAUNCHERS && hasOwnProc() ? new Launcher(env, inherited) : undefined;
    } catch {
      current?.retire();
      return undefined;
    }
  }

  private constructor(env: Record<string, string>, inherited: string) {
    const mark = newMark();
    const child = process.getBuiltinModule("child_process").spawn("/bin/bash", ["--norc", "-s"], {
      cwd: "/",
      env: { ...env, [MARK]: mark },
      stdio: ["pipe", "ignore", "ignore", "pipe"],
      detached: true,
    });
    const hangUp = (): void => this.#hangUp();
    child.on("error", () => {}).unref();
    (child.stdin as Socket).on("error", () => {}).end(launcherScript(mark));
    this.#child = child.on("exit", hangUp);
    this.#inherited = inherited;
    this.#idle = setTimeout(() => this.retire(), IDLE_MS).unref();
    let rest = "";
    this.#line = (child.stdio[3] as Socket).unref().setEncoding("latin1").on("error", hangUp);
    this.#line.on("data", (text: string) => {
      const reports = (rest + text).split("\n");
      rest = reports.pop() ?? "";
      for (const report of reports) this.#hear(report.split(" "));
    });
    launchers++;
    this.#line.on("close", () => {
      launchers--;
      hangUp();
    });
  }

  /** Undefined, with nothing run, if it has no shell to spare or `signal` is aborted first. */
  async start(command: string, cwd: string, { onOutput, signal }: CommandOptions): Promise<Started | undefined> {
    if (this.#busy) return undefined;
    this.#busy = true;
    if (!this.#shell) await this.#ready();
    if (signal.aborted) return void this.#hangUp();
    const shell = this.#shell;
    this.#shell = undefined;
    // Its two outputs are one pipe, but the first may still be pointing at us, to say that it is ready.
    const output = shell && readPipe(`/proc/${shell.pid}/fd/2`, onOutput);
    if (!output) {
      available &&= this.#used;
      return void this.#hangUp();
    }

    this.#used = true;
    const ended = new Promise<Exit | undefined>((resolve) => {
      this.#onEnd = resolve;
    });
    this.#line.ref().write(orderFor(shell.pid, cwd, command));
    // A launcher that somebody has stopped would never report the end.
    const waker = setInterval(() => this.#child.kill("SIGCONT"), WAKE_MS).unref();
    void ended.then(() => clearInterval(waker));
    return {
      pid: shell.pid,
      mark: shell.mark,
      outputs: [output],
      exited: ended.then((exit) => exit ?? abandon(shell.pid)),
      unref: () => {
        this.#line.unref();
        this.retire();
      },
    };
  }

  /** It takes no further command, and ends with the one that it has. */
  retire(): void {
    this.#retired = true;
    if (!this.#busy) this.#hangUp();
  }

  /** The waiting shell ends first, so the launcher leaves no zombie behind. */
  #hangUp(): void {
    this.#retired = true;
    this.#shell = undefined;
    clearTimeout(this.#idle);
    this.#line.destroy();
    this.#onReady?.();
    this.#onEnd?.(undefined);
    this.#onEnd = undefined;
  }

  #ready(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, READY_MS);
      this.#onReady = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  #hear([what, number, mark = ""]: string[]): void {
    if (what === "ready") {
      this.#shell = { pid: Number(number), mark };
      this.#onReady?.();
      return;
    }
    const onEnd = this.#onEnd;
    this.#onEnd = undefined;
    onEnd?.({ code: Number(number), signal: null });
    this.#busy = false;
    this.#line.unref();
    this.#idle.refresh();
    // With nobody waiting, a shell has ended that was given nothing to do.
    if (!onEnd || this.#retired) this.#hangUp();
  }
}

/** Nobody is left to say how the command ends. */
function abandon(pid: number): Exit {
  sendSignal(-pid, "SIGKILL");
  return { code: null, signal: "SIGKILL", note: "The command was stopped, because its parent process had ended." };
}
