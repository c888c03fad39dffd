import type { Call, Rules, Situation, Verdict } from "../core/rules.ts";
import type { SandboxOptions } from "../core/settings.ts";
import type { PrepareContext } from "../core/tool.ts";
import { builtInName } from "../core/tool-names.ts";
import { lineage, type SessionState } from "../log/state.ts";
import { compileRules, splitRules } from "../policy/rules.ts";
import type { GatedTool } from "./gated-tool.ts";
import type { Agent } from "./session.ts";

/** The session's live rules, narrowed by each subagent on the way down. */
export function rulesOf({ session, thread }: Agent): Rules {
  const narrowing = lineage(session.state, thread).flatMap(({ agentType, definition }) =>
    definition.disallowedTools?.length ? { source: `agent ${agentType}`, deny: definition.disallowedTools } : [],
  );
  return narrowing.length > 0 ? session.rules.with(narrowing) : session.rules;
}

export function prepareContext(agent: Agent): PrepareContext {
  return {
    rules: rulesOf(agent),
    env: agent.session.parts.env,
    seen: agent.thread.seen,
    signal: agent.controller.signal,
  };
}

export function sandboxSituation(sandbox: boolean | SandboxOptions | undefined): Situation["sandbox"] {
  return sandbox ? { autoAllow: sandbox !== true && sandbox.autoAllow === true } : undefined;
}

/** When the model chose to plan, the mode that it left still decides whatever stays under the ceiling. */
export function situationOf({ mode, plan, config }: SessionState, hook?: Situation["hook"]): Situation {
  return { mode: plan?.byModel ? plan.returnTo : mode, hook, sandbox: sandboxSituation(config.sandbox) };
}

export function isReadOnly({ session: { state }, thread }: Agent): boolean {
  return state.mode === "plan" || lineage(state, thread).some(({ definition }) => definition.readOnly);
}

/** Step 4 of the gate. `rules` is given only to try further grants. */
export function judge(agent: Agent, call: Call, hook?: Situation["hook"], rules = rulesOf(agent)): Verdict {
  const { state } = agent.session;
  const situation = situationOf(state, hook);
  if (situation.mode !== "plan" && isReadOnly(agent)) {
    const ceiling = rules.decide(call, { ...situation, mode: "plan" });
    if (ceiling.behavior === "deny") return ceiling;
  }
  for (const { agentType, definition } of lineage(state, agent.thread)) {
    const limits = entriesFor(call.tool, definition.tools);
    if (limits.length === 0 || limits.some((entry) => !entry.includes("("))) continue;
    const source = `agent ${agentType}`;
    const within = compileRules([{ source, allow: limits, lenient: true }], rules.places).decide(call, {
      mode: "default",
    });
    if (within.behavior === "allow") continue;
    return {
      ...within,
      behavior: "deny",
      basis: "rule",
      source,
      reason: `The ${agentType} agent is limited to ${limits.join(", ")}.`,
    };
  }
  return rules.decide(call, situation);
}

/** The entries of a `tools` list that name this tool. */
function entriesFor(tool: string, list: readonly string[] | undefined): string[] {
  return (list ?? []).flatMap(splitRules).filter((entry) => {
    const name = entry.replace(/\(.*/s, "").trim();
    if (name === "*" || (builtInName(name) ?? name).toLowerCase() === tool.toLowerCase()) return true;
    return name.startsWith("mcp__") && tool.toLowerCase().startsWith(`${name.replace(/__\*$/, "").toLowerCase()}__`);
  });
}

export function isListed(tool: string, list: readonly string[] | undefined): boolean {
  return !list || entriesFor(tool, list).length > 0;
}

export function toolsOf({ session, thread }: Agent): readonly GatedTool[] {
  const tools = session.parts.tools();
  if (!thread.agent) return tools;
  const agents = lineage(session.state, thread);
  return tools.filter(
    (tool) => !tool.mainOnly && agents.every(({ definition }) => isListed(tool.name, definition.tools)),
  );
}

/** What the model is told of. A removed tool that it calls anyway is denied by its rule. */
export function offeredTools(agent: Agent): readonly GatedTool[] {
  const tools = toolsOf(agent);
  const rules = rulesOf(agent);
  return tools.some(({ name }) => rules.removes(name)) ? tools.filter(({ name }) => !rules.removes(name)) : tools;
}
