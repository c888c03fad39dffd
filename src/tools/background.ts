import type { Prepared, Tool } from "../core/tool.ts";
import { type Job, MAX_TIMEOUT_MS, report } from "./job.ts";
import { objectSchema } from "./spec.ts";

const MAX_RUNNING = 32;
/** Past this the oldest finished commands are forgotten. */
const MAX_KEPT = 100;
const DEFAULT_WAIT_MS = 30_000;

const sessions = new WeakMap<object, { started: number; jobs: Map<string, Job> }>();

export async function startInBackground(session: object, start: () => Promise<Job>): Promise<string> {
  const state = sessions.getOrInsertComputed(session, () => ({ started: 0, jobs: new Map<string, Job>() }));
  const finished = [...state.jobs].filter(([, job]) => job.ending);
  if (state.jobs.size - finished.length >= MAX_RUNNING) {
    throw new Error(`${MAX_RUNNING} background commands are running already. Stop one with KillShell.`);
  }
  if (state.jobs.size >= MAX_KEPT && finished[0]) state.jobs.delete(finished[0][0]);
  const id = `bash_${++state.started}`;
  state.jobs.set(id, await start());
  return id;
}

function jobNamed(id: string, session: object): Job {
  const jobs = sessions.get(session)?.jobs;
  const job = jobs?.get(id);
  if (job) return job;
  const known = jobs?.size ? `There are: ${[...jobs.keys()].join(", ")}.` : "They end when their session closes.";
  throw new Error(`There is no background command "${id}". ${known}`);
}

/** These tools reach only a command that was approved already. */
function planFor(id: string): Prepared {
  return { resource: id, accesses: [{ action: "use_tool", resource: id, readOnly: true }] };
}

function untilDone(job: Job, timeoutMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", finish);
      resolve();
    };
    // This timer also keeps Node alive, which a background command does not.
    const timer = setTimeout(finish, signal.aborted ? 0 : timeoutMs);
    signal.addEventListener("abort", finish);
    void job.done.then(finish);
  });
}

export const bashOutputTool: Tool<{ bash_id: string; filter?: string; wait?: boolean; timeout_ms?: number }> = {
  name: "BashOutput",
  description: "Get what a background command has printed since you last asked, and whether it still runs.",
  inputSchema: objectSchema(
    { bash_id: { type: "string" } },
    {
      filter: { type: "string", description: "Regular expression: lines that do not match are dropped" },
      wait: { type: "boolean", description: "Wait for it to end" },
      timeout_ms: { type: "number", minimum: 0, description: `Longest wait, default ${DEFAULT_WAIT_MS}` },
    },
  ),
  action: "use_tool",
  resourceArgument: "bash_id",
  readOnly: true,
  prepare: ({ bash_id }) => planFor(bash_id),

  async run({ bash_id, filter, wait, timeout_ms = DEFAULT_WAIT_MS }, _prepared, { session, signal }) {
    const job = jobNamed(bash_id, session);
    const keep = async (text: string): Promise<string> =>
      filter ? (await import("./ripgrep.ts")).matchingLines(text, filter, signal) : text;
    // A bad filter must fail before any output is taken, or that would be lost.
    await keep("");
    if (wait) await untilDone(job, Math.min(timeout_ms, MAX_TIMEOUT_MS), signal);
    signal.throwIfAborted();
    const { ending } = job;
    const output = await keep(job.output.take(!ending));
    return { content: report(output || "(no new output)", ending?.text ?? "Still running.") };
  },
};

export const killShellTool: Tool<{ shell_id: string }> = {
  name: "KillShell",
  description: "Stop a background command and everything that it started.",
  inputSchema: objectSchema({ shell_id: { type: "string" } }),
  action: "use_tool",
  resourceArgument: "shell_id",
  // It must not overtake an earlier call that still needs the command.
  readOnly: false,
  prepare: ({ shell_id }) => planFor(shell_id),

  async run({ shell_id }, _prepared, { session, signal }) {
    const job = jobNamed(shell_id, session);
    const { ending } = job;
    job.stop("Stopped by KillShell.");
    await untilDone(job, DEFAULT_WAIT_MS, signal);
    const status = ending ? `It had ended already. ${ending.text}` : (job.ending?.text ?? "It has not stopped yet.");
    return { content: report(job.output.take(), status) };
  },
};
