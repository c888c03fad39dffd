import type { Key } from "node:readline";
import { PassThrough } from "node:stream";
import { setImmediate, setTimeout } from "node:timers/promises";
import { isCancel, multiselect, select, text } from "@clack/prompts";
import { type Input, isCtrlC, type KeyListener, listenForKeys } from "./keyboard.ts";
import type { Output } from "./paint.ts";

/** A menu appears only after this long without a key, so that nothing typed ahead can answer it. */
const QUIET_MS = 200;

/** The person pressed Ctrl-C. */
export class Interrupted extends Error {
  override readonly name = "Interrupted";
}

interface Streams {
  input: Input;
  output: Output;
  signal: AbortSignal;
  withGuide: false;
}

export interface Choice<Value> {
  value: Value;
  label: string;
  /** Moves to this choice. Only Enter takes it. */
  key?: string | undefined;
}

const optionsOf = (choices: Choice<unknown>[]): { value: number; label: string }[] =>
  choices.map(({ label, key }, value) => ({ value, label: `${key ?? " "}  ${label}` }));

/** Each method gives undefined for Escape, and rejects on Ctrl-C, an abort or the end of input. */
export class Menus {
  readonly #output: Output;
  readonly #stop = new AbortController();
  // The library reads this in place of the terminal, so it sees only the keys that we pass on.
  #relay = new PassThrough();
  #onKey: KeyListener = () => {};

  private constructor(output: Output) {
    this.#output = output;
  }

  /** Holds the keyboard while `dialog` runs. */
  static async open<Result>(
    { input, output, signal }: { input: Input; output: Output; signal?: AbortSignal | undefined },
    dialog: (menus: Menus) => Promise<Result>,
  ): Promise<Result> {
    signal?.throwIfAborted();
    const menus = new Menus(output);
    const withdraw = (): void => menus.#stop.abort(signal?.reason);
    const end = (): void => menus.#stop.abort(new Error("The terminal's input ended before anyone answered."));
    const release = listenForKeys(input, (character, key) => {
      if (isCtrlC(key)) menus.#stop.abort(new Interrupted());
      else menus.#onKey(character, key);
    });
    signal?.addEventListener("abort", withdraw);
    input.on("end", end).on("close", end);
    if (!input.readable) end();
    try {
      return await dialog(menus);
    } finally {
      signal?.removeEventListener("abort", withdraw);
      input.off("end", end).off("close", end);
      release();
    }
  }

  async one<Value>(message: string, choices: Choice<Value>[], initial = 0): Promise<Value | undefined> {
    await this.#quiet();
    const picked = await this.#show(
      (streams) => select({ message, options: optionsOf(choices), initialValue: initial, ...streams }),
      this.#steer(choices, initial, false),
    );
    return picked === undefined ? undefined : choices[picked]?.value;
  }

  async several<Value>(message: string, choices: Choice<Value>[]): Promise<Value[] | undefined> {
    await this.#quiet();
    const picked = await this.#show(
      (streams) => multiselect({ message, options: optionsOf(choices), ...streams }),
      this.#steer(choices, 0, true),
    );
    return picked && choices.filter((_, index) => picked.includes(index)).map(({ value }) => value);
  }

  async line(message: string): Promise<string | undefined> {
    return (await this.#show((streams) => text({ message, ...streams })))?.trim();
  }

  /** The arrows and a choice's own key move the mark. Where several may be chosen, that key also ticks, as Space does. */
  #steer(choices: Choice<unknown>[], initial: number, ticks: boolean): KeyListener {
    let at = initial;
    return (character, key) => {
      const step = key.name === "down" ? 1 : key.name === "up" ? -1 : 0;
      const named = character === undefined ? -1 : choices.findIndex(({ key }) => key === character.toLowerCase());
      const target = named >= 0 ? named : Math.min(Math.max(at + step, 0), choices.length - 1);
      for (; at < target; at++) this.#press({ name: "down" });
      for (; at > target; at--) this.#press({ name: "up" });
      if (ticks && (named >= 0 || key.name === "space")) this.#press({ name: "space" }, " ");
      if (key.name === "return" || key.name === "escape") this.#press(key);
    };
  }

  #press(key: Key, character?: string): void {
    this.#relay.emit("keypress", character, key);
  }

  async #quiet(): Promise<void> {
    let typed: boolean;
    this.#onKey = () => {
      typed = true;
    };
    do {
      typed = false;
      await setTimeout(QUIET_MS);
      // After a stall, timers fire before waiting input is read.
      await setImmediate();
      this.#stop.signal.throwIfAborted();
    } while (typed);
  }

  async #show<Value>(
    prompt: (streams: Streams) => Promise<Value>,
    onKey: KeyListener = (character, key) => this.#press(key, character),
  ): Promise<Exclude<Value, symbol> | undefined> {
    const { signal } = this.#stop;
    signal.throwIfAborted();
    this.#relay = new PassThrough();
    // Some terminals send a line feed for Enter, which the library does not take as one.
    this.#onKey = (character, key) => onKey(character, key.name === "enter" ? { ...key, name: "return" } : key);
    const value = await prompt({ input: this.#relay, output: this.#output, signal, withGuide: false });
    signal.throwIfAborted();
    return isCancel(value) ? undefined : (value as Exclude<Value, symbol>);
  }
}
