import type { JudgedAccess } from "./access.ts";
import type { Arguments } from "./messages.ts";
import type { Verdict } from "./rules.ts";
import type { FileVersion } from "./tool.ts";

export interface QuestionOption {
  label: string;
  description: string;
  freeForm: boolean;
  isCancel: boolean;
}

export interface Question {
  question: string;
  header: string;
  multiSelect: boolean;
  options: QuestionOption[];
}

/** Typed for every tool at once, so that a callback needs no casts. Check the tool's name first. */
export interface ToolInput extends Arguments {
  action: string;
  resource: string;
  /** `AskUserQuestion` only. */
  questions: Question[];
  /** `ExitPlanMode` only. */
  plan: string;
  question?: string;
}

export interface Remember {
  rules: string[];
  scope: "session" | "project";
}

export interface PermissionResultAllow {
  behavior: "allow";
  /** Laid over the arguments. For a question it holds `answers`, for a plan `message`. */
  updatedInput?: Arguments | undefined;
  remember?: Remember | undefined;
  toolUseID?: string | undefined;
}

export interface PermissionResultDeny {
  behavior: "deny";
  message?: string | undefined;
  /** Also ends the turn. */
  interrupt?: boolean | undefined;
  toolUseID?: string | undefined;
}

/** Leaves the request stored and parks the turn. */
export interface PermissionResultDefer {
  behavior: "defer";
}

export type Answer = PermissionResultAllow | PermissionResultDeny;
export type PermissionResult = Answer | PermissionResultDefer;

export interface ToolPermissionContext {
  /** Aborts on an interrupt, on close, and when the request is settled elsewhere. */
  signal: AbortSignal;
  toolUseID: string;
  requestId: string;
  sessionId: string;
  accesses: JudgedAccess[];
  suggestions: string[];
  /** A unified diff, for a change to a file. */
  preview?: string | undefined;
  blockedPath?: string | undefined;
  decisionReason?: string | undefined;
  agentID?: string | undefined;
}

export type CanUseTool = (
  toolName: string,
  input: ToolInput,
  context: ToolPermissionContext,
) => PermissionResult | Promise<PermissionResult>;

export interface ApprovalRequest {
  /** Ids sort in the order that requests were made. */
  id: string;
  sessionId: string;
  toolUseID: string;
  toolName: string;
  /** As `canUseTool` gets it. */
  input: ToolInput;
  preview?: string | undefined;
  reason: string;
  basis: Verdict["basis"];
  accesses: JudgedAccess[];
  suggestions: string[];
  /** The start of the prompt that the agent is working on. */
  task: string;
  /** The workspace's real path. */
  cwd: string;
  agentID?: string | undefined;
  tenant?: string | undefined;
  file?: FileVersion | undefined;
  /** Milliseconds since the epoch. */
  createdAt: number;
  expiresAt?: number | undefined;
}

/** How a request ended. Each has exactly one ending. */
export type Ending = { at: number } & (
  | { outcome: "answered"; answer: Answer; by?: string | undefined }
  /** Rules came to cover it while it waited; `rules` are the grants that did. */
  | { outcome: "granted"; reason: string; rules: string[] }
  /** A rule or hook came to forbid it, or the callback gave no usable answer. */
  | { outcome: "refused" | "failed"; reason: string }
  | { outcome: "expired" | "superseded" | "interrupted" }
);

export type ApprovalEvent =
  { type: "requested"; request: ApprovalRequest } | { type: "settled"; request: ApprovalRequest; ending: Ending };

export interface Grant {
  rule: string;
  scope: "session" | "project";
  by?: string | undefined;
  at: number;
}
