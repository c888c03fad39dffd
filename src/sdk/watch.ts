import { LONGEST_TIMER_MS } from "../core/abortable.ts";
import type { ApprovalEvent, ApprovalRequest } from "../core/permissions.ts";
import type { RequestFilter, Store } from "../core/store.ts";
import { eachPending } from "../engine/settle.ts";
import { EventQueue, Reader } from "./event-queue.ts";

type Next = IteratorResult<ApprovalEvent, void>;

/** A store's requests and endings, from now on. With no session alive, it is also the only one to see a deadline pass. */
export class Watcher extends Reader<ApprovalEvent> {
  readonly subscribed: Promise<() => void>;
  readonly #store: Store;
  readonly #deadlines = new Map<string, NodeJS.Timeout>();
  #onLeave: (() => void) | undefined;

  constructor(store: Store, filter: RequestFilter, onLeave: () => void) {
    const events = new EventQueue<ApprovalEvent>();
    super(events);
    this.#store = store;
    this.#onLeave = onLeave;
    this.subscribed = store.watch((event) => {
      const { id, sessionId, tenant } = event.request;
      if ((filter.sessionId ?? sessionId) !== sessionId || (filter.tenant ?? tenant) !== tenant) return;
      events.push(event);
      if (event.type === "requested") return this.#mind(event.request);
      clearTimeout(this.#deadlines.get(id));
      this.#deadlines.delete(id);
    });
    this.subscribed.then(() => this.#mindEarlier(filter)).catch(() => {});
  }

  override next(): Promise<Next> {
    return this.subscribed.then(() => super.next());
  }

  override async return(): Promise<Next> {
    const onLeave = this.#onLeave;
    this.#onLeave = undefined;
    const done = super.return();
    if (onLeave) {
      onLeave();
      for (const timer of this.#deadlines.values()) clearTimeout(timer);
      (await this.subscribed.catch(() => undefined))?.();
    }
    return done;
  }

  async #mindEarlier(filter: RequestFilter): Promise<void> {
    for await (const request of eachPending(this.#store, filter)) {
      if (!this.#onLeave) return;
      this.#mind(request);
    }
  }

  #mind({ id, expiresAt }: Pick<ApprovalRequest, "id" | "expiresAt">): void {
    if (!this.#onLeave || expiresAt === undefined) return;
    clearTimeout(this.#deadlines.get(id));
    // A failure is harmless: whoever reads the request next ends it.
    const expire = (): unknown => this.#store.settle(id, { outcome: "expired", at: expiresAt }).catch(() => {});
    const due = (): unknown => (Date.now() < expiresAt ? this.#mind({ id, expiresAt }) : expire());
    this.#deadlines.set(id, setTimeout(due, Math.min(expiresAt - Date.now(), LONGEST_TIMER_MS)).unref());
  }
}
