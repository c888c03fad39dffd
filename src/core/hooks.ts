import type { Arguments, ToolContent } from "./messages.ts";
import type { Behavior, PermissionMode } from "./rules.ts";

export const HOOK_EVENTS = [
  "PreToolUse",
  "PostToolUse",
  "PostToolUseFailure",
  "PermissionRequest",
  "UserPromptSubmit",
  "Notification",
  "Stop",
  "SubagentStart",
  "SubagentStop",
  "PreCompact",
  "SessionStart",
  "SessionEnd",
  "Setup",
] as const;

export type HookEvent = (typeof HOOK_EVENTS)[number];

/** Typed for every event at once, so that a hook needs no casts. */
export interface HookInput {
  hook_event_name: HookEvent;
  session_id: string;
  transcript_path: string;
  cwd: string;
  permission_mode: PermissionMode;
  agent_id?: string;
  agent_type?: string;
  agent_transcript_path?: string;
  tool_name?: string;
  tool_input?: Arguments;
  tool_use_id?: string;
  tool_response?: ToolContent;
  error?: string;
  is_interrupt?: boolean;
  permission_suggestions?: string[];
  prompt?: string;
  stop_hook_active?: boolean;
  message?: string;
  title?: string;
  notification_type?: string;
  trigger?: "manual" | "auto" | "init";
  custom_instructions?: string | null;
  source?: "startup" | "resume";
  reason?: string;
}

export interface HookOutput {
  continue?: boolean;
  stopReason?: string;
  decision?: "block" | "approve";
  reason?: string;
  systemMessage?: string;
  suppressOutput?: boolean;
  async?: boolean;
  asyncTimeout?: number;
  hookSpecificOutput?: {
    hookEventName?: string;
    permissionDecision?: Behavior;
    permissionDecisionReason?: string;
    updatedInput?: Arguments;
    additionalContext?: string;
    updatedMCPToolOutput?: unknown;
    decision?: {
      behavior: "allow" | "deny";
      message?: string;
      interrupt?: boolean;
      updatedInput?: Arguments;
    };
  };
}

export interface HookContext {
  /** Aborts on a timeout, an interrupt or close. */
  signal: AbortSignal;
}

export type HookCallback = (
  input: HookInput,
  toolUseId: string | null,
  context: HookContext,
  // biome-ignore lint/suspicious/noConfusingVoidType: a hook that only watches returns nothing
) => HookOutput | void | Promise<HookOutput | void>;

export interface HookMatcher {
  /** A regular expression for the whole name, in any case. Left out, it matches everything. */
  matcher?: string | null | undefined;
  hooks: HookCallback[];
  /** Seconds for each hook; 60 by default. */
  timeout?: number | undefined;
}

export type Hooks = Partial<Record<HookEvent, HookMatcher[]>>;
