import { wrapAnsi } from "fast-wrap-ansi";
import { type Output, paintFor } from "./paint.ts";

const MENU_ROWS = 7;

// Measuring text that is not ASCII takes quadratic time, so a huge line goes in pieces, with its colour codes whole.
const PIECE = /(?:\p{Cc}\[\d+m|.){1,2000}/gsu;

const wrap = (line: string, width: number): string[] =>
  (line.match(PIECE) ?? [""]).flatMap((piece) =>
    wrapAnsi(piece, Math.max(20, width), { hard: true, trim: false }).split("\n"),
  );

/**
 * Every row stands behind a bar, so that text inside a request cannot pass for the prompt around it.
 * A dotted bar marks the rest of a wrapped line, which must not be read as a line of its own.
 */
export function framed(title: string, body: string[], output: Output): string {
  const paint = paintFor(output);
  const rows = body.flatMap((line) =>
    (output.columns ? wrap(line, output.columns - 2) : [line]).map(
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
