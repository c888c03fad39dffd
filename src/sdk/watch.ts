import type { ApprovalEvent, ApprovalRequest } from "../core/permissions.ts";
import type { RequestFilter, Store } from "../core/store.ts";
import { LONGEST_TIMER_MS } from "../engine/abortable.ts";
import { eachPending } from "../engine/settle.ts";
import { EventQueue } from "./event-queue.ts";

export interface Watcher {
  subscribed: Promise<unknown>;
  events: AsyncGenerator<ApprovalEvent, void>;
}

export function watch(store: Store, { sessionId, tenant }: RequestFilter, onLeave: () => void): Watcher {
  const events = new EventQueue<ApprovalEvent>();
  const deadlines = new Map<string, NodeJS.Timeout>();
  let left = false;

  /** With no session alive, a watcher is the only one to see a deadline pass. */
  function mind({ id, expiresAt }: Pick<ApprovalRequest, "id" | "expiresAt">): void {
    if (left || expiresAt === undefined) return;
    clearTimeout(deadlines.get(id));
    // A failure is harmless: whoever reads the request next ends it.
    const due = (): unknown =>
      Date.now() < expiresAt
        ? mind({ id, expiresAt })
        : store.settle(id, { outcome: "expired", at: expiresAt }).catch(() => {});
    deadlines.set(id, setTimeout(due, Math.min(expiresAt - Date.now(), LONGEST_TIMER_MS)).unref());
  }

  async function mindEarlier(): Promise<void> {
    for await (const request of eachPending(store, { sessionId, tenant })) {
      if (left) return;
      mind(request);
    }
  }

  const watching = store.watch((event) => {
    const { request } = event;
    if ((sessionId ?? request.sessionId) !== request.sessionId || (tenant ?? request.tenant) !== request.tenant) return;
    events.push(event);
    if (event.type === "requested") return mind(request);
    clearTimeout(deadlines.get(request.id));
    deadlines.delete(request.id);
  });
  watching.then(mindEarlier).catch(() => {});

  const reader = events.reader(async () => {
    if (left) return;
    left = true;
    onLeave();
    for (const timer of deadlines.values()) clearTimeout(timer);
    (await watching.catch(() => undefined))?.();
  });
  return { subscribed: watching, events: { ...reader, next: () => watching.then(() => reader.next()) } };
}
