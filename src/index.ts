export type { Access, JudgedAccess } from "./core/access.ts";
export type { AgentDefinition } from "./core/agents.ts";
export { AssentError, type ErrorCode } from "./core/errors.ts";
export type * from "./core/events.ts";
export type { HookCallback, HookContext, HookEvent, HookInput, HookMatcher, HookOutput, Hooks } from "./core/hooks.ts";
export type {
  McpRemoteServerConfig,
  McpSdkServerConfig,
  McpServerConfig,
  McpServerStatus,
  McpSetServersResult,
  McpStdioServerConfig,
  McpToolResult,
  SdkMcpTool,
} from "./core/mcp.ts";
export type {
  ContentBlock,
  MediaBlock,
  TextBlock,
  ThinkingBlock,
  ToolResultBlock,
  ToolUseBlock,
  Usage,
} from "./core/messages.ts";
export type { AiSdkModel, Effort } from "./core/model.ts";
export type * from "./core/permissions.ts";
export type { Behavior, PermissionMode, Verdict } from "./core/rules.ts";
export type { SandboxOptions, SettingSource, SystemPromptPreset } from "./core/settings.ts";
export type { Lease, RequestFilter, SessionInfo, Store, StoredRequest } from "./core/store.ts";
export type { AuditRecord } from "./log/audit.ts";
export type { CallOutcome } from "./log/entries.ts";
export { createSdkMcpServer, type ToolArguments, tool } from "./mcp/sdk-server.ts";
export { openApprovals } from "./sdk/approvals.ts";
export { audit, replayAudit } from "./sdk/audit.ts";
export { type Diagnosis, diagnose } from "./sdk/diagnose.ts";
export { forkSession } from "./sdk/history.ts";
export { createPolicy } from "./sdk/policy.ts";
export { query } from "./sdk/query.ts";
export { listGrants, listSessions, readSession, revokeGrant, sessionOptions } from "./sdk/records.ts";
export { sandboxProblem } from "./sdk/sandbox.ts";
export { createCortexCodeSession, createCortexCodeSession as createSession } from "./sdk/session.ts";
export { inspectProject, type ProjectInspection, trustProject } from "./sdk/trust.ts";
export type * from "./sdk/types.ts";
export type { SessionOptions as CortexCodeSessionOptions } from "./sdk/types.ts";
