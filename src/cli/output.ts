import { visible, visibleLine } from "../core/visible.ts";
import { paintFor } from "../terminal/paint.ts";
import { inFlagTerms } from "./terms.ts";

export const EXIT = { done: 0, failed: 1, unanswered: 2, parked: 3, interrupted: 130 } as const;

export const paint = paintFor(process.stdout);

export const hasTerminal = (): boolean => Boolean(process.stdout.isTTY && process.stdin.isTTY);

/** The caller has made any foreign text visible. */
export function print(line = ""): void {
  process.stdout.write(`${line}\n`);
}

export function warn(text: string): void {
  process.stderr.write(`${visible(text.trimEnd())}\n`);
}

/** For a warning or an error that the library worded. */
export const relay = (text: string): void => warn(inFlagTerms(text));

/** JSON of the same value, in which hidden characters are `\u` escapes. */
export function printJson(value: unknown, indent?: number): void {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  print(
    JSON.stringify(value, null, indent).replace(/[^\n -~]/gu, (character) =>
      visible(character) === character ? character : character.split("").map(escaped).join(""),
    ),
  );
}

/** Plain rows as aligned lines. */
export function columns(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(visibleLine));
  const widths = (cells[0] ?? []).map((_, at) => cells.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0));
  return cells.map((row) =>
    row
      .map((cell, at) => (at === row.length - 1 ? cell : cell.padEnd(widths[at] ?? 0)))
      .join("  ")
      .trimEnd(),
  );
}

export function printTable(header: string[], rows: string[][]): void {
  const [first = "", ...rest] = columns([header, ...rows]);
  print([paint.dim(first), ...rest].join("\n"));
}

/** One short line, for a listing or a progress report. Never for what a person is asked to decide. */
export function glimpse(text: string, length: number): string {
  const line = visibleLine(text.trimEnd().slice(0, length * 2));
  return line.length > length ? `${line.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

export function ago(time: number): string {
  const seconds = Math.max(0, (Date.now() - time) / 1000);
  const units = [
    [86_400, "d"],
    [3600, "h"],
    [60, "m"],
  ] as const;
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Math.floor(seconds / size)}${unit} ago`;
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
