import { follow, sharedController } from "../core/abortable.ts";
import { AssentError, messageOf } from "../core/errors.ts";
import { uuid } from "../core/ids.ts";
import { closingFacts, openThreads } from "../log/closing.ts";
import { type Thread, unfinishedAgents } from "../log/state.ts";
import { fire, heed } from "./hooks.ts";
import { finalText, runLoop } from "./loop.ts";
import { endRequestsOf } from "./requests.ts";
import { isPause, type Session, Stop } from "./session.ts";

/** Ends the requests and calls that these threads left open, so that their histories are valid again. */
export async function abandon(
  session: Session,
  roots: readonly Thread[],
  outcome: "interrupted" | "superseded",
  why: string,
  status?: "stopped" | "failed",
): Promise<void> {
  const open = (): Thread[] => roots.flatMap((root) => (root.end ? [] : openThreads(session.state, root)));
  await endRequestsOf(session, open(), { outcome, at: Date.now() });
  await session.record(closingFacts(open(), why, status));
}

/** Background subagents that parked, or that an earlier process left behind. */
export function stalledAgents(session: Session): Thread[] {
  return unfinishedAgents(session.state).filter(
    ({ id, agent }) => agent?.background && !session.subagents.has(id as string),
  );
}

/** Works on a subagent's thread until it ends or parks. With no `parent` signal it runs in the background. */
export function runSubagent(
  session: Session,
  thread: Thread,
  parent?: AbortSignal,
  controller = sharedController(),
): Promise<void> {
  const id = thread.id as string;
  const running = session.subagents.get(id);
  if (running) return running.done;
  const unfollow = parent && follow(parent, controller);
  const done = work(session, thread, controller)
    // Only a pause rejects, and that has stopped the parent too.
    .catch(() => {})
    .finally(() => {
      unfollow?.();
      session.subagents.delete(id);
    });
  session.subagents.set(id, { controller, done });
  return done;
}

async function work(session: Session, thread: Thread, controller: AbortController): Promise<void> {
  const agent = { session, thread, controller };
  try {
    if (thread.counts.steps === 0) await heed(agent, await fire(agent, "SubagentStart", {}));
    if ((await runLoop(agent)) === "parked") return;
    await session.record({
      type: "agent_end",
      uuid: uuid(),
      agentId: thread.id as string,
      status: "completed",
      summary: finalText(thread),
    });
  } catch (thrown) {
    const error: unknown = controller.signal.reason ?? thrown;
    if (isPause(error)) throw error;
    await abandon(session, [thread], "interrupted", messageOf(error), error instanceof Stop ? "stopped" : "failed");
  }
}

export async function stopSubagent(session: Session, id: string): Promise<void> {
  const thread = session.state.agents.get(id);
  if (!thread)
    throw new AssentError("task_not_found", `There is no task "${id}". Use the task_id of a task_started event.`);
  if (thread.end) return;
  // A parked one is taken up just to be stopped, so that nothing else can revive it meanwhile.
  const controller = session.subagents.get(id)?.controller ?? sharedController();
  controller.abort(new Stop("interrupt", "The user stopped this task."));
  await runSubagent(session, thread, undefined, controller);
}
