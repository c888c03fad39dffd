import type { McpServerConfig, McpToolResult, SdkMcpTool } from "../core/mcp.ts";
import type { Arguments } from "../core/messages.ts";
import type { Client } from "./client.ts";
import { assertShape, fields, listOf, mapOf, OBJECT, TEXT } from "./messages.ts";

type ToolDefinition = Omit<SdkMcpTool, "handler">;
export type ToolDefinitions = Record<string, ToolDefinition[]>;

const TOOLS = listOf(fields({ name: TEXT, inputSchema: OBJECT }, { description: TEXT, annotations: OBJECT }));
export const TOOL_DEFINITIONS = mapOf(TOOLS);

function toolOf(definition: ToolDefinition, handler: SdkMcpTool["handler"]): SdkMcpTool {
  const { name, description, inputSchema, annotations } = definition;
  return { name, description: description ?? "", inputSchema, annotations: annotations ?? undefined, handler };
}

function declaredTools(client: Client, server: string, definitions: ToolDefinition[]): SdkMcpTool[] {
  return definitions.map((definition) =>
    toolOf(definition, async (input, { signal, toolUseID }) => {
      const call = { server_name: server, tool_name: definition.name, arguments: input, tool_use_id: toolUseID };
      return (await client.ask({ subtype: "mcp_tool_call", ...call }, signal)).result;
    }),
  );
}

/** For a server that the client only named: it is spoken to in JSON-RPC. */
async function discoveredTools(client: Client, server: string): Promise<SdkMcpTool[]> {
  let count = 0;
  const send = (message: Arguments, signal?: AbortSignal): Promise<Arguments> =>
    client.ask({ subtype: "mcp_message", server_name: server, message: { jsonrpc: "2.0", ...message } }, signal);
  const call = async (method: string, params: Arguments, signal?: AbortSignal): Promise<Arguments> => {
    const { mcp_response: reply } = await send({ id: ++count, method, params }, signal);
    if (!reply?.result) throw new Error(`${method} failed on "${server}": ${reply?.error?.message ?? "no result"}`);
    return reply.result;
  };

  const clientInfo = { name: "assent", version: "1" };
  await call("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  await send({ method: "notifications/initialized" });
  const definitions: ToolDefinition[] = [];
  let cursor: string | undefined;
  do {
    const page = await call("tools/list", { cursor });
    assertShape(`tool list of "${server}"`, page.tools ?? null, TOOLS);
    definitions.push(...page.tools);
    cursor = page.nextCursor;
  } while (cursor);
  return definitions.map((definition) =>
    toolOf(
      definition,
      (input, { signal }) =>
        call("tools/call", { name: definition.name, arguments: input }, signal) as Promise<McpToolResult>,
    ),
  );
}

/** Gives each server of type `sdk` its tools, which run in the client. */
export async function withClientTools(
  client: Client,
  servers: Record<string, Arguments>,
  definitions: ToolDefinitions = {},
): Promise<Record<string, McpServerConfig>> {
  const entries = Object.entries(servers).map(async ([key, config]) => {
    if (config?.type !== "sdk") return [key, config];
    const declared = Object.hasOwn(definitions, key) && definitions[key];
    const tools = declared ? declaredTools(client, key, declared) : await discoveredTools(client, key);
    return [key, { type: "sdk", name: config.name ?? key, instance: { version: config.version ?? "1.0.0", tools } }];
  });
  return Object.fromEntries(await Promise.all(entries));
}
