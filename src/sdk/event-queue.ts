/** Holds items until they are read. Several readers, one after another, share one position. */
export class EventQueue<Item> {
  #items: (Item | undefined)[] = [];
  #head = 0;
  #ended = false;
  readonly #waiting: (() => void)[] = [];

  push(item: Item): void {
    if (this.#ended) return;
    this.#items.push(item);
    if (this.#waiting.length > 0) this.#wake();
  }

  /** Readers still get what is unread. */
  end(): void {
    this.#ended = true;
    this.#wake();
  }

  #wake(): void {
    for (const wake of this.#waiting.splice(0)) wake();
  }

  /** Written by hand: a generator's `return` would wait behind a pending `next`, and then swallow its item. */
  reader(onLeave?: () => unknown): AsyncGenerator<Item, void> {
    const done = { done: true, value: undefined } as const;
    let left = false;
    const leave = async (): Promise<typeof done> => {
      left = true;
      this.#wake();
      await onLeave?.();
      return done;
    };
    return {
      next: async () => {
        while (!left && this.#head === this.#items.length && !this.#ended)
          await new Promise<void>((wake) => this.#waiting.push(wake));
        return left || this.#head === this.#items.length ? done : { done: false, value: this.#take() };
      },
      return: leave,
      throw: (error) => leave().then(() => Promise.reject(error)),
      [Symbol.asyncIterator]() {
        return this;
      },
      [Symbol.asyncDispose]: async () => void (await leave()),
    } as AsyncGenerator<Item, void>;
  }

  #take(): Item {
    const item = this.#items[this.#head] as Item;
    this.#items[this.#head++] = undefined;
    if (this.#head === this.#items.length) {
      this.#items = [];
      this.#head = 0;
    }
    return item;
  }
}
