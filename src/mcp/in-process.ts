import { messageOf } from "../core/errors.ts";
import type { McpSdkServerConfig, SdkMcpTool } from "../core/mcp.ts";
import type { Listing, ServerTool } from "./connection.ts";
import { readShape } from "./shapes.ts";

/** Sessions that share a tool share its converted schema. */
const converted = new WeakMap<SdkMcpTool, Promise<ServerTool>>();

/** A handler cannot be stopped, only no longer waited for. */
function untilAborted<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    work()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}

async function convert(tool: SdkMcpTool): Promise<ServerTool> {
  const { jsonSchema, parse } = await readShape(tool.inputSchema).catch((error) => {
    throw new Error(`The tool "${tool.name}" cannot be used: ${messageOf(error)}`);
  });
  return {
    name: tool.name,
    description: tool.description ?? "",
    inputSchema: jsonSchema,
    readOnly: tool.annotations?.readOnlyHint === true,
    call: (input, context) =>
      untilAborted(context.signal, async () => {
        // A handler that changes its arguments must not change the conversation.
        const copy = structuredClone(input);
        return tool.handler(parse ? await parse(copy) : copy, context);
      }),
  };
}

function serverTool(tool: SdkMcpTool): Promise<ServerTool> {
  if (!converted.has(tool)) converted.set(tool, convert(tool));
  return converted.get(tool) as Promise<ServerTool>;
}

export async function listInProcess({ name, instance }: McpSdkServerConfig): Promise<Listing> {
  const tools = instance?.tools;
  if (!Array.isArray(tools) || tools.some((tool) => typeof tool?.name !== "string" || !tool.handler)) {
    throw new Error("Make a server of the type sdk with createSdkMcpServer, and its tools with tool().");
  }
  return { serverInfo: { name, version: instance.version }, tools: await Promise.all(tools.map(serverTool)) };
}
