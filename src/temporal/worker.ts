import { setImmediate as nextTurn } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { ApplicationFailure, Context } from "@temporalio/activity";
import type { Store } from "../core/store.ts";
import {
  AssentError,
  type CanUseTool,
  type CortexCodeEvent,
  type CortexCodeSession,
  createSession,
  type SDKResultMessage,
  type SessionOptions,
  sessionOptions,
} from "../index.ts";
import type { Activities, AdvanceInput, Progress, SessionRef } from "./protocol.ts";

/** Which session it is, and where it is kept, is not the host's to say here. */
export type HostOptions = Omit<
  SessionOptions,
  "store" | "tenant" | "sessionId" | "resume" | "continue" | "forkSession" | "resumeSessionAt" | "persistSession"
>;

export interface Host {
  store: Store;
  /** Called each time a worker takes the session up. Its `cwd` must be the same workspace on every worker. */
  options(session: SessionRef): HostOptions | Promise<HostOptions>;
  /** Sees events as they happen, at most once. The log is the record. */
  onEvent?: ((event: CortexCodeEvent, session: SessionRef) => unknown) | undefined;
}

export interface AssentWorkerOptions {
  workflowsPath: string;
  activities: Activities;
  maxHeartbeatThrottleInterval: number;
}

const HEARTBEAT_MS = 500;

/** To spread into the options of Temporal's `Worker.create`. */
export function workerOptions(host: Host): AssentWorkerOptions {
  if (!host?.store?.outbox || typeof host.options !== "function") {
    throw new AssentError("invalid_option", "A worker needs { store: postgresStore(url), options: (session) => … }.");
  }
  return {
    workflowsPath: fileURLToPath(new URL("./temporal-workflows.js", import.meta.url)),
    activities: { advanceAssentSession: (input) => runActivity(host, input) },
    // An interrupt reaches a worker in the reply to a heartbeat, and by default most are held back.
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
  };
}

async function runActivity(host: Host, input: AdvanceInput): Promise<Progress> {
  const context = Context.current();
  const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  try {
    const session = await open(host, input);
    if (!session) return { parked: false, promptSent: false };
    try {
      context.cancellationSignal.throwIfAborted();
      return await Promise.race([advance(session, input, follow(host, session, input.session)), context.cancelled]);
    } finally {
      // In mid-turn this leaves the turn cut off, for the next activity to resume or to interrupt. Temporal also
      // cancels for a late heartbeat or a shutdown, but only the workflow's own request may stop a running call.
      await session.close({ finishCalls: !context.cancellationDetails?.cancelRequested });
    }
  } finally {
    clearInterval(heartbeat);
  }
}

const defer: CanUseTool = () => ({ behavior: "defer" });

const hasCode = (error: unknown, code: AssentError["code"]): error is AssentError =>
  error instanceof AssentError && error.code === code;

/** Any other error is retried until it goes away, so that a session outlasts an outage or a bad deployment. */
const refuseOn = (code: AssentError["code"]) => (error: unknown) => {
  throw hasCode(error, code) ? ApplicationFailure.nonRetryable(error.message, code) : error;
};

async function open(host: Host, { session, prompt }: AdvanceInput): Promise<CortexCodeSession | undefined> {
  const { sessionId, tenant } = session;
  const given = await host.options(session);
  const canUseTool = given.canUseTool ?? (given.permissionPromptToolName ? undefined : defer);
  const options = { ...given, canUseTool, store: host.store, tenant };
  try {
    // Without a tenant a caller may open any session, but answers would wake the tenant's workflow and never this one.
    if (tenant === undefined && (await sessionOptions(sessionId, { store: host.store })).tenant !== undefined) {
      const message = `The session "${sessionId}" has a tenant. Name it as { sessionId, tenant }.`;
      throw ApplicationFailure.nonRetryable(message, "invalid_option");
    }
    return await createSession({ ...options, resume: sessionId });
  } catch (error) {
    if (!hasCode(error, "session_not_found")) throw error;
    return prompt && createSession({ ...options, sessionId }).catch(refuseOn("session_exists"));
  }
}

type LastResult = () => Promise<SDKResultMessage | undefined>;

function follow({ onEvent }: Host, session: CortexCodeSession, ref: SessionRef): LastResult {
  const { log } = Context.current();
  let last: SDKResultMessage | undefined;
  const tell = async (event: CortexCodeEvent): Promise<unknown> => onEvent?.(event, ref);
  const read = async (): Promise<void> => {
    for await (const event of session.stream()) {
      if (event.type === "result") last = event;
      if (event.type === "stderr") log.warn(event.data);
      tell(event).catch((error) => log.warn("onEvent failed", { error }));
    }
  };
  read().catch((error) => log.warn("The session's events ended early", { error }));
  // The reader waits for nothing but events, so one turn of the event loop lets it catch up.
  return () => nextTurn().then(() => last);
}

async function advance(session: CortexCodeSession, input: AdvanceInput, lastResult: LastResult): Promise<Progress> {
  const unfinished = async (): Promise<boolean> => (await session.idle()).unfinished;
  if (input.interrupt) {
    await session.interrupt();
    // The store failed, so the turn may still be open.
    const failure = (await unfinished()) ? await lastResult() : undefined;
    if (failure?.is_error) throw new Error(failure.result);
    return { parked: false, promptSent: false };
  }
  if (await unfinished()) await session.resumeTurn();
  // Sent to an unfinished turn, a prompt would supersede requests that people are answering.
  const prompt = (await unfinished()) ? undefined : input.prompt;
  if (prompt) await session.send(prompt).catch(refuseOn("invalid_option"));
  const promptSent = prompt !== undefined;
  if (!(await unfinished())) return { parked: false, promptSent };

  const result = await lastResult();
  if (result?.subtype !== "approval_pending") {
    // The message goes into the workflow's history, where a reply must not.
    throw new Error(result?.is_error ? result.result : "The session has work left, which the next attempt takes up.");
  }
  const deadline = Math.min(...result.pending.map(({ expiresAt }) => expiresAt ?? Infinity));
  return {
    parked: true,
    promptSent,
    deadlineInMs: deadline < Infinity ? Math.max(deadline - Date.now(), 1) : undefined,
  };
}
