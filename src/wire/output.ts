import type { Writable } from "node:stream";

/** How every line starts. */
const OPENING = '{"type":"';
const BATCH = 32 * 1024;

/** JSON lines to the client. */
export class Output {
  readonly #stream: Writable;
  readonly #onBroken: () => void;
  #broken = false;
  #unsent = "";
  #drained: Promise<void> | undefined;
  /** How much of the next line `probe` has already written. */
  #ahead = 0;

  /** `onBroken` is called once nobody reads the stream any more. */
  constructor(stream: Writable, onBroken: () => void) {
    this.#stream = stream;
    this.#onBroken = onBroken;
    stream.on("error", () => this.#break());
  }

  write<Line extends { type: string }>(message: Line): void {
    if (this.#broken) return;
    const line = JSON.stringify(Object.assign({ type: "" }, message));
    // The lines of one tick leave in one write.
    if (!this.#unsent) process.nextTick(() => this.#send());
    this.#unsent += `${line.slice(this.#ahead)}\n`;
    this.#ahead = 0;
    if (this.#unsent.length > BATCH) this.#send();
  }

  #send(): void {
    if (this.#unsent && !this.#broken) this.#stream.write(this.#unsent);
    this.#unsent = "";
  }

  /** While the client is behind with its reading, a promise for when it has caught up. */
  get backlog(): Promise<void> | undefined {
    if (this.#broken || !this.#stream.writableNeedDrain) return undefined;
    this.#drained ??= new Promise((resolve) => {
      const done = (): void => {
        this.#stream.off("drain", done).off("error", done);
        this.#drained = undefined;
        resolve();
      };
      this.#stream.on("drain", done).on("error", done);
    });
    return this.#drained;
  }

  /** Resolves once the events so far are written, so that a control message never overtakes them. */
  async afterEvents(): Promise<void> {
    do {
      await this.backlog;
      await new Promise(setImmediate);
    } while (this.backlog);
  }

  /**
   * Finds out whether anyone still reads. A pipe tells that only to a writer, and a client must see nothing but
   * messages, so this sends the next line's first byte early.
   */
  async probe(): Promise<void> {
    if (this.#ahead < OPENING.length) await this.#flush(OPENING.charAt(this.#ahead++));
  }

  /** Resolves when the client has been handed everything, in whole lines. */
  async end(): Promise<void> {
    if (this.#ahead > 0) this.write({ type: "keep_alive" });
    await this.#flush("");
  }

  async #flush(text: string): Promise<void> {
    this.#send();
    if (!this.#broken && (await new Promise((resolve) => this.#stream.write(text, resolve)))) this.#break();
  }

  #break(): void {
    if (this.#broken) return;
    this.#broken = true;
    this.#onBroken();
  }
}
