import type { AgentDefinition } from "../core/agents.ts";
import type { SDKResultMessage } from "../core/events.ts";
import type { Arguments, AssistantBlock, JsonSchema, PromptBlock, ToolContent, Usage } from "../core/messages.ts";
import type { Effort, ModelReply } from "../core/model.ts";
import type { ApprovalRequest, Ending } from "../core/permissions.ts";
import type { PermissionMode, Verdict } from "../core/rules.ts";
import type { SandboxOptions, SettingSource, SystemPromptPreset } from "../core/settings.ts";
import type { FileVersion } from "../core/tool.ts";

/** Raise it only together with a migration: stored logs must keep opening. See docs/log.md. */
export const LOG_VERSION = 1;

/** A caller's own model object has no `id`, so a resume has to be given it again. */
export interface ModelChoice {
  name: string;
  id?: string | undefined;
}

/** What a resume restores where it is not given. */
export interface SessionConfig {
  cwd: string;
  additionalDirectories?: string[] | undefined;
  allowedTools?: string[] | undefined;
  askTools?: string[] | undefined;
  disallowedTools?: string[] | undefined;
  allowReads?: boolean | undefined;
  tools?: string[] | undefined;
  sandbox?: boolean | SandboxOptions | undefined;
  settings?: string[] | undefined;
  settingSources?: SettingSource[] | undefined;
  noMcp?: boolean | undefined;
  onlyExplicitMcpServers?: boolean | undefined;
  approvalTimeoutMs?: number | undefined;
  connection?: string | undefined;
  effort?: Effort | undefined;
  systemPrompt?: string | SystemPromptPreset | undefined;
  appendSystemPrompt?: string | undefined;
  agents?: Record<string, AgentDefinition> | undefined;
}

export type Queued = { id: string } & (
  | { kind: "prompt"; content: PromptBlock[]; supersedes?: string | undefined }
  | { kind: "mode"; mode: PermissionMode }
  | { kind: "model"; model: ModelChoice }
);

/** What a turn keeps when another process carries it on. */
export interface TurnTerms {
  cwd: string;
  /** The matcher of each `PreToolUse` hook. */
  hooks: string[];
  inProcessTools: string[];
  maxTurns?: number | undefined;
  schema?: JsonSchema | undefined;
}

export type CallOutcome = "succeeded" | "failed" | "denied" | "invalid" | "stale" | "cancelled" | "unknown";
export type NoteKind = "context" | "stop_hook" | "bad_output";
export type AgentStatus = "completed" | "failed" | "stopped";
export type Denial = "refused" | "unanswered";

export interface Move extends FileVersion {
  from: FileVersion["hash"];
}

/** No `agentId` means the main agent. */
interface InThread {
  agentId?: string | undefined;
}

interface AboutCall extends InThread {
  callId: string;
}

export type Fact =
  /** In a fork, the first `copied` entries are the source's. */
  | { type: "session"; version: number; id: string; tenant?: string | undefined; forkedFrom?: string; copied?: number }
  | { type: "config"; config: SessionConfig }
  | { type: "queued"; item: Queued }
  | { type: "dropped"; ids: string[] }
  /** `returnTo` is set in plan mode. `queuedId` takes an item off the queue. */
  | { type: "mode"; mode: PermissionMode; returnTo?: PermissionMode; by: "host" | "model"; queuedId?: string }
  | { type: "model"; model: ModelChoice; queuedId?: string }
  /** Takes the prompt `id` off the queue and, unless it is `withheld`, into the history. */
  | { type: "turn"; id: string; terms: TurnTerms; withheld?: true; compact?: string; halt?: string }
  | { type: "turn_resumed" }
  /** With no `result` the turn was abandoned. An `approval_pending` result leaves it open. */
  | { type: "turn_end"; result?: SDKResultMessage }
  | (InThread & {
      type: "assistant";
      uuid: string;
      messageId: string;
      model: string;
      origin: string;
      content: AssistantBlock[];
      stop: ModelReply["stop"];
      usage: Usage;
      ms: number;
    })
  /** Text for the model, held until `notes_sent` so that it never lands inside a step. */
  | (InThread & { type: "note"; kind: NoteKind; text: string })
  | (InThread & { type: "notes_sent" })
  /** `input` is there when hooks rewrote it; `during` marks an access found while the call ran. */
  | (AboutCall & {
      type: "verdict";
      mode: PermissionMode;
      verdict: Verdict;
      input?: Arguments | undefined;
      during?: true;
    })
  | (AboutCall & { type: "request"; request: ApprovalRequest; during?: true | undefined })
  | { type: "ending"; requestId: string; ending: Ending }
  | { type: "revoke"; rule: string }
  /** `input` is there when it differs from the model's. */
  | (AboutCall & { type: "start"; input?: Arguments | undefined })
  | (AboutCall & {
      type: "result";
      uuid: string;
      outcome: CallOutcome;
      content: ToolContent;
      file?: FileVersion | undefined;
      /** What it did to files that later calls of its step were shown with. */
      moved?: Move[] | undefined;
      denial?: Denial | undefined;
      /** The turn ends here, for this reason. */
      halt?: string | undefined;
    })
  | {
      type: "agent";
      uuid: string;
      agentId: string;
      parentId?: string | undefined;
      callId: string;
      agentType: string;
      definition: AgentDefinition;
      description: string;
      prompt: string;
      background: boolean;
    }
  | { type: "agent_end"; uuid: string; agentId: string; status: AgentStatus; summary: string }
  /** The summary stands in for all but the last `keep` messages. */
  | (InThread & {
      type: "compaction";
      uuid: string;
      summary: string;
      keep: number;
      trigger: "manual" | "auto";
      tokens: number;
      usage: Usage;
    })
  /** The main history goes back to how it stood after the entry at this index. */
  | { type: "rewind"; to: number };

/** `at` is in milliseconds since the epoch. */
export type Entry = Fact & { at: number };
export type EntryOf<Type extends Fact["type"]> = Extract<Entry, { type: Type }>;
