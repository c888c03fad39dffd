import { uuid } from "../core/ids.ts";
import type { Fact } from "./entries.ts";
import { type SessionState, type Thread, threadOf } from "./state.ts";

export const OUTCOME_UNKNOWN =
  "Outcome unknown: this call was started, but its result was never recorded. It was not run again. Check what it did before you repeat it.";

/** The thread and the unfinished subagents that its open step waits for, deepest first. */
export function openThreads(state: SessionState, thread: Thread): Thread[] {
  const children = [...(thread.step?.values() ?? [])].flatMap(({ childId, result }) => {
    const child = childId === undefined || result ? undefined : threadOf(state, childId);
    return child && !child.end && !child.agent?.background ? openThreads(state, child) : [];
  });
  return [...children, thread];
}

/** The facts that give each open call of these threads a result, and end those that are subagents. */
export function closingFacts(
  threads: readonly Thread[],
  why: string,
  status: "stopped" | "failed" = "stopped",
): Fact[] {
  const facts: Fact[] = [];
  for (const { id: agentId, step } of threads) {
    for (const [callId, call] of step ?? []) {
      if (call.result) continue;
      const unknown = call.started && !call.childId;
      const content = unknown ? OUTCOME_UNKNOWN : `${call.childId ? "Stopped" : "Not run"}: ${why}`;
      facts.push({
        type: "result",
        uuid: uuid(),
        agentId,
        callId,
        outcome: unknown ? "unknown" : "cancelled",
        content,
      });
    }
    if (agentId) facts.push({ type: "agent_end", uuid: uuid(), agentId, status, summary: why });
  }
  return facts;
}
