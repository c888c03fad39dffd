import { pacer } from "../workspace/pace.ts";

const SLICE = 64 * 1024;

export const toLf = (text: string): string => text.replaceAll("\r\n", "\n");

/** A text with LF for every CRLF, as the model sees it, and the way back to the original's offsets. */
export interface LfView {
  text: string;
  originalOffset(offset: number): number;
}

export async function lfView(original: string): Promise<LfView> {
  if (!original.includes("\r\n")) return { text: original, originalOffset: (offset) => offset };
  const parts: string[] = [];
  /** Where in the view each shortened line end stands. */
  const shortened: number[] = [];
  const pace = pacer();
  for (let from = 0, to = 0; from < original.length; from = to) {
    to = from + SLICE + (original[from + SLICE] === "\n" ? 1 : 0);
    const part = original.slice(from, to);
    for (let at = part.indexOf("\r\n"); at >= 0; at = part.indexOf("\r\n", at + 2)) {
      shortened.push(from + at - shortened.length);
    }
    parts.push(part.split("\r\n").join("\n"));
    await pace();
  }
  return { text: parts.join(""), originalOffset: (offset) => offset + countBelow(shortened, offset) };
}

function countBelow(sorted: number[], limit: number): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as number) < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The end of the line that holds `offset`; for a last line without one, that of the line before. */
export function lineEndsOf(text: string): (offset: number) => string {
  const last = text.lastIndexOf("\n");
  let newline = -1;
  // Offsets come in order, so one very long line is searched only once.
  return (offset) => {
    if (newline < offset) newline = offset > last ? last : text.indexOf("\n", offset);
    return text[newline - 1] === "\r" ? "\r\n" : "\n";
  };
}

function* linesOf(text: string): Generator<[line: string, end: string]> {
  for (let from = 0, at = text.indexOf("\n"); at >= 0; from = at + 1, at = text.indexOf("\n", from)) {
    yield at > from && text[at - 1] === "\r" ? [text.slice(from, at - 1), "\r\n"] : [text.slice(from, at), "\n"];
  }
}

/**
 * Gives `text` the line ends of the `old` text that it replaces. Where those are mixed, a line that
 * stays keeps its own, and a new one takes that of the line it displaces. A CRLF in `text` stays.
 */
export async function withLineEnds(text: string, old: string, usual: string): Promise<string> {
  if (!text.includes("\n") || (usual === "\n" && !old.includes("\r\n"))) return text;
  const pace = pacer();
  const oldEnds: string[] = [];
  const places = new Map<string, { indexes: number[]; used: number }>();
  for (const [line, end] of linesOf(old)) {
    if (!places.get(line)?.indexes.push(oldEnds.length)) places.set(line, { indexes: [oldEnds.length], used: 0 });
    if (oldEnds.push(end) % 1024 === 0) await pace();
  }
  let result = "";
  let next = 0;
  let count = 0;
  for (const [line, end] of linesOf(text)) {
    const same = places.get(line);
    const index = same?.indexes[same.used++] ?? next;
    next = index + 1;
    result += line + (end === "\r\n" ? end : (oldEnds[index] ?? oldEnds.at(-1) ?? usual));
    if (++count % 1024 === 0) await pace();
  }
  return result + text.slice(text.lastIndexOf("\n") + 1);
}
