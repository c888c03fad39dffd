import { AssentError, messageOf } from "../core/errors.ts";
import { uuid } from "../core/ids.ts";
import { closingFacts, openThreads } from "../log/closing.ts";
import { type Thread, unfinishedAgents } from "../log/state.ts";
import { follow, sharedController } from "./abortable.ts";
import { fire, heed } from "./hooks.ts";
import { finalText, runLoop } from "./loop.ts";
import { endRequestsOf } from "./requests.ts";
import { isPause, type Session, Stop } from "./session.ts";

/** Ends the requests and calls that these threads left open, so that their histories are valid again. */
export function abandon(
  session: Session,
  roots: readonly Thread[],
  outcome: "interrupted" | "superseded",
  why: string,
  status?: "stopped" | "failed",
): Promise<void> {
  const closing = Promise.resolve(session.closingUp).then(async () => {
    const threads = roots.flatMap((root) => (root.end ? [] : openThreads(session.state, root)));
    await endRequestsOf(session, threads, { outcome, at: Date.now() });
    await session.record(closingFacts(threads, why, status));
  });
  session.closingUp = closing.catch(() => {});
  return closing;
}

/** Background subagents that parked, or that an earlier process left behind. */
export function stalledAgents(session: Session): Thread[] {
  return unfinishedAgents(session.state).filter(
    ({ id, agent }) => agent?.background && !session.subagents.has(id as string),
  );
}

/** Works on a subagent's thread until it ends or parks. With no `parent` signal it runs in the background. */
export function runSubagent(session: Session, thread: Thread, parent?: AbortSignal): Promise<unknown> {
  const id = thread.id as string;
  const controller = sharedController();
  const unfollow = parent && follow(parent, controller);
  const done = work(session, thread, controller).finally(() => {
    unfollow?.();
    session.subagents.delete(id);
  });
  // Only a pause rejects, and whoever caused it has been told.
  session.subagents.set(id, { controller, done: done.catch(() => {}) });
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
  const why = "The user stopped this task.";
  const running = session.subagents.get(id);
  if (running) running.controller.abort(new Stop("interrupt", why));
  else if (!thread.end) await abandon(session, [thread], "interrupted", why);
}
