import type { Writable } from "node:stream";
import type { WriteStream } from "node:tty";

export type Output = Writable & Partial<Pick<WriteStream, "isTTY" | "columns" | "rows" | "hasColors">>;

const CODES = {
  bold: [1, 22],
  dim: [2, 22],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
} as const;

export type Paint = Record<keyof typeof CODES, (text: string) => string>;

/** Colours if this is a terminal that has them. `hasColors` heeds NO_COLOR and TERM. */
export function paintFor(output: Output): Paint {
  const coloured = output.hasColors?.() ?? false;
  const styles = Object.entries(CODES).map(([name, [on, off]]) => [
    name,
    (text: string) => (coloured && text ? `\x1b[${on}m${text}\x1b[${off}m` : text),
  ]);
  return Object.fromEntries(styles);
}
