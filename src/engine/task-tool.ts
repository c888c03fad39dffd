import { abortable } from "../core/abortable.ts";
import type { AgentDefinition } from "../core/agents.ts";
import { uuid } from "../core/ids.ts";
import type { Arguments } from "../core/messages.ts";
import type { Model } from "../core/model.ts";
import type { ToolOutput } from "../core/tool.ts";
import { lineage, type Thread, threadOf } from "../log/state.ts";
import { isAlias } from "../models/index.ts";
import { type EngineContext, type GatedTool, usesItself } from "./gated-tool.ts";
import { modelOf } from "./loop.ts";
import type { Agent } from "./session.ts";
import { runSubagent } from "./subagents.ts";

const MAX_DEPTH = 3;
const MAX_AT_ONCE = 32;
const MAX_IN_A_TURN = 100;

const READING_TOOLS = ["Read", "Glob", "Grep", "Bash", "WebFetch"];

export const BUILT_IN_AGENTS: Record<string, AgentDefinition> = {
  "general-purpose": {
    description: "Any task of several steps, with all your tools.",
    prompt: "You are a software engineer. Do the task in full: read before you change, and check your work.",
  },
  Explore: {
    description: "Searches and reads the code to answer a question. Changes nothing.",
    prompt: "You search and read code to answer a question, and can change nothing. Give paths and line numbers.",
    tools: READING_TOOLS,
    readOnly: true,
  },
  Plan: {
    description: "Studies the code and designs a change. Changes nothing.",
    prompt: "You study code and design a change, and can change nothing. Give the steps, the files and the risks.",
    tools: READING_TOOLS,
    readOnly: true,
  },
};

export function taskTool(agents: Record<string, AgentDefinition>): GatedTool {
  const list = Object.entries(agents).map(([name, { description }]) => `- ${name}: ${description}`);
  return {
    name: "Task",
    description: `Hand a self-contained job to a subagent and get its report. It sees only your prompt. Several in one reply run side by side. Types:\n${list.join("\n")}`,
    inputSchema: {
      type: "object",
      required: ["subagent_type", "description", "prompt"],
      additionalProperties: false,
      properties: {
        subagent_type: { type: "string" },
        description: { type: "string", description: "A few words" },
        prompt: { type: "string", minLength: 1 },
        model: { type: "string" },
        run_in_background: { type: "boolean", description: "Return at once; the report comes later" },
        resume: { type: "string", description: "An earlier subagent's id: go on with it, or wait for it" },
      },
    },
    action: "run_agent",
    resourceArgument: "subagent_type",
    readOnly: true,
    resumable: true,
    prepare: ({ subagent_type }) => usesItself(subagent_type),
    run: (input, _, context) => runTask(input, context),
  };
}

export const defaultTaskTool = taskTool(BUILT_IN_AGENTS);

async function runTask(input: Arguments, { agent, call, signal }: EngineContext): Promise<ToolOutput | "parked"> {
  const { session } = agent;
  if (!call.childId) {
    const earlier = input.resume ? earlierChild(agent, input) : undefined;
    const first =
      earlier && [...(agent.thread.step?.values() ?? [])].find((other) => other.input.resume === earlier.id);
    if (first && first !== call) throw new Error("Another call in this reply already resumes that subagent.");
    if (earlier && !earlier.end) {
      await abortable(session.subagents.get(input.resume)?.done, signal);
      return earlier.end ? { content: `Subagent ${input.resume} has ended. Its report follows.` } : "parked";
    }
    await begin(agent, call.block.id, input, earlier);
  }
  const child = threadOf(session.state, call.childId);
  if (child.agent?.background) {
    signal.throwIfAborted();
    if (!child.end) runSubagent(session, child);
    return { content: `Subagent ${child.id} is running in the background. You will get its report when it ends.` };
  }
  if (!child.end) await runSubagent(session, child, signal);
  if (!child.end) return "parked";
  const { status, summary } = child.end;
  return { content: `${summary}\n\n(Subagent ${child.id} ${status}.)`, isError: status !== "completed" };
}

function earlierChild({ session, thread }: Agent, { resume, subagent_type }: Arguments): Thread {
  const child = session.state.agents.get(resume);
  // The rules judged the type that the call named.
  if (child?.agent && child.agent.parentId === thread.id && child.agent.agentType === subagent_type) return child;
  throw new Error(
    `You started no ${subagent_type} subagent with the id "${resume}". Leave out "resume" to start a new one.`,
  );
}

async function begin(agent: Agent, callId: string, input: Arguments, earlier: Thread | undefined): Promise<void> {
  const { session, thread } = agent;
  const { state, parts } = session;
  const agentType: string = input.subagent_type;
  if (!Object.hasOwn(parts.agents, agentType)) {
    throw new Error(
      `There is no subagent type "${agentType}". The types are: ${Object.keys(parts.agents).join(", ")}.`,
    );
  }
  const definition = parts.agents[agentType] as AgentDefinition;
  const model = await modelFor(agent, definition.model, input.model);
  const alone = "Do this part yourself.";
  if (lineage(state, thread).length >= MAX_DEPTH) throw new Error(`Subagents nest at most ${MAX_DEPTH} deep. ${alone}`);
  if (session.subagents.size >= MAX_AT_ONCE) throw new Error(`At most ${MAX_AT_ONCE} subagents run at once. ${alone}`);
  if (state.main.counts.agents >= MAX_IN_A_TURN)
    throw new Error(`A turn starts at most ${MAX_IN_A_TURN} subagents. ${alone}`);
  await session.record({
    type: "agent",
    uuid: uuid(),
    agentId: earlier?.id ?? `agent_${uuid().slice(0, 8)}`,
    parentId: thread.id,
    callId,
    agentType,
    definition: { ...definition, model },
    description: input.description,
    prompt: input.prompt,
    // A subagent's own children end with it, so they run in the foreground.
    background: input.run_in_background === true && !thread.agent,
  });
}

const providerOf = (model: Model): string | undefined => model.id?.split("/")[0] || model.id;

/** The host's definition may name any model. An alias, or the model's own wish, may not send the work to another provider. */
async function modelFor(
  agent: Agent,
  defined: string | undefined,
  wished: string | undefined,
): Promise<string | undefined> {
  const { parts } = agent.session;
  const inherited = agent.thread.agent?.definition.model;
  const id = defined && defined !== "inherit" ? defined : wished;
  if (!id || id === "inherit") return inherited;
  const chosen = await parts.model({ id, name: id }).catch(() => undefined);
  const anyProvider = id === defined && !isAlias(id);
  if (chosen && (anyProvider || providerOf(chosen) === providerOf(await modelOf(agent)))) return id;
  parts.warn(`The model "${id}" is not available to subagents here, so this one uses its parent's.`);
  return inherited;
}
