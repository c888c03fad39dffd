import type { Arguments } from "../core/messages.ts";
import type { Reply } from "./messages.ts";
import type { Output } from "./output.ts";

interface Waiter {
  resolve(response: Arguments): void;
  reject(error: unknown): void;
}

/** Our requests to the client, and its replies. */
export class Client {
  readonly #output: Output;
  readonly #waiting = new Map<string, Waiter>();
  #count = 0;
  #silenced: Error | undefined;

  constructor(output: Output) {
    this.#output = output;
  }

  get waiting(): boolean {
    return this.#waiting.size > 0;
  }

  /** Waits without a deadline. When `signal` aborts, the request is withdrawn. */
  async ask(request: Arguments & { subtype: string }, signal?: AbortSignal): Promise<Arguments> {
    await this.#output.afterEvents();
    signal?.throwIfAborted();
    if (this.#silenced) throw this.#silenced;
    const id = `engine_${++this.#count}`;
    this.#output.write({ type: "control_request", request_id: id, request });
    const withdraw = (): void => this.#withdraw(id, signal?.reason);
    signal?.addEventListener("abort", withdraw);
    try {
      return await new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
    } finally {
      signal?.removeEventListener("abort", withdraw);
    }
  }

  /** A reply may cross its request's withdrawal, so one that nobody waits for is no error. */
  receive({ subtype, request_id, response, error }: Reply): void {
    const waiter = this.#take(request_id);
    if (subtype === "success") waiter?.resolve(response ?? {});
    else waiter?.reject(new Error(error ?? "The client replied with an error."));
  }

  /** No reply can come any more: every request fails, now and later. */
  silence(): void {
    this.#silenced = new Error("The client closed its input, so it cannot answer. Keep it open until the result.");
    for (const id of this.#waiting.keys()) this.#withdraw(id, this.#silenced);
  }

  #withdraw(id: string, reason: unknown): void {
    const waiter = this.#take(id);
    if (!waiter) return;
    this.#output.write({ type: "control_cancel_request", request_id: id });
    waiter.reject(reason);
  }

  #take(id: string): Waiter | undefined {
    const waiter = this.#waiting.get(id);
    this.#waiting.delete(id);
    return waiter;
  }
}
