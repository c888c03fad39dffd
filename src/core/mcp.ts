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
  annotations?: { readOnlyHint?: boolean } | undefined;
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
