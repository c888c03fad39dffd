import { uuid, uuidSeries } from "../core/ids.ts";
import { type AssistantBlock, textOf } from "../core/messages.ts";
import { type Model, ModelError, type ModelReply, type ModelRequest } from "../core/model.ts";
import { builtInName } from "../core/tool-names.ts";
import type { Fact } from "../log/entries.ts";
import type { SessionState, Thread } from "../log/state.ts";
import { compact, isCrowded } from "./compaction.ts";
import { fire, heed } from "./hooks.ts";
import { offeredTools } from "./judge.ts";
import { systemPromptOf } from "./prompt.ts";
import type { Agent } from "./session.ts";
import { runStep } from "./step.ts";
import { problemWithAnswer } from "./structured-output.ts";

const MAX_STOP_BLOCKS = 8;
const MAX_OUTPUT_RETRIES = 3;

/** A bound that the turn ran into. */
export class Limit extends Error {
  readonly subtype: "error_max_turns" | "error_max_structured_output_retries";

  constructor(subtype: Limit["subtype"], message: string) {
    super(message);
    this.subtype = subtype;
  }
}

/** The one loop, for the main agent and subagents alike. It asks the thread what is next, and keeps nothing itself. */
export async function runLoop(agent: Agent): Promise<"parked" | "done"> {
  const { session, thread } = agent;
  for (;;) {
    agent.controller.signal.throwIfAborted();
    if (thread.step) {
      if ((await runStep(agent, [...thread.step.values()])) === "parked") return "parked";
      continue;
    }
    if (thread.messages.at(-1)?.role === "assistant" && thread.notes.length === 0) {
      const objection = await objectionToStopping(agent);
      if (!objection) return "done";
      await session.record(objection);
    }
    const { maxTurns } = session.state.terms ?? {};
    if (maxTurns !== undefined && thread.counts.steps >= maxTurns) {
      throw new Limit(
        "error_max_turns",
        `The limit of ${maxTurns} model steps was reached. Raise maxTurns, or send another prompt to go on.`,
      );
    }
    if (thread.notes.length > 0) await session.record({ type: "notes_sent", agentId: thread.id });
    await takeModelStep(agent);
  }
}

export function finalText({ messages }: Thread): string {
  const last = messages.at(-1);
  return last?.role === "assistant" ? textOf(last.content) : "";
}

async function objectionToStopping(agent: Agent): Promise<Fact | undefined> {
  const { session, thread } = agent;
  const schema = thread.agent ? undefined : session.state.terms?.schema;
  const problem = schema && (await problemWithAnswer(thread, finalText(thread), schema, agent.controller.signal));
  if (problem) {
    if (thread.counts.bad_output >= MAX_OUTPUT_RETRIES) {
      throw new Limit(
        "error_max_structured_output_retries",
        `The answer did not fit the schema after ${MAX_OUTPUT_RETRIES} retries. ${problem}`,
      );
    }
    return {
      type: "note",
      kind: "bad_output",
      text: `${problem} Answer again, with only the JSON that the schema describes.`,
    };
  }

  const event = thread.agent ? "SubagentStop" : "Stop";
  const transcript = thread.agent && { agent_transcript_path: session.parts.lease.path };
  const said = await fire(agent, event, { stop_hook_active: thread.counts.stop_hook > 0, ...transcript });
  if (said.block === undefined || said.halt !== undefined) return undefined;
  if (thread.counts.stop_hook < MAX_STOP_BLOCKS) {
    await heed(agent, said);
    return { type: "note", agentId: thread.id, kind: "stop_hook", text: said.block };
  }
  session.parts.warn(
    `A ${event} hook blocked ${MAX_STOP_BLOCKS} times, so the agent stops anyway. Let it stop when stop_hook_active is true.`,
  );
  return undefined;
}

export function modelOf({ session, thread }: Agent): Promise<Model> {
  const id = thread.agent?.definition.model;
  return session.parts.model(id ? { id, name: id } : session.state.model);
}

async function takeModelStep(agent: Agent): Promise<void> {
  const { session, thread } = agent;
  const model = await modelOf(agent);
  if (isCrowded(thread, model)) await compact(agent, model, "auto");
  const began = Date.now();
  let reply: ModelReply;
  try {
    reply = await model.generate(requestOf(agent));
  } catch (error) {
    if (!(error instanceof ModelError && error.tooLong && (await compact(agent, model, "auto")))) throw error;
    reply = await model.generate(requestOf(agent));
  }
  if (reply.stop === "max_tokens") session.parts.warn("The model's reply was cut off at its output limit.");
  await session.record({
    type: "assistant",
    uuid: uuid(),
    agentId: thread.id,
    messageId: reply.id,
    model: model.name,
    origin: model.origin,
    content: withSoundCalls(reply.content, session.state),
    stop: reply.stop,
    usage: reply.usage,
    ms: Date.now() - began,
  });
}

function requestOf(agent: Agent): ModelRequest {
  const { state, parts } = agent.session;
  const parent_tool_use_id = agent.thread.agent?.callId ?? null;
  const nextUuid = parts.streamsPartials && uuidSeries();
  return {
    system: systemPromptOf(agent),
    tools: offeredTools(agent),
    messages: agent.thread.messages,
    effort: state.config.effort,
    signal: agent.controller.signal,
    warn: parts.warn,
    onPartial: nextUuid
      ? (event) =>
          parts.emit({ type: "stream_event", event, uuid: nextUuid(), session_id: state.id, parent_tool_use_id })
      : undefined,
  };
}

/** Some models reuse ids or change a tool's case. An answer names its call by id, so no two may share one. */
function withSoundCalls(content: AssistantBlock[], { usedIds }: SessionState): AssistantBlock[] {
  return content.map((block) => {
    if (block.type !== "tool_use") return block;
    const id = block.id && !usedIds.has(block.id) ? block.id : `call_${uuid().replaceAll("-", "")}`;
    usedIds.add(id);
    return { ...block, id, name: builtInName(block.name) ?? block.name };
  });
}
