import { pacer } from "../workspace/pace.ts";
import type { EditInput } from "./change.ts";
import { toByteString } from "./encoding.ts";
import { lfView, lineEndsOf, toLf, withLineEnds } from "./line-ends.ts";
import { countNewlines, type Splice, type TextFile } from "./text-file.ts";

const MAX_MATCHES = 1_000_000;
const MATCHES_NAMED = 5;
const MAX_HINT_CHARS = 200;

/** A Write keeps the file's encoding if that can hold the content, and otherwise turns to UTF-8. */
export async function splicesForWrite({ units, spellings }: TextFile, content: string): Promise<Splice[]> {
  const text = spellings[0](content) ?? toByteString(content);
  return [{ start: 0, end: units.length, text: await withLineEnds(text, units, lineEndsOf(units)(0)) }];
}

/** In order, and never overlapping. Throws what the model needs to put the call right. */
export async function splicesForEdit(file: TextFile, edit: EditInput): Promise<Splice[]> {
  if (edit.old_string === "") throw new Error("old_string is empty. Quote the text to replace, or use Write.");
  if (toLf(edit.old_string) === toLf(edit.new_string)) {
    throw new Error("old_string and new_string are the same, so nothing would change.");
  }
  const view = await lfView(file.units);
  const from = edit.after ? anchorEnd(file, view.text, edit.after) : 0;
  const matches = edit.replace_all
    ? await everyMatch(file, view.text, edit.old_string, from)
    : firstMatches(file, view.text, edit.old_string, from).slice(0, edit.after ? 1 : undefined);
  if (matches.length === 0) throw new Error(notFound(file, view.text, edit));
  if (matches.length > 1 && !edit.replace_all) {
    throw new Error(
      `old_string matches more than once: ${places(view.text, matches)}. ` +
        "Add neighbouring lines to make it unique, or set replace_all.",
    );
  }

  const lineEndAt = lineEndsOf(file.units);
  const replacements = file.spellings.map((spell) => spell(edit.new_string));
  const pace = pacer();
  const splices: Splice[] = [];
  for (const match of matches) {
    const replacement = replacements[match.spelling];
    if (replacement === undefined) {
      throw new Error("The file is not UTF-8, and new_string has characters that Latin-1 lacks. Use escapes for them.");
    }
    const [start, end] = [view.originalOffset(match.start), view.originalOffset(match.end)];
    splices.push({ start, end, text: await withLineEnds(replacement, file.units.slice(start, end), lineEndAt(start)) });
    await pace();
  }
  return splices;
}

interface Match {
  start: number;
  end: number;
  /** An index into the file's spellings. */
  spelling: number;
}

function* matchesOf(
  file: TextFile,
  text: string,
  wanted: string,
  from: number,
  overlapping: boolean,
): Generator<Match> {
  const needles = file.spellings.map((spell) => spell(toLf(wanted)));
  const searches = needles.flatMap((needle, spelling) =>
    needle && needles.indexOf(needle) === spelling ? [{ needle, spelling, at: text.indexOf(needle, from) }] : [],
  );
  for (;;) {
    const [first] = searches.filter(({ at }) => at >= 0).sort((a, b) => a.at - b.at);
    if (!first) return;
    const match = { start: first.at, end: first.at + first.needle.length, spelling: first.spelling };
    yield match;
    const next = overlapping ? match.start + 1 : match.end;
    for (const search of searches)
      if (search.at >= 0 && search.at < next) search.at = text.indexOf(search.needle, next);
  }
}

/** Matches that overlap count too: they are just as ambiguous. */
function firstMatches(file: TextFile, text: string, wanted: string, from: number): Match[] {
  const matches: Match[] = [];
  for (const match of matchesOf(file, text, wanted, from, true)) if (matches.push(match) > MATCHES_NAMED) break;
  return matches;
}

async function everyMatch(file: TextFile, text: string, wanted: string, from: number): Promise<Match[]> {
  const matches: Match[] = [];
  const pace = pacer();
  for (const match of matchesOf(file, text, wanted, from, false)) {
    if (matches.push(match) > MAX_MATCHES) throw new Error(`old_string matches over ${MAX_MATCHES} times. Use Bash.`);
    await pace();
  }
  return matches;
}

function anchorEnd(file: TextFile, text: string, anchor: string): number {
  const matches = firstMatches(file, text, anchor, 0);
  if (!matches[0]) throw new Error('The text in "after" is not in the file. Copy it exactly, or leave it out.');
  if (matches[1]) throw new Error(`The text in "after" must be unique, but is at ${places(text, matches)}.`);
  return matches[0].end;
}

function places(text: string, matches: Match[]): string {
  let line = 1;
  const lines = matches.slice(0, MATCHES_NAMED).map(({ start }, index) => {
    line += countNewlines(text, matches[index - 1]?.start ?? 0, start);
    return line;
  });
  return `lines ${lines.join(", ")}${matches.length > MATCHES_NAMED ? " and more" : ""}`;
}

function notFound(file: TextFile, text: string, { old_string, after }: EditInput): string {
  if (after && firstMatches(file, text, old_string, 0).length > 0) {
    return 'old_string is in the file, but does not follow the text in "after".';
  }
  const missing = "old_string is not in the file.";
  if (/^ *\d+\t/.test(old_string)) return `${missing} Leave out the line numbers and tabs that Read puts before lines.`;
  const firstLine = old_string.trim().split("\n", 1)[0]?.trim() ?? "";
  const [near] = firstMatches(file, text, firstLine, 0);
  if (!near) return `${missing} Read the file again, and copy the text exactly.`;
  const lineStart = text.lastIndexOf("\n", near.start) + 1;
  const start = Math.max(lineStart, near.start - MAX_HINT_CHARS);
  const lines = text.slice(start, near.end + old_string.length + MAX_HINT_CHARS).split("\n");
  const actual = lines.slice(0, old_string.trim().split("\n").length).map(file.show);
  const line = countNewlines(text, 0, start) + 1;
  return `${missing} Check spaces and tabs. From line ${line} the file has:\n${actual.join("\n")}`;
}

export async function applySplices(units: string, splices: readonly Splice[]): Promise<string> {
  const pace = pacer();
  const parts: string[] = [];
  let at = 0;
  for (let index = 0; index < splices.length; index += 1024) {
    const batch = splices.slice(index, index + 1024).flatMap(({ start, end, text }) => {
      const kept = units.slice(at, start);
      at = end;
      return [kept, text];
    });
    parts.push(batch.join(""));
    await pace();
  }
  return [...parts, units.slice(at)].join("");
}
