import type { PermissionDenial } from "../core/events.ts";
import type { Arguments, Message, ToolResultBlock, ToolUseBlock, Usage } from "../core/messages.ts";
import type { ModelReply } from "../core/model.ts";
import type { ApprovalRequest, Ending, Grant } from "../core/permissions.ts";
import type { PermissionMode } from "../core/rules.ts";
import type { FileVersion } from "../core/tool.ts";
import type {
  AgentStatus,
  Denial,
  EntryOf,
  ModelChoice,
  NoteKind,
  Queued,
  SessionConfig,
  TurnTerms,
} from "./entries.ts";

export interface CallState {
  block: ToolUseBlock;
  /** As last judged or started. */
  input: Arguments;
  request?: ApprovalRequest;
  ending?: Ending;
  started?: boolean;
  /** The subagent that it began. */
  childId?: string;
  result?: ToolResultBlock;
  /** The file as the approver saw it, or as earlier calls of this step have since left it. */
  expected?: FileVersion | undefined;
}

/** One agent's conversation. */
export interface Thread {
  readonly id: string | undefined;
  messages: Message[];
  /** The calls of the last reply, by id and in order, until each has its result. */
  step: Map<string, CallState> | undefined;
  notes: string[];
  seen: Map<string, string | null>;
  /** The size of the context: the provider's last count, plus an estimate of what came after. */
  tokens: number;
  stop: ModelReply["stop"] | null;
  /** Counted since its last prompt. */
  counts: Record<NoteKind | "steps" | "toolUses" | "tokens" | "agents", number>;
  agent?: EntryOf<"agent">;
  end?: { status: AgentStatus; summary: string } | undefined;
}

export interface Turn {
  id: string;
  parked: boolean;
  compact?: string | undefined;
  halt?: string | undefined;
}

/** What the next result reports. */
export interface Tally {
  steps: number;
  apiMs: number;
  usage: Usage;
  denials: (PermissionDenial & { kind: Denial })[];
}

export interface SessionState {
  id: string;
  tenant: string | undefined;
  config: SessionConfig;
  model: ModelChoice | undefined;
  mode: PermissionMode;
  /** In plan mode: where approval leads, and whether the model entered it by itself. */
  plan: { returnTo: PermissionMode; byModel: boolean } | undefined;
  /** Replaced, never changed in place. */
  grants: readonly Grant[];
  queue: Queued[];
  /** The ids of every prompt and call so far. */
  usedIds: Set<string>;
  /** The start of the last prompt. */
  task: string;
  turn: Turn | undefined;
  /** Of the last turn. They bind whatever it left unfinished. */
  terms: TurnTerms | undefined;
  tally: Tally;
  main: Thread;
  agents: Map<string, Thread>;
  /** Requests with no ending yet. */
  requests: Map<string, EntryOf<"request">>;
}

export const newCounts = (): Thread["counts"] => ({
  steps: 0,
  toolUses: 0,
  tokens: 0,
  agents: 0,
  context: 0,
  stop_hook: 0,
  bad_output: 0,
});

const newUsage = (): Usage => ({
  input_tokens: 0,
  output_tokens: 0,
  cache_read_input_tokens: 0,
  cache_creation_input_tokens: 0,
});

export const newTally = (): Tally => ({ steps: 0, apiMs: 0, usage: newUsage(), denials: [] });

export function newThread(id?: string): Thread {
  return { id, messages: [], step: undefined, notes: [], seen: new Map(), tokens: 0, stop: null, counts: newCounts() };
}

export function newState(): SessionState {
  return {
    id: "",
    tenant: undefined,
    config: { cwd: "" },
    model: undefined,
    mode: "default",
    plan: undefined,
    grants: [],
    queue: [],
    usedIds: new Set(),
    task: "",
    turn: undefined,
    terms: undefined,
    tally: newTally(),
    main: newThread(),
    agents: new Map(),
    requests: new Map(),
  };
}

export function threadOf(state: SessionState, agentId: string | undefined): Thread {
  const thread = agentId === undefined ? state.main : state.agents.get(agentId);
  if (!thread) throw new Error(`it names the unknown subagent ${agentId}`);
  return thread;
}

/** The thread and its ancestors, less the main agent. */
export function lineage(state: SessionState, thread: Thread): EntryOf<"agent">[] {
  return thread.agent ? [thread.agent, ...lineage(state, threadOf(state, thread.agent.parentId))] : [];
}

export function unfinishedAgents(state: SessionState): Thread[] {
  return [...state.agents.values()].filter((thread) => !thread.end);
}

export function hasUnfinishedWork(state: SessionState): boolean {
  return !!state.turn || state.queue.some(({ kind }) => kind === "prompt") || unfinishedAgents(state).length > 0;
}

const MEDIA_TOKENS = 1600;

export function estimateTokens(content: string | Message["content"]): number {
  if (typeof content === "string") return Math.ceil(content.length / 4);
  let tokens = 0;
  for (const block of content) {
    if (block.type === "text") tokens += estimateTokens(block.text);
    else if (block.type === "thinking") tokens += estimateTokens(block.thinking);
    else if (block.type === "tool_result") tokens += estimateTokens(block.content);
    else if (block.type === "tool_use") tokens += estimateTokens(JSON.stringify(block.input));
    else tokens += MEDIA_TOKENS;
  }
  return tokens;
}
