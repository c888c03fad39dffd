// What client, workflow and activity say to each other. The workflow sandbox loads this, so it imports no code.
import type { SDKUserMessage } from "../core/events.ts";

export interface SessionRef {
  sessionId: string;
  tenant?: string | undefined;
}

/** Its `uuid` lets the activity be retried: the log takes each prompt once. */
export type Prompt = SDKUserMessage & { uuid: string };

export interface WorkflowInput {
  session: SessionRef;
  /** How long a worker may be silent before its turn goes to another. */
  heartbeatTimeoutMs: number;
  /** Handed on when the history grows long. */
  prompts?: Prompt[];
  parked?: boolean;
}

export interface AdvanceInput {
  session: SessionRef;
  /** Ends the unfinished turn instead of carrying it on. */
  interrupt?: boolean;
  /** Sent once no earlier turn is unfinished. */
  prompt?: Prompt | undefined;
}

export interface Progress {
  parked: boolean;
  promptSent: boolean;
  /** Until the first deadline among the parked requests. */
  deadlineInMs?: number | undefined;
}

export interface Activities {
  advanceAssentSession(input: AdvanceInput): Promise<Progress>;
}

export const WORKFLOW_TYPE = "assentSession";

/** One signal carries all orders, since those that come before a workflow starts keep their order only within a name. */
export const SIGNAL = "order";
export type Order = "wake" | "interrupt" | Prompt;

/** With the tenant in it, one tenant's prompt can never reach another's workflow. A session id holds no slash. */
export const workflowId = ({ sessionId, tenant }: SessionRef): string =>
  tenant === undefined ? `assent/${sessionId}` : `assent/${sessionId}/${tenant}`;
