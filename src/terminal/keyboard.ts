import { emitKeypressEvents, type Key } from "node:readline";
import type { Readable } from "node:stream";
import type { ReadStream } from "node:tty";

export type Input = Readable & Partial<Pick<ReadStream, "isTTY" | "isRaw" | "setRawMode">>;
export type KeyListener = (character: string | undefined, key: Key) => void;

export const isCtrlC = (key: Key): boolean => key.ctrl === true && key.name === "c";

const holders = new WeakMap<Input, { count: number; wasRaw: boolean }>();

/** Reports keys, unechoed, until the returned function is called. The last listener to leave restores the terminal. */
export function listenForKeys(input: Input, listener: KeyListener): () => void {
  const held = holders.getOrInsertComputed(input, () => ({ count: 0, wasRaw: input.isRaw ?? false }));
  held.count++;
  emitKeypressEvents(input);
  input.setRawMode?.(true);
  input.on("keypress", listener).resume();
  return () => {
    input.off("keypress", listener);
    if (--held.count > 0) return;
    holders.delete(input);
    input.setRawMode?.(held.wasRaw);
    input.pause();
  };
}
