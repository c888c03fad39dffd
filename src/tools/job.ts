import type { RunContext, RunningCommand } from "../core/tool.ts";
import { SavedOutput } from "./saved-output.ts";

export const MAX_TIMEOUT_MS = 600_000;

/** One command from its start to its end, in the foreground or the background. */
export interface Job {
  output: SavedOutput;
  /** How it ended. Undefined while it runs. */
  ending?: { failed: boolean; text: string };
  done: Promise<void>;
  /** `why` stands in the ending. Also stops what a finished command left running. */
  stop(why: string): void;
}

interface JobOptions {
  timeoutMs: number | undefined;
  background: boolean;
  outsideSandbox: boolean | undefined;
}

export async function startJob(command: string, options: JobOptions, context: RunContext): Promise<Job> {
  const { timeoutMs, background, outsideSandbox } = options;
  const output = new SavedOutput();
  let listening = true;
  context.signal.throwIfAborted();
  const running = await context.exec(command, {
    outsideSandbox,
    signal: context.signal,
    onOutput(chunk) {
      if (listening) output.add(chunk);
    },
  });
  if (background) running.unref();

  let stopped: string | undefined;
  const stop = (why: string): void => {
    stopped ??= why;
    running.kill();
  };
  const late = `Timed out after ${timeoutMs} ms and was stopped. Raise timeout_ms, or set run_in_background.`;
  const timer = timeoutMs === undefined ? undefined : setTimeout(stop, timeoutMs, late).unref();
  const interrupt = (): void => stop("Interrupted.");
  if (context.signal.aborted) interrupt();
  // This outlasts the command: an interrupt also ends what the turn's earlier commands left running.
  else context.signal.addEventListener("abort", interrupt);

  const done = running.exited.then((exit) => {
    clearTimeout(timer);
    listening = background;
    job.ending = { failed: stopped !== undefined || exit.code !== 0, text: stopped ?? exitText(exit) };
    if (exit.note) output.add(Buffer.from(`\n${exit.note}`));
  });
  const job: Job = { output, done, stop };
  return job;
}

function exitText({ code, signal }: Awaited<RunningCommand["exited"]>): string {
  if (code === 0) return "Exit code 0.";
  const { signals } = process.getBuiltinModule("os").constants;
  // A shell reports a signal as 128 and its number, so the two cannot always be told apart.
  const status = code ?? 128 + signals[signal as NodeJS.Signals];
  const name = Object.entries(signals).find(([, number]) => status === 128 + number)?.[0];
  return `Exit code ${status}${name ? `, as from ${name}` : ""}.`;
}

/** Output, then a line about it. */
export function report(output: string, status: string): string {
  return output ? `${output.replace(/\n$/, "")}\n${status}` : status;
}
