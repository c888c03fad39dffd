import { structuredPatch } from "diff";
import { pacer } from "../workspace/pace.ts";
import { counted } from "./spec.ts";
import { applySplices } from "./splices.ts";
import { countNewlines, type Splice, type TextFile } from "./text-file.ts";

const CONTEXT = 3;
const MAX_PREVIEW_CHARS = 500_000;
/** How far context reaches where lines are very long, as in minified code. */
const MAX_CONTEXT_CHARS = 4000;
/** Past these a region is shown as removed and added whole: aligning its lines would stall other sessions. */
const MAX_ALIGNED_CHARS = 400_000;
const MAX_ALIGNED_EDITS = 300;
const REGION_SPLICES = 100;
const BLOCK = 4096;

interface Hunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  lines: string[];
}

interface Region {
  start: number;
  end: number;
  splices: Splice[];
}

/** A unified diff. Only the surroundings of the splices are compared, so the file's size hardly matters. */
export async function unifiedDiff(
  names: [string, string],
  file: TextFile,
  splices: readonly Splice[],
): Promise<string> {
  const { units } = file;
  const pace = pacer();
  let diff = `--- ${names[0]}\n+++ ${names[1]}\n`;
  let [position, oldLine, growth, shown] = [0, 0, 0, 0];
  for (const { start, end, splices: within } of regionsOf(units, splices)) {
    if (diff.length > MAX_PREVIEW_CHARS)
      return `${diff}\\ ${counted(splices.length - shown, "more change")} not shown\n`;
    oldLine += countNewlines(units, position, start);
    position = start;
    await pace();
    const before = units.slice(start, end);
    const shifted = within.map((splice) => ({ ...splice, start: splice.start - start, end: splice.end - start }));
    const after = await applySplices(before, shifted);
    const opening = start > 0 && units[start - 1] !== "\n" ? "..." : "";
    const closing = end < units.length && units[end - 1] !== "\n" ? "...\n" : "";
    const newLine = oldLine + growth;
    for (const hunk of hunksOf(opening + before + closing, opening + after + closing)) {
      const oldRange = range(oldLine + hunk.oldStart, hunk.oldLines);
      const newRange = range(newLine + hunk.newStart, hunk.newLines);
      diff += `@@ -${oldRange} +${newRange} @@\n${hunk.lines.map(file.show).join("\n")}\n`;
      growth += hunk.newLines - hunk.oldLines;
    }
    shown += within.length;
  }
  return diff;
}

/** An empty range is named by the line before it. */
const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`;

function* regionsOf(units: string, splices: readonly Splice[]): Generator<Region> {
  let region: Region | undefined;
  for (const whole of splices) {
    const splice = narrowed(units, whole);
    const start = contextStart(units, splice.start);
    const end = contextEnd(units, splice.end);
    const previousEnd = region?.splices.at(-1)?.end ?? 0;
    const touches = region !== undefined && start < region.end;
    // A long run of changes is parted at the start of a line, or within one that holds a great many.
    const toLineStart = touches ? units.slice(previousEnd, splice.start).lastIndexOf("\n") + 1 : 0;
    if (region && touches && region.splices.length < (toLineStart > 0 ? REGION_SPLICES : 100 * REGION_SPLICES)) {
      region.end = end;
      region.splices.push(splice);
      continue;
    }
    const border = touches ? previousEnd + toLineStart : start;
    if (region) yield { ...region, end: Math.min(region.end, border) };
    region = { start: border, end, splices: [splice] };
  }
  if (region) yield region;
}

/** Without what the old and the new text have in common at either end. */
function narrowed(units: string, { start, end, text }: Splice): Splice {
  const old = units.slice(start, end);
  const shorter = Math.min(old.length, text.length);
  const head = commonLength(shorter, (from, to) => old.slice(from, to) === text.slice(from, to));
  const tail = commonLength(
    shorter - head,
    (from, to) => old.slice(old.length - to, old.length - from) === text.slice(text.length - to, text.length - from),
  );
  return { start: start + head, end: end - tail, text: text.slice(head, text.length - tail) };
}

function commonLength(limit: number, agree: (from: number, to: number) => boolean): number {
  let length = 0;
  for (const step of [BLOCK, 1]) while (length + step <= limit && agree(length, length + step)) length += step;
  return length;
}

function contextStart(units: string, offset: number): number {
  const floor = Math.max(0, offset - MAX_CONTEXT_CHARS);
  let newlines = 0;
  for (let at = offset; at > floor; at--) if (units[at - 1] === "\n" && ++newlines > CONTEXT) return at;
  return floor;
}

function contextEnd(units: string, offset: number): number {
  const ceiling = Math.min(units.length, offset + MAX_CONTEXT_CHARS);
  let newlines = 0;
  for (let at = offset; at < ceiling; at++) if (units[at] === "\n" && ++newlines > CONTEXT) return at + 1;
  return ceiling;
}

function hunksOf(before: string, after: string): Hunk[] {
  const options = { context: CONTEXT, maxEditLength: MAX_ALIGNED_EDITS };
  const alignable = before !== "" && before.length + after.length <= MAX_ALIGNED_CHARS;
  const patch = alignable ? structuredPatch("", "", before, after, undefined, undefined, options) : undefined;
  if (patch) return patch.hunks;
  if (before === after) return [];
  const lines = [...marked("-", before), ...marked("+", after)];
  return [{ oldStart: 1, oldLines: lineCount(before), newStart: 1, newLines: lineCount(after), lines }];
}

function lineCount(text: string): number {
  return countNewlines(text, 0, text.length) + (text === "" || text.endsWith("\n") ? 0 : 1);
}

function marked(sign: string, text: string): string[] {
  if (text === "") return [];
  const lines = text.slice(0, MAX_PREVIEW_CHARS).replace(/\n$/, "").split("\n");
  const rows = lines.map((line) => sign + line);
  if (text.length > MAX_PREVIEW_CHARS) rows.push(`\\ ${text.length - MAX_PREVIEW_CHARS} more characters not shown`);
  else if (!text.endsWith("\n")) rows.push("\\ No newline at end of file");
  return rows;
}
