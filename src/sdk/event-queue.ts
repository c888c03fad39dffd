const DONE = { done: true, value: undefined } as const;

/** Holds items until they are read. Several readers, one after another, share one position. */
export class EventQueue<Item> {
  #items: (Item | undefined)[] = [];
  #head = 0;
  #ended = false;
  readonly #waiting: (() => void)[] = [];

  get unread(): number {
    return this.#items.length - this.#head;
  }

  push(item: Item): void {
    if (this.#ended) return;
    this.#items.push(item);
    if (this.#waiting.length > 0) this.wake();
  }

  /** Readers still get what is unread. */
  end(): void {
    this.#ended = true;
    this.wake();
  }

  wake(): void {
    for (const wake of this.#waiting.splice(0)) wake();
  }

  changed(): Promise<void> {
    return new Promise((wake) => this.#waiting.push(wake));
  }

  /** Undefined while there is nothing yet. */
  take(): IteratorResult<Item, void> | undefined {
    if (this.#head === this.#items.length) return this.#ended ? DONE : undefined;
    const value = this.#items[this.#head] as Item;
    this.#items[this.#head++] = undefined;
    if (this.#head === this.#items.length) {
      this.#items = [];
      this.#head = 0;
    }
    return { done: false, value };
  }
}

/** Not a generator, whose `return` would wait behind a pending `next` and then swallow its item. */
export class Reader<Item> implements AsyncGenerator<Item, void> {
  readonly #queue: EventQueue<Item>;
  #left = false;

  constructor(queue: EventQueue<Item>) {
    this.#queue = queue;
  }

  next(): Promise<IteratorResult<Item, void>> {
    const next = this.#left ? DONE : this.#queue.take();
    return next ? this.pass(next) : this.#nextLater();
  }

  async #nextLater(): Promise<IteratorResult<Item, void>> {
    for (;;) {
      await this.#queue.changed();
      const next = this.#left ? DONE : this.#queue.take();
      if (next) return this.pass(next);
    }
  }

  /** Each result goes through here on its way out. */
  protected pass(next: IteratorResult<Item, void>): Promise<IteratorResult<Item, void>> {
    return Promise.resolve(next);
  }

  async return(): Promise<IteratorResult<Item, void>> {
    this.#left = true;
    this.#queue.wake();
    return DONE;
  }

  async throw(error: unknown): Promise<never> {
    await this.return();
    throw error;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.return();
  }
}
