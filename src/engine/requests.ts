import type { ApprovalRequest, Ending } from "../core/permissions.ts";
import type { Thread } from "../log/state.ts";
import { fire, heed } from "./hooks.ts";
import type { Agent, Session } from "./session.ts";
import { isOverdue, settle, spreadGrant } from "./settle.ts";
import { Wait } from "./wait.ts";

/** Proposes an ending, and copies the one that stands into the log. */
export async function endRequest(session: Session, request: ApprovalRequest, proposed: Ending): Promise<Ending> {
  const { store, lease, rules } = session.parts;
  const { won, ending } = await session.stored(settle(lease, request, proposed));
  const asked = session.state.requests.get(request.id);
  if (asked) session.stage({ type: "ending", requestId: request.id, ending });
  // A call's own ending is written with its start or its result. Nothing need follow that of a late access.
  if (asked?.during) await session.record([]);
  if (ending.outcome === "answered" && ending.answer.behavior === "allow" && ending.answer.remember) {
    if (won) await session.stored(spreadGrant(store, request, ending.answer.remember, ending.by, rules.places));
    await session.refreshGrants();
  }
  return ending;
}

/** Ends the open requests of these threads, or of one call. */
export async function endRequestsOf(
  session: Session,
  threads: readonly Thread[],
  ending: Ending,
  callId?: string,
): Promise<void> {
  for (const asked of [...session.state.requests.values()]) {
    if (!threads.some(({ id }) => id === asked.agentId) || (callId !== undefined && callId !== asked.callId)) continue;
    // The process that logged it may have died before the store had it.
    await session.stored(session.parts.lease.publish(asked.request));
    await endRequest(session, asked.request, ending);
  }
}

/** The ending that a request from an earlier pass got in the meantime, if any. */
export async function endingSoFar(session: Session, request: ApprovalRequest): Promise<Ending | undefined> {
  const stored = await session.stored(session.parts.store.request(request.id));
  if (stored?.ending) return endRequest(session, request, stored.ending);
  if (!stored) await session.stored(session.parts.lease.publish(request));
  return isOverdue(request) ? endRequest(session, request, { outcome: "expired", at: Date.now() }) : undefined;
}

/** With no `ending` the request was deferred, and stands. */
export interface Asked {
  request: ApprovalRequest;
  ending: Ending | undefined;
}

/** Puts a stored request to the callback. */
export async function awaitEnding(agent: Agent, request: ApprovalRequest): Promise<Asked> {
  const { session, controller } = agent;
  const message = `${request.toolName} needs approval: ${request.input.resource}`;
  const notification = { notification_type: "permission_prompt", title: "Approval needed", message };
  await heed(agent, await fire(agent, "Notification", notification, "permission_prompt"));
  controller.signal.throwIfAborted();
  const { canUseTool } = session.parts;
  const conclude = async (proposed?: Ending): Promise<Asked> => ({
    request,
    ending: await (proposed ? endRequest(session, request, proposed) : endingSoFar(session, request)),
  });
  // Not awaited, so that a wait of hours does not hold on to this frame.
  return canUseTool ? new Wait(agent, request, canUseTool).first.then(conclude) : conclude();
}
