import type { Arguments, JsonSchema } from "./messages.ts";
import type { Tool } from "./tool.ts";

export interface McpToolResult {
  content: ({ type: string } & Arguments)[];
  structuredContent?: unknown;
  isError?: boolean;
  is_error?: boolean;
}

export interface SdkMcpTool {
  name: string;
  description: string;
  /** JSON Schema, a Standard Schema, or an object of Zod fields. */
  inputSchema: JsonSchema | object;
  annotations?: { readOnlyHint?: boolean | undefined; [other: string]: unknown } | undefined;
  handler(
    input: Arguments,
    context: { signal: AbortSignal; toolUseID: string },
  ): McpToolResult | Promise<McpToolResult>;
}

export interface McpStdioServerConfig {
  type?: "stdio";
  command: string;
  args?: string[];
  env?: Record<string, string>;
}

export interface McpRemoteServerConfig {
  type: "http" | "sse";
  url: string;
  headers?: Record<string, string>;
}

export interface McpSdkServerConfig {
  type: "sdk";
  name: string;
  instance: { version: string; tools: SdkMcpTool[] };
}

export type McpServerConfig = McpStdioServerConfig | McpRemoteServerConfig | McpSdkServerConfig;
export type McpScope = "session" | "user" | "project" | "local";

export interface McpServerStatus {
  name: string;
  status: "connected" | "failed" | "pending" | "disabled" | "needs-auth" | "remote";
  scope?: McpScope;
  config?: Arguments;
  tools?: { name: string; description?: string }[];
  serverInfo?: { name: string; version: string };
  error?: string;
}

export interface McpSetServersResult {
  added: string[];
  removed: string[];
  errors: Record<string, string>;
}

/** A session's MCP servers. */
export interface McpHub {
  /** Named `mcp__<server>__<tool>`. The same array until the servers or their tools change. */
  tools(): readonly Tool[];
  /** The names of those tools that run in this process. */
  inProcessTools(): string[];
  status(): McpServerStatus[];
  /** Replaces the servers of scope `session`. */
  set(servers: Record<string, McpServerConfig>): Promise<McpSetServersResult>;
  toggle(name: string, enabled: boolean): Promise<void>;
  reconnect(name: string): Promise<void>;
  close(): Promise<void>;
}

/** The longest tool name that every provider takes. */
const MAX_TOOL_NAME = 64;

/** Providers take only letters, digits, `_` and `-` in a tool's name. */
export function providerSafe(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}

/** `name` cut to fit, with an ending made from `original`. */
export function withChecksum(name: string, original: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < original.length; index++) hash = Math.imul(hash ^ original.charCodeAt(index), 0x01000193);
  return `${name.slice(0, MAX_TOOL_NAME - 9)}_${(hash >>> 0).toString(16).padStart(8, "0")}`;
}

/** The name under which `mcp__<server>__<tool>` is offered. A rule may spell it either way. */
export function offeredName(name: string): string {
  const safe = providerSafe(name);
  return safe.length <= MAX_TOOL_NAME ? safe : withChecksum(safe, safe.toLowerCase());
}
