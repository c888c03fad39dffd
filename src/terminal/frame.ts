import { wrapAnsi } from "fast-wrap-ansi";
import { type Output, paintFor } from "./paint.ts";

const MENU_ROWS = 7;

/** Measuring a line takes quadratic time. A longer one is no prose anyway, and is cut where its rows are full. */
const LONGEST_MEASURED = 2000;

/** Whatever is not ASCII counts as wide, so that no row overflows. */
function cut(line: string, width: number): string[] {
  const rows: string[] = [];
  let [start, used] = [0, 0];
  for (let at = 0; at < line.length;) {
    const code = line.codePointAt(at) as number;
    const isColour = code === 0x1b;
    const cells = isColour ? 0 : code === 0x09 ? 8 : code < 0x80 ? 1 : 2;
    if (used + cells > width) {
      rows.push(line.slice(start, at));
      [start, used] = [at, 0];
    }
    used += cells;
    at = isColour ? line.indexOf("m", at) + 1 || line.length : at + (code > 0xffff ? 2 : 1);
  }
  return [...rows, line.slice(start)];
}

const wrap = (line: string, width: number): string[] =>
  line.length > LONGEST_MEASURED ? cut(line, width) : wrapAnsi(line, width, { hard: true, trim: false }).split("\n");

/**
 * Every row stands behind a bar, so that text inside a request cannot pass for the prompt around it.
 * A dotted bar marks the rest of a wrapped line, which must not be read as a line of its own.
 */
export function framed(title: string, body: string[], output: Output): string {
  const paint = paintFor(output);
  const rows = body.flatMap((line) =>
    (output.columns ? wrap(line, Math.max(20, output.columns - 2)) : [line]).map(
      (row, index) => `${paint.cyan(index === 0 ? "│" : "┆")}${row && ` ${row}`}\n`,
    ),
  );
  return `${paint.cyan("┌")} ${paint.bold(title)}\n${rows.join("")}${paint.cyan("└")}\n`;
}

/** A warning for the menu, when the start of a frame has left the screen. */
export function scrollNote(frame: string, { rows }: Output): string {
  const tall = rows && frame.split("\n").length > rows - MENU_ROWS;
  return tall ? " (It is taller than the screen: scroll up to read all of it.)" : "";
}
