import type { CortexCodeEvent } from "../core/events.ts";
import type { ToolContent } from "../core/messages.ts";
import { type AuditRecord, audit, readSession, type StoreOptions } from "../index.ts";
import type { CallMoment, Moment, Timeline } from "./protocol.ts";
import { clip, titleOf } from "./titles.ts";

const MAX_MOMENTS = 500;
const MAX_TEXT = 4000;

const textOf = (content: ToolContent): string =>
  typeof content === "string"
    ? content
    : content.map((block) => (block.type === "text" ? block.text : `[${block.type}]`)).join("\n");

function callMoment(record: AuditRecord): CallMoment {
  const { toolName, outcome, calledAt, rule, reason, by, agentID, input, changedInput } = record;
  // Requests after the call's own are for hosts. They matter here only while they wait.
  const own = record.verdict === "ask" ? record.requests[0] : undefined;
  const request = record.requests.find(({ ending }) => !ending) ?? own;
  const ending = request?.ending;
  return {
    type: "call",
    title: titleOf(toolName, { ...input, ...changedInput }),
    output: "",
    changed: changedInput !== undefined,
    request: request && {
      id: request.id,
      outcome: ending?.outcome,
      behavior: ending?.outcome === "answered" ? ending.answer.behavior : undefined,
    },
    ...{ toolName, outcome, calledAt, rule, reason, by, agentID },
  };
}

function momentsOf(events: CortexCodeEvent[], records: AuditRecord[]): Moment[] {
  // Some models use a call id again, so each id has a queue.
  const waiting = new Map<string, AuditRecord[]>();
  for (const record of records) waiting.set(record.toolUseID, [...(waiting.get(record.toolUseID) ?? []), record]);
  const calls = new Map<string, CallMoment>();
  const moments: Moment[] = [];

  for (const event of events) {
    if (event.type === "result" && event.is_error) {
      moments.push({ type: "error", text: clip(event.errors.join("\n"), MAX_TEXT) });
    }
    if (event.type !== "user" && event.type !== "assistant") continue;
    for (const block of event.message.content) {
      if (block.type === "text" && !event.parent_tool_use_id) {
        moments.push({ type: event.type === "user" ? "prompt" : "reply", text: clip(block.text, MAX_TEXT) });
      } else if (block.type === "tool_use") {
        const record = waiting.get(block.id)?.shift();
        if (!record) continue;
        const call = callMoment(record);
        calls.set(block.id, call);
        moments.push(call);
      } else if (block.type === "tool_result") {
        const call = calls.get(block.tool_use_id);
        if (call) call.output = clip(textOf(block.content), MAX_TEXT);
      }
    }
  }
  return moments;
}

/** What was said in a session, with each call's verdict and outcome in its place. */
export async function timelineOf(sessionId: string, options: StoreOptions): Promise<Timeline> {
  const events = await readSession(sessionId, options);
  const moments = momentsOf(events, await audit({ ...options, sessionId }));
  return { moments: moments.slice(-MAX_MOMENTS), earlier: Math.max(0, moments.length - MAX_MOMENTS) };
}
