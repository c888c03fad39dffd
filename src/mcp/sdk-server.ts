import { AssentError } from "../core/errors.ts";
import type { McpSdkServerConfig, McpToolResult, SdkMcpTool } from "../core/mcp.ts";
import type { Arguments } from "../core/messages.ts";

/** Enough of a Standard Schema, which Zod's schemas are, to know the type of its value. */
interface Typed<Value = unknown> {
  readonly "~standard": { readonly types?: { readonly output: Value } | undefined };
}

type ValueOf<Schema> = Schema extends Typed<infer Value> ? Value : never;

/** The handler's arguments: inferred from a schema or its fields, and untyped for JSON Schema. */
export type ToolArguments<Shape> = Shape extends Typed
  ? ValueOf<Shape>
  : Shape extends Record<string, Typed>
    ? { [Key in keyof Shape]: ValueOf<Shape[Key]> }
    : Arguments;

/** A tool that runs in this process. `shape` is an object of Zod fields, a Standard Schema or a JSON Schema. */
export function tool<Shape extends object>(
  name: string,
  description: string,
  shape: Shape,
  handler: (
    input: ToolArguments<Shape>,
    context: { signal: AbortSignal; toolUseID: string },
  ) => McpToolResult | Promise<McpToolResult>,
  annotations?: SdkMcpTool["annotations"],
): SdkMcpTool {
  if (!name || typeof name !== "string" || typeof description !== "string" || typeof handler !== "function") {
    throw new AssentError(
      "invalid_option",
      "Call tool(name, description, shape, handler). With no input, the shape is {}.",
    );
  }
  return { name, description, inputSchema: shape, handler: handler as SdkMcpTool["handler"], annotations };
}

/** A value for the `mcpServers` option. Any number of sessions can share it. */
export function createSdkMcpServer(options: {
  name: string;
  version?: string | undefined;
  tools?: SdkMcpTool[] | undefined;
}): McpSdkServerConfig {
  const { name, version = "1.0.0", tools = [] } = options;
  if (typeof name !== "string" || !Array.isArray(tools)) {
    throw new AssentError("invalid_option", "Call createSdkMcpServer({name, tools: [tool(…)]}).");
  }
  return { type: "sdk", name, instance: { version, tools } };
}
