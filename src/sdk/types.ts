import type { AgentDefinition } from "../core/agents.ts";
import type { EnvOverlay } from "../core/environment.ts";
import type { CortexCodeEvent, SDKUserMessage } from "../core/events.ts";
import type { Hooks } from "../core/hooks.ts";
import type { McpServerConfig, McpServerStatus, McpSetServersResult } from "../core/mcp.ts";
import type { Arguments, JsonSchema } from "../core/messages.ts";
import type { AiSdkModel, Effort } from "../core/model.ts";
import type { Answer, ApprovalEvent, ApprovalRequest, CanUseTool, Grant } from "../core/permissions.ts";
import type { Behavior, LintFinding, PermissionMode, Verdict } from "../core/rules.ts";
import type { SandboxOptions, SettingSource, SystemPromptPreset } from "../core/settings.ts";
import type { RequestFilter, SessionInfo, Store, StoredRequest } from "../core/store.ts";
import type { AuditRecord } from "../log/audit.ts";

type Optional<T> = { [Key in keyof T]?: T[Key] | undefined };

export type StoreOptions = Optional<{
  /** A store, a folder or a `postgres://` URL. By default `ASSENT_STORE`, else files in `ASSENT_HOME`. */
  store: Store | string;
  /** Labels sessions, requests and grants, and limits what is listed, read, resumed or answered. */
  tenant: string;
  /** Laid over the process's environment; `undefined` removes a variable. */
  env: EnvOverlay;
}>;

export type SessionOptions = StoreOptions &
  Optional<{
    cwd: string;
    additionalDirectories: string[];

    canUseTool: CanUseTool;
    permissionPromptToolName: string;
    approvalTimeoutMs: number;
    allowedTools: string[];
    askTools: string[];
    disallowedTools: string[];
    /** The command's own defaults: reads in the workspace, secret files aside, and `Bash(@read-only)`. */
    allowReads: boolean;
    /** Which tools exist at all. */
    tools: string[];
    permissionMode: PermissionMode;
    allowDangerouslySkipPermissions: boolean;
    hooks: Hooks;
    sandbox: boolean | SandboxOptions;
    /** Further settings files, trusted in full. */
    settings: string | string[];
    settingSources: SettingSource[];

    model: string | AiSdkModel;
    connection: string;
    effort: Effort;
    maxTurns: number;
    systemPrompt: string | SystemPromptPreset;
    appendSystemPrompt: string;
    outputFormat: { type: "json_schema"; schema: JsonSchema };
    includePartialMessages: boolean;
    agents: Record<string, AgentDefinition>;

    /** A turn ends only when its background subagents have. On by default in `query`, which has no next turn. */
    waitForSubagents: boolean;

    mcpServers: Record<string, McpServerConfig>;
    noMcp: boolean;
    onlyExplicitMcpServers: boolean;

    sessionId: string;
    resume: string;
    continue: boolean;
    forkSession: boolean;
    resumeSessionAt: string;
    persistSession: boolean;

    abortController: AbortController;
    stderr: (line: string) => void;
    /** No effect: there is no child process. */
    cliPath: string;
    extraArgs: Record<string, string | null>;
  }>;

export interface SlashCommand {
  name: string;
  description: string;
  argumentHint: string;
}

export interface ModelInfo {
  value: string;
  displayName: string;
  description: string;
}

export interface AgentInfo {
  name: string;
  description: string;
  model?: string | undefined;
}

export interface AccountInfo {
  apiKeySource?: string;
}

export interface QueryInitializationResult {
  commands: SlashCommand[];
  models: ModelInfo[];
  agents: AgentInfo[];
  account: AccountInfo;
}

export interface ForkSessionResult {
  sessionId: string;
}

interface Controls {
  /** Ends the running or parked turn. With none, it does nothing. */
  interrupt(): Promise<void>;
  /** Queued with the prompts: it holds for the turns sent after it. */
  setPermissionMode(mode: PermissionMode): Promise<void>;
  /** Queued likewise. With no argument, the default model. */
  setModel(model?: string | AiSdkModel | null): Promise<void>;
  stopTask(taskId: string): Promise<void>;
  initializationResult(): Promise<QueryInitializationResult>;
  mcpServerStatus(): Promise<McpServerStatus[]>;
  setMcpServers(servers: Record<string, McpServerConfig>): Promise<McpSetServersResult>;
  toggleMcpServer(name: string, enabled: boolean): Promise<void>;
  reconnectMcpServer(name: string): Promise<void>;
}

export interface CortexCodeSession extends Controls {
  readonly sessionId: string;
  readonly pid: number;
  /** Queues a turn, and resolves once it is stored. A parked turn's requests end as superseded. */
  send(prompt: string | SDKUserMessage): Promise<void>;
  /** Runs until `close()`. Leaving the loop keeps the unread events for the next call. */
  stream(): AsyncGenerator<CortexCodeEvent, void>;
  /** Queues the rest of a parked or cut-off turn, and the prompts behind it. Rejects with `cannot_resume`. */
  resumeTurn(): Promise<void>;
  /** Resolves when nothing more will happen unprompted. `unfinished` means that `resumeTurn()` has work. */
  idle(): Promise<{ unfinished: boolean }>;
  /** This session's grants and its project's. */
  grants(): Promise<Grant[]>;
  revokeGrant(rule: string): Promise<boolean>;
  /** Stops running calls, unless `finishCalls` lets them end first. No other call starts, and the turn can be resumed. */
  close(options?: { finishCalls?: boolean | undefined }): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

export interface Query extends AsyncGenerator<CortexCodeEvent, void>, Controls {
  supportedCommands(): Promise<SlashCommand[]>;
  supportedModels(): Promise<ModelInfo[]>;
  supportedAgents(): Promise<AgentInfo[]>;
  accountInfo(): Promise<AccountInfo>;
  streamInput(prompts: AsyncIterable<SDKUserMessage>): Promise<void>;
  close(): void;
}

export interface PolicyCheck extends Verdict {
  suggestions: string[];
}

export interface Policy {
  readonly warnings: readonly string[];
  /** The settings files that were loaded. */
  readonly settingsFiles: readonly string[];
  check(toolName: string, input: Arguments): Promise<PolicyCheck>;
  lint(): LintFinding[];
}

export type { LintFinding };

export interface Approvals {
  /** Pending requests, oldest first: all of them, or a page. */
  list(filter?: RequestFilter): Promise<ApprovalRequest[]>;
  get(id: string): Promise<StoredRequest | undefined>;
  /** What happens from this call on. It ends with `signal`, `close()`, or by leaving the loop. */
  watch(
    options?: Omit<RequestFilter, "after" | "limit"> & { signal?: AbortSignal },
  ): AsyncGenerator<ApprovalEvent, void>;
  /** The first answer wins. Rejects with `already_settled`, `request_not_found` or `invalid_answer`. */
  answer(id: string, answer: Answer, options?: { by?: string | undefined }): Promise<void>;
  close(): Promise<void>;
}

export interface ReplayChange {
  record: AuditRecord;
  was: Behavior;
  now: PolicyCheck;
}

export interface SessionSummary extends SessionInfo {
  /** The start of the last prompt or, for a damaged log, what is wrong with it. */
  task: string;
  status: "idle" | "parked" | "unfinished" | "damaged";
}
