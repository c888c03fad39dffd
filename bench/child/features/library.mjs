import { createSdkMcpServer, createSession, tool } from "assent-sdk";
import { timed } from "../probes.mjs";
import { ask } from "../wide/agent.mjs";
import { clientFor, TOOL } from "./client.mjs";

export async function playInProcess({ prompt, options, hooks, toolPadding }, client, canUseTool) {
  const tools = [tool(TOOL.name, TOOL.description, TOOL.inputSchema, client.tool)];
  const session = await createSession({
    ...options,
    canUseTool,
    hooks: Object.fromEntries(hooks.map((event) => [event, [{ hooks: [client.hook] }]])),
    mcpServers: toolPadding === undefined ? {} : { bench: createSdkMcpServer({ name: "bench", tools }) },
  });
  const { ms, stall } = await timed(() => ask(session, prompt, client.hear));
  const grants = (await session.grants()).length;
  await session.close();
  return { ...client.seen, ms, stall, grants };
}

export default function library(turn) {
  const client = clientFor(turn);
  return playInProcess(turn, client, async (_tool, _input, context) => client.answer(context));
}
