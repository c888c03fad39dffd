import type { CortexCodeEvent, TaskUsage } from "../core/events.ts";
import { copyOf } from "../core/json.ts";
import type { AssistantBlock } from "../core/messages.ts";
import type { Entry, EntryOf } from "./entries.ts";
import { resultBlock } from "./fold.ts";
import { type SessionState, type Thread, threadOf } from "./state.ts";

const NONE: readonly CortexCodeEvent[] = [];

/** The events of one reply share all but the last digits of its uuid. */
export const replyStem = (uuid: string): string => uuid.slice(0, -4);

/** What an entry shows to the host, live or read back. `state` is as it stood before the entry. */
export function eventsOf(entry: Entry, state: SessionState, transcriptPath: string): readonly CortexCodeEvent[] {
  const session_id = state.id;
  switch (entry.type) {
    case "assistant":
      return replyEvents(entry, state);
    case "result": {
      const thread = threadOf(state, entry.agentId);
      const { uuid } = entry;
      const message = { role: "user" as const, content: [resultBlock(entry)] };
      const event = {
        type: "user" as const,
        message,
        uuid,
        session_id,
        parent_tool_use_id: thread.agent?.callId ?? null,
      };
      if (!thread.agent) return [event];
      const last_tool_name = thread.step?.get(entry.callId)?.block.name ?? "";
      const usage = { ...taskUsage(thread, entry), tool_uses: thread.counts.toolUses + 1 };
      const progress = { ...taskFields(thread.agent), usage, last_tool_name, uuid: siblingUuid(uuid, 1), session_id };
      return [event, { ...progress, subtype: "task_progress" }];
    }
    case "agent":
      return [
        { ...taskFields(entry), subtype: "task_started", task_type: entry.agentType, uuid: entry.uuid, session_id },
      ];
    case "agent_end": {
      const thread = threadOf(state, entry.agentId);
      const { status, summary, uuid } = entry;
      const report = {
        status,
        summary,
        output_file: transcriptPath,
        usage: taskUsage(thread, entry),
        uuid,
        session_id,
      };
      return thread.agent ? [{ ...taskFields(thread.agent), subtype: "task_notification", ...report }] : NONE;
    }
    case "compaction": {
      const compact_metadata = { trigger: entry.trigger, pre_tokens: entry.tokens };
      return entry.agentId
        ? NONE
        : [{ type: "system", subtype: "compact_boundary", compact_metadata, uuid: entry.uuid, session_id }];
    }
    case "turn_end":
      return entry.result ? [{ ...entry.result, session_id }] : NONE;
    default:
      return NONE;
  }
}

function siblingUuid(uuid: string, index: number): string {
  if (index === 0) return uuid;
  const tail = (Number.parseInt(uuid.slice(-4), 16) + index) % 0x10000;
  return replyStem(uuid) + tail.toString(16).padStart(4, "0");
}

function replyEvents(entry: EntryOf<"assistant">, state: SessionState): CortexCodeEvent[] {
  const parent_tool_use_id = threadOf(state, entry.agentId).agent?.callId ?? null;
  return entry.content.map((block, index) => {
    const content = [shown(block)];
    const message = {
      id: entry.messageId,
      role: "assistant" as const,
      model: entry.model,
      content,
      usage: entry.usage,
    };
    return {
      type: "assistant",
      content,
      message,
      uuid: siblingUuid(entry.uuid, index),
      session_id: state.id,
      parent_tool_use_id,
    };
  });
}

/** A copy, so that a reader who changes an event changes neither the history nor what runs. */
function shown(block: AssistantBlock): AssistantBlock {
  if (block.type === "text") return { type: "text", text: block.text };
  if (block.type === "thinking") return { type: "thinking", thinking: block.thinking, signature: block.signature };
  return { type: "tool_use", id: block.id, name: block.name, input: copyOf(block.input) };
}

function taskFields({ agentId, callId, description }: EntryOf<"agent">) {
  return { type: "system" as const, task_id: agentId, tool_use_id: callId, description };
}

function taskUsage({ counts, agent }: Thread, { at }: Entry): TaskUsage {
  return { total_tokens: counts.tokens, tool_uses: counts.toolUses, duration_ms: at - (agent?.at ?? at) };
}
