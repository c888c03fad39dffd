import type { Arguments, ContentBlock, PromptBlock, ToolResultBlock, Usage } from "./messages.ts";
import type { ModelErrorKind, PartialEvent } from "./model.ts";
import type { ApprovalRequest } from "./permissions.ts";
import type { PermissionMode } from "./rules.ts";

interface SessionEvent {
  uuid: string;
  session_id: string;
}

export interface SDKAssistantMessage extends SessionEvent {
  type: "assistant";
  content: ContentBlock[];
  message: { id: string; role: "assistant"; model: string; content: ContentBlock[]; usage?: Usage };
  parent_tool_use_id: string | null;
  error?: ModelErrorKind;
}

/** A prompt when sent, a tool's result when received. A prompt's `uuid` makes sending it again harmless. */
export interface SDKUserMessage extends Partial<SessionEvent> {
  type: "user";
  message: { role: "user"; content: string | (PromptBlock | ContentBlock)[] };
  parent_tool_use_id?: string | null;
}

export interface SDKToolResultMessage extends SessionEvent {
  type: "user";
  message: { role: "user"; content: (PromptBlock | ToolResultBlock)[] };
  parent_tool_use_id: string | null;
}

export interface PermissionDenial {
  tool_name: string;
  tool_use_id: string;
  tool_input: Arguments;
}

interface ResultBase extends SessionEvent {
  type: "result";
  result: string;
  num_turns: number;
  duration_ms: number;
  duration_api_ms: number;
  usage: Usage;
  permission_denials: PermissionDenial[];
  /** The ids of those that no rule refused: they needed an answer, and nobody gave one. Absent if there are none. */
  unanswered?: string[];
  stop_reason: string | null;
  structured_output?: unknown;
  errors?: string[];
  pending?: ApprovalRequest[];
}

export interface SDKResultSuccess extends ResultBase {
  subtype: "success";
  is_error: false;
}

export interface SDKResultPending extends ResultBase {
  subtype: "approval_pending";
  is_error: false;
  pending: ApprovalRequest[];
}

export interface SDKResultError extends ResultBase {
  subtype:
    | "error_during_execution"
    | "error_max_turns"
    | "error_max_budget_usd"
    | "error_max_structured_output_retries";
  is_error: true;
  errors: string[];
}

export type SDKResultMessage = SDKResultSuccess | SDKResultPending | SDKResultError;

export interface TaskUsage {
  total_tokens: number;
  tool_uses: number;
  duration_ms: number;
}

export type SDKSystemMessage = SessionEvent & { type: "system" } & (
    | {
        subtype: "init";
        cwd: string;
        model: string;
        tools: string[];
        mcp_servers: { name: string; status: string }[];
        permissionMode: PermissionMode;
        apiKeySource: string;
        agents: string[];
        slash_commands: string[];
        sandbox: boolean;
      }
    | { subtype: "task_started"; task_id: string; description: string; tool_use_id: string; task_type: string }
    | {
        subtype: "task_progress";
        task_id: string;
        description: string;
        tool_use_id: string;
        usage: TaskUsage;
        last_tool_name: string;
      }
    | {
        subtype: "task_notification";
        task_id: string;
        tool_use_id: string;
        status: "completed" | "failed" | "stopped";
        output_file: string;
        summary: string;
        usage: TaskUsage;
      }
    | { subtype: "compact_boundary"; compact_metadata: { trigger: "manual" | "auto"; pre_tokens: number } }
  );

/** A hook's `systemMessage`. */
export interface SDKSystemTextMessage {
  type: "system_message";
  content: string;
  session_id: string;
}

export interface SDKPartialAssistantMessage extends SessionEvent {
  type: "stream_event";
  event: PartialEvent;
  parent_tool_use_id: string | null;
}

/** A warning for the host. */
export interface StdErrEvent {
  type: "stderr";
  data: string;
}

/** Never emitted, since there is no pipe to misread. It is here so that a `switch` on it compiles. */
export interface ParseErrorEvent {
  type: "parse_error";
  raw: string;
  error: string;
}

export type CortexCodeEvent =
  | SDKAssistantMessage
  | SDKToolResultMessage
  | SDKResultMessage
  | SDKSystemMessage
  | SDKSystemTextMessage
  | SDKPartialAssistantMessage
  | StdErrEvent
  | ParseErrorEvent;
