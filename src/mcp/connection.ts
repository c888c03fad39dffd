import type { McpToolResult } from "../core/mcp.ts";
import type { Arguments, JsonSchema } from "../core/messages.ts";

export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;

export interface CallContext {
  signal: AbortSignal;
  toolUseID: string;
}

/** A tool as its server describes it. */
export interface ServerTool {
  name: string;
  description: string;
  inputSchema: JsonSchema;
  /** Only the host's own word counts: an outside server's hint is no proof. */
  readOnly: boolean;
  call(input: Arguments, context: CallContext): Promise<McpToolResult>;
}

export interface Listing {
  serverInfo: { name: string; version: string } | undefined;
  tools: ServerTool[];
}

/** How a connection reports to its server's record. After `close` it reports nothing. */
export interface ConnectionEvents {
  listed(listing: Listing): void;
  failed(problem: string, status?: "needs-auth"): void;
}

export interface Connection {
  /** Resolves once the server has listed its tools or failed. */
  ready: Promise<void>;
  close(): Promise<void>;
}
