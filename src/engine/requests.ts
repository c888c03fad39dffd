import { messageOf } from "../core/errors.ts";
import type { Answer, ApprovalRequest, Ending, PermissionResult } from "../core/permissions.ts";
import type { Thread } from "../log/state.ts";
import { LONGEST_TIMER_MS } from "./abortable.ts";
import { readAnswer } from "./answers.ts";
import { fire, heed } from "./hooks.ts";
import type { Agent, Session } from "./session.ts";
import { isOverdue, settle, spreadGrant } from "./settle.ts";

/** Most callbacks answer at once. Only a slower one is worth watching the store for. */
const WATCH_AFTER_MS = 5;

/** Proposes an ending, and copies the one that stands into the log. */
export async function endRequest(session: Session, request: ApprovalRequest, proposed: Ending): Promise<Ending> {
  const { store, lease, rules } = session.parts;
  const { won, ending } = await session.stored(settle(lease, request, proposed));
  if (session.state.requests.has(request.id)) await session.record({ type: "ending", requestId: request.id, ending });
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

/** Puts a stored request to the callback. Undefined means that it was deferred and still stands. */
export async function awaitEnding(agent: Agent, request: ApprovalRequest): Promise<Ending | undefined> {
  const message = `${request.toolName} needs approval: ${request.input.resource}`;
  const notification = { notification_type: "permission_prompt", title: "Approval needed", message };
  await heed(agent, await fire(agent, "Notification", notification, "permission_prompt"));
  const proposed = await firstEnding(agent, request);
  return proposed ? endRequest(agent.session, request, proposed) : endingSoFar(agent.session, request);
}

/** The callback, another process and the deadline race; a stop rejects. */
function firstEnding(
  { session, controller: { signal } }: Agent,
  request: ApprovalRequest,
): Promise<Ending | undefined> {
  const { canUseTool, store } = session.parts;
  signal.throwIfAborted();
  if (!canUseTool) return Promise.resolve(undefined);
  return new Promise((resolve, reject) => {
    const asking = new AbortController();
    let over = false;
    let unwatch: (() => void) | undefined;
    let timer = setTimeout(watch, WATCH_AFTER_MS);
    signal.addEventListener("abort", onStop);

    function watch(): void {
      unwatch ??= store.onEnding(request.id, withdraw);
      if (over) unwatch();
      else if (isOverdue(request)) withdraw({ outcome: "expired", at: Date.now() });
      else if (request.expiresAt) timer = setTimeout(watch, Math.min(request.expiresAt - Date.now(), LONGEST_TIMER_MS));
    }
    function finish(): boolean {
      if (over) return false;
      over = true;
      clearTimeout(timer);
      unwatch?.();
      signal.removeEventListener("abort", onStop);
      return true;
    }
    function withdraw(ending: Ending): void {
      if (!finish()) return;
      resolve(ending);
      asking.abort(
        new Error(`The request was ${ending.outcome === "answered" ? "answered elsewhere" : ending.outcome}.`),
      );
    }
    function onStop(): void {
      if (!finish()) return;
      reject(signal.reason);
      asking.abort(signal.reason);
    }

    consult(session, request, asking.signal).then((result) => {
      if (finish()) resolve(endingFor(result));
    });
  });
}

function endingFor(result: PermissionResult | Error): Ending | undefined {
  const at = Date.now();
  if (result instanceof Error) return { outcome: "failed", reason: result.message, at };
  return result.behavior === "defer"
    ? undefined
    : { outcome: "answered", answer: result as Answer, by: "canUseTool", at };
}

async function consult(
  { parts }: Session,
  request: ApprovalRequest,
  signal: AbortSignal,
): Promise<PermissionResult | Error> {
  // A copy: whatever the callback does to it, the stored input is what runs.
  const { input, accesses, suggestions } = structuredClone({
    input: request.input,
    accesses: request.accesses,
    suggestions: request.suggestions,
  });
  try {
    const given = await parts.canUseTool?.(request.toolName, input, {
      signal,
      toolUseID: request.toolUseID,
      requestId: request.id,
      sessionId: request.sessionId,
      accesses,
      suggestions,
      preview: request.preview,
      blockedPath: accesses.find((access) => !access.covered && "realPath" in access)?.resource,
      decisionReason: request.reason,
      agentID: request.agentID,
    });
    return readAnswer(given, () => parts.rules.places);
  } catch (error) {
    return new Error(`The canUseTool callback failed: ${messageOf(error)}`);
  }
}
