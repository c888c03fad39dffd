import type { AgentDefinition } from "../core/agents.ts";
import type { Rules } from "../core/rules.ts";
import { askUserQuestion, enterPlanMode, exitPlanMode } from "../engine/dialog-tools.ts";
import { type GatedTool, usesItself } from "../engine/gated-tool.ts";
import { isListed } from "../engine/judge.ts";
import { BUILT_IN_AGENTS, defaultTaskTool, taskTool } from "../engine/task-tool.ts";
import type { SessionConfig } from "../log/entries.ts";
import type { SessionState } from "../log/state.ts";
import { workspaceTools } from "../tools/index.ts";
import type { Servers } from "./servers.ts";

const withTask = (sandbox: boolean, task: GatedTool): readonly GatedTool[] => [
  ...workspaceTools({ sandbox }),
  askUserQuestion,
  enterPlanMode,
  exitPlanMode,
  task,
];
const USUAL_TOOLS = withTask(false, defaultTaskTool);

export function builtInTools(
  { sandbox }: SessionConfig,
  agents: Record<string, AgentDefinition> = BUILT_IN_AGENTS,
): readonly GatedTool[] {
  if (agents !== BUILT_IN_AGENTS) return withTask(!!sandbox, taskTool(agents));
  return sandbox ? withTask(true, defaultTaskTool) : USUAL_TOOLS;
}

interface Contents {
  builtIn: readonly GatedTool[];
  servers: Servers;
  state: SessionState;
  rules: Rules;
  hasApprover: boolean;
  /** It answers requests, so the model must not call it. */
  promptTool: string | undefined;
}

/** Gives the tools that exist now, as one array for as long as they stay the same. */
export function toolbox({
  builtIn,
  servers,
  state,
  rules,
  hasApprover,
  promptTool,
}: Contents): () => readonly GatedTool[] {
  const exit = { tool: exitPlanMode.name, accesses: usesItself(exitPlanMode.name).accesses };
  const approvesPlans = hasApprover || rules.decide(exit, { mode: "default" }).behavior === "allow";
  const canExit = !rules.removes(exitPlanMode.name);
  let last: { outside: unknown; mayPlan: boolean; tools: readonly GatedTool[] } | undefined;
  return () => {
    const outside = servers.hub?.tools();
    // The model must not enter a plan mode that nothing can end.
    const mayPlan =
      canExit && isListed(exitPlanMode.name, state.config.tools) && (approvesPlans || state.mode !== "default");
    if (!last || last.outside !== outside || last.mayPlan !== mayPlan) {
      const exists = (tool: GatedTool): boolean =>
        tool.name !== promptTool && (mayPlan || tool !== enterPlanMode) && isListed(tool.name, state.config.tools);
      const all = outside ? [...builtIn, ...outside] : builtIn;
      last = { outside, mayPlan, tools: all.every(exists) ? all : all.filter(exists) };
    }
    return last.tools;
  };
}
