import type { Ending } from "../core/permissions.ts";

type Listener = (ending: Ending) => void;

/** Those who wait for requests to end. They share one `watch`, which runs only while somebody waits. */
export class Waiters {
  readonly #byRequest = new Map<string, Set<Listener>>();
  readonly #watch: () => () => void;
  #stopWatching: (() => void) | undefined;

  constructor(watch: () => () => void) {
    this.#watch = watch;
  }

  add(requestId: string, listener: Listener): () => void {
    this.#stopWatching ??= this.#watch();
    // A function of its own, so that one listener can wait twice.
    const waiter: Listener = (ending) => listener(ending);
    this.#byRequest.set(requestId, (this.#byRequest.get(requestId) ?? new Set()).add(waiter));
    return () => this.#remove(requestId, waiter);
  }

  has(requestId: string): boolean {
    return this.#byRequest.has(requestId);
  }

  ids(): string[] {
    return [...this.#byRequest.keys()];
  }

  end(requestId: string, ending: Ending): void {
    for (const waiter of this.#byRequest.get(requestId) ?? []) {
      // Never inside `add` or a store's own work, and not at all if stopped meanwhile.
      queueMicrotask(() => this.#remove(requestId, waiter) && waiter(ending));
    }
  }

  #remove(requestId: string, waiter: Listener): boolean {
    const waiters = this.#byRequest.get(requestId);
    if (!waiters?.delete(waiter)) return false;
    if (waiters.size === 0) this.#byRequest.delete(requestId);
    if (this.#byRequest.size === 0) {
      this.#stopWatching?.();
      this.#stopWatching = undefined;
    }
    return true;
  }
}
