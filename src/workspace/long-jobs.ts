// Work that cannot pause starts on the host's thread. If it proves long, it starts over on another.
import { abortable } from "../core/abortable.ts";
import type { JsonSchema } from "../core/messages.ts";
import { problemsWith, SlowCheck } from "../core/schema.ts";
import type { Job, Reply } from "./assent-job-worker.ts";
import { onThread } from "./threads.ts";

const FIRST_TRY_MS = 15;
/** Each job has a limit of its own, far below this. */
const THREAD_MS = 60_000;

let queue: Promise<unknown> = Promise.resolve();

/** One at a time, so that many sessions do not start many threads. `here` serves where a thread cannot be had. */
export async function elsewhere<Result>(job: Job, here: () => Result, signal?: AbortSignal): Promise<Result> {
  const file = new URL("./assent-job-worker.js", import.meta.url);
  const turn = queue
    .then(() => (signal?.aborted ? undefined : onThread<Reply>(file, job, { timeoutMs: THREAD_MS, signal })))
    .catch(() => undefined);
  queue = turn.then(() => {});
  // A stop does not wait for the jobs of other sessions.
  const reply = await (signal ? abortable(turn, signal) : turn);
  signal?.throwIfAborted();
  if (reply?.done === false) throw new Error(reply.error);
  return reply?.done ? (reply.result as Result) : here();
}

/** `problemsWith` for a schema from outside, which may take long. */
export function schemaProblems(
  value: unknown,
  schema: JsonSchema,
  signal?: AbortSignal,
): string | undefined | Promise<string | undefined> {
  try {
    return problemsWith(value, schema, FIRST_TRY_MS);
  } catch (error) {
    if (!(error instanceof SlowCheck)) throw error;
    return elsewhere({ kind: "schema", value, schema }, () => problemsWith(value, schema), signal);
  }
}
