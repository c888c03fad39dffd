import type { AgentDefinition } from "../core/agents.ts";
import type { McpHub } from "../core/mcp.ts";
import { textOf } from "../core/messages.ts";
import type { CanUseTool } from "../core/permissions.ts";
import type { RunContext } from "../core/tool.ts";
import { askUserQuestion, enterPlanMode, exitPlanMode } from "../engine/dialog-tools.ts";
import type { GatedTool } from "../engine/gated-tool.ts";
import { isListed } from "../engine/judge.ts";
import { BUILT_IN_AGENTS, defaultTaskTool, taskTool } from "../engine/task-tool.ts";
import type { SessionConfig } from "../log/entries.ts";
import { workspaceTools } from "../tools/index.ts";

export function builtInTools(
  { sandbox }: SessionConfig,
  agents: Record<string, AgentDefinition> = BUILT_IN_AGENTS,
): GatedTool[] {
  const task = agents === BUILT_IN_AGENTS ? defaultTaskTool : taskTool(agents);
  return [...workspaceTools({ sandbox: !!sandbox }), askUserQuestion, enterPlanMode, exitPlanMode, task];
}

/** Gives the tools that exist now, as one array for as long as they stay the same. */
export function toolbox(
  builtIn: readonly GatedTool[],
  { tools: only }: SessionConfig,
  current: () => { mcp: McpHub | undefined; hidden: string },
): () => readonly GatedTool[] {
  let last: { outside: unknown; hidden: string; tools: GatedTool[] } | undefined;
  return () => {
    const { mcp, hidden } = current();
    const outside = mcp?.tools();
    if (!last || last.outside !== outside || last.hidden !== hidden) {
      const absent = hidden.split(" ");
      last = {
        outside,
        hidden,
        tools: [...builtIn, ...(outside ?? [])].filter(({ name }) => !absent.includes(name) && isListed(name, only)),
      };
    }
    return last.tools;
  };
}

/** `permissionPromptToolName`: an MCP tool stands in for the callback. */
export function askThroughTool(name: string, mcp: () => McpHub | undefined): CanUseTool {
  return async (toolName, input, { signal, toolUseID }) => {
    const tool = mcp()
      ?.tools()
      .find((candidate) => candidate.name === name);
    if (!tool) throw new Error(`no connected MCP server has the tool "${name}". Check permissionPromptToolName.`);
    const request = { tool_name: toolName, input, tool_use_id: toolUseID };
    // An MCP tool uses nothing else of its context.
    const context = { signal, callId: toolUseID } as RunContext;
    const { content, isError } = await tool.run(request, await tool.prepare(request, context), context);
    if (isError) throw new Error(textOf(content));
    return JSON.parse(textOf(content));
  };
}
