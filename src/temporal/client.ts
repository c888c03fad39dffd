import { randomUUID } from "node:crypto";
import type { Client } from "@temporalio/client";
import { isStoreId, isTenant, TENANT_FORM } from "../core/store.ts";
import { AssentError, type SDKUserMessage } from "../index.ts";
import {
  type Order,
  type Prompt,
  type SessionRef,
  SIGNAL,
  WORKFLOW_TYPE,
  type WorkflowInput,
  workflowId,
} from "./protocol.ts";

export interface TemporalSessionsOptions {
  client: Client;
  taskQueue: string;
  /** How long a worker may be silent before its turn goes to another; 30 seconds by default. */
  heartbeatTimeoutMs?: number | undefined;
}

/** Each method but `finished` resolves once Temporal has stored the order. */
export interface TemporalSessions {
  /** Queues a turn, and creates the session if it is new. A prompt waits behind a parked turn. */
  send(session: SessionRef, prompt: string | SDKUserMessage): Promise<void>;
  /** Hands the workers a session that was parked or cut off elsewhere. */
  resume(session: SessionRef): Promise<void>;
  /** Ends the running or parked turn. */
  interrupt(session: SessionRef): Promise<void>;
  /** Resolves when every prompt sent so far has had its turn. Rejects if one was refused. */
  finished(session: SessionRef): Promise<void>;
}

/** Temporal refuses payloads from 2 MB, and a prompt travels with the ones queued behind it. */
const MAX_PROMPT_BYTES = 1_000_000;

function checked({ sessionId, tenant }: SessionRef): SessionRef {
  if (isStoreId(sessionId) && (tenant === undefined || isTenant(tenant))) return { sessionId, tenant };
  throw new AssentError(
    "invalid_option",
    `Name a session as { sessionId, tenant? }: an id of 1 to 128 letters, digits, "_" or "-", and a tenant of ${TENANT_FORM}.`,
  );
}

function toPrompt(prompt: string | SDKUserMessage): Prompt {
  const whole: SDKUserMessage =
    typeof prompt === "string" ? { type: "user", message: { role: "user", content: prompt } } : prompt;
  if (!whole?.message?.content?.length) {
    throw new AssentError("invalid_option", "The prompt is empty. Send a string or a user message with content.");
  }
  if (Buffer.byteLength(JSON.stringify(whole)) > MAX_PROMPT_BYTES) {
    const cure = "Put large input in the workspace, and name the file in the prompt.";
    throw new AssentError("invalid_option", `A prompt sent through Temporal can hold 1 MB. ${cure}`);
  }
  return { ...whole, uuid: whole.uuid ?? randomUUID() };
}

/** Starts and steers sessions from any process, such as a web server. */
export function temporalSessions(options: TemporalSessionsOptions): TemporalSessions {
  const { client, taskQueue, heartbeatTimeoutMs = 30_000 } = options;
  if (!Number.isInteger(heartbeatTimeoutMs) || heartbeatTimeoutMs < 2000) {
    throw new AssentError("invalid_option", "heartbeatTimeoutMs must be a whole number, at least 2000.");
  }

  async function signal(ref: SessionRef, order: Order): Promise<void> {
    const input: WorkflowInput = { session: checked(ref), heartbeatTimeoutMs };
    const start = { workflowId: workflowId(input.session), taskQueue, args: [input] };
    await client.workflow.signalWithStart(WORKFLOW_TYPE, { ...start, signal: SIGNAL, signalArgs: [order] });
  }

  return {
    send: async (session, prompt) => signal(session, toPrompt(prompt)),
    resume: (session) => signal(session, "wake"),
    interrupt: (session) => signal(session, "interrupt"),
    finished: async (session) => client.workflow.getHandle(workflowId(checked(session))).result(),
  };
}
