import { type HereDoc, type ParameterExpansionPart, parse, type Word, type WordPart } from "unbash";
import type { Analysis } from "./analysis.ts";
import { evaluateArithmetic } from "./arithmetic.ts";
import { MAX_PATH } from "./files.ts";
import { escapeGlob, expandBraces, isGlob, unescapeGlob } from "./glob.ts";
import { FILES, hasHole, NUMBER, TEXT, WORDS } from "./holes.ts";
import { runScript } from "./statements.ts";

// A word is first put together as a glob, with whatever was quoted behind backslashes, and with these two marks.
/** Where one field ends and the next begins. */
export const BREAK = "\uFDD8";
/** Quotes were here, so the field stays even if it is empty. */
const QUOTES = "\uFDD9";

export const MISREAD = "bash may cut it into other words than the parser does";

const MAX_BRACE_WORDS = 1024;

/** Within double quotes, an expansion's operand heeds neither single quotes nor every backslash. */
const HIDES_COMMAND = /^[^']*'.*(\$[({[]|`|\\[\dxuU])|\$\\/s;

function variable(analysis: Analysis, name: string): string {
  const { text, inherited } = analysis.lookUp(name);
  analysis.sawInherited ||= inherited;
  if (inherited && analysis.tracing) analysis.unknown("set -x would print an inherited variable", "file_read");
  if (name === "@") return text === TEXT ? WORDS : text;
  return name === "*" ? text.replaceAll(BREAK, " ") : text;
}

/** `${x%.ts}` and its like, where both sides are known and the pattern is plain text with at most one end starred. */
function trimmed(value: string, operator: string, pattern: string): string {
  const atStart = operator.startsWith("#");
  const starred = atStart ? pattern.startsWith("*") : /(^|[^\\])\*$/.test(pattern);
  const rest = starred ? (atStart ? pattern.slice(1) : pattern.slice(0, -1)) : pattern;
  if (hasHole(value) || hasHole(rest) || isGlob(rest) || rest === "") return TEXT;
  const plain = unescapeGlob(rest);
  const fixed = atStart ? (value.startsWith(plain) ? 0 : -1) : value.endsWith(plain) ? value.length - plain.length : -1;
  const at = !starred ? fixed : atStart === (operator.length === 1) ? value.indexOf(plain) : value.lastIndexOf(plain);
  if (at < 0) return value;
  return atStart ? value.slice(at + plain.length) : value.slice(0, at);
}

function parameter(analysis: Analysis, part: ParameterExpansionPart): string {
  const { parameter: name, prefix, index, operation } = part;
  const plain = !prefix && !index && /^(\w+|[@*#?$!-])$/.test(name);
  if (plain && !operation) return variable(analysis, name);
  if (!plain || operation?.type === "Slice") analysis.aborts.push(analysis.state);

  const operand = (word: Word | undefined): string => {
    if (word && HIDES_COMMAND.test(word.text)) analysis.unknown("quotes within an expansion may hide a command");
    return word ? globOf(analysis, word).replaceAll(QUOTES, "") : "";
  };
  const everyElement = index?.text === "@" || index?.text === "*";
  if (index && !everyElement) evaluateArithmetic(analysis, index.text);
  if (prefix === "!" && !everyElement) analysis.unknown("an indirect expansion evaluates a variable's value");
  const value = prefix === "#" ? NUMBER : variable(analysis, name);
  const unknown = value === NUMBER && !operation ? NUMBER : everyElement || name === "@" ? WORDS : TEXT;

  switch (operation?.type) {
    case undefined:
      return unknown;
    case "Default": {
      // The operand is expanded only on a condition.
      const before = analysis.state;
      const fallback = operand(operation.operand);
      if (operation.operator.endsWith("=")) analysis.assign(name, { text: TEXT, inherited: true });
      if (operation.operator.endsWith("?") && analysis.sawInherited && hasHole(fallback)) {
        analysis.unknown("it may print an inherited variable", "file_read");
      }
      analysis.state = analysis.join(before, analysis.state);
      if (plain && !operation.operator.endsWith("+") && value !== "" && !hasHole(value)) return value;
      return fallback.includes(WORDS) || fallback.includes(BREAK) ? WORDS : unknown;
    }
    case "Remove": {
      const pattern = operand(operation.operand);
      return plain && name !== "*" && unknown === TEXT ? trimmed(value, operation.operator, pattern) : unknown;
    }
    case "Replace":
      operand(operation.pattern);
      operand(operation.replacement);
      return unknown;
    case "CaseModification":
      operand(operation.operand);
      return unknown;
    case "Slice": {
      const range = `${operation.offset.text},${operation.length?.text ?? value.length}`;
      evaluateArithmetic(analysis, range);
      const [start = 0, length = 0] = range.split(",").map(Number);
      const known = plain && /^[a-z]/i.test(name) && /^(0|[1-9]\d*),[1-9]\d*$/.test(range) && /^[ -~]*$/.test(value);
      return known ? value.slice(start, start + length) : unknown;
    }
    default:
      if (!/@[QEULuAaKk]\}$/.test(part.text)) analysis.unknown("this form of expansion can run a command");
      return unknown;
  }
}

/** What an expansion gives, before it is split. */
function resultOf(analysis: Analysis, part: WordPart, splits = false): string {
  switch (part.type) {
    case "SimpleExpansion":
      if (part.text === "$$" && /[{(]/.test(analysis.source.text[part.end] ?? "")) analysis.unknown(MISREAD);
      return variable(analysis, part.text.slice(1));
    case "ParameterExpansion":
      return analysis.nested(() => parameter(analysis, part));
    case "ArithmeticExpansion":
      analysis.aborts.push(analysis.state);
      evaluateArithmetic(analysis, part.text.startsWith("$[") ? part.text.slice(2, -1) : part.text.slice(3, -2));
      return NUMBER;
    case "CommandExpansion":
    case "ProcessSubstitution": {
      const { script } = part;
      if (!script || part.text.startsWith("${")) analysis.unknown("a substitution cannot be read");
      const { sawInherited } = analysis;
      const output = script && analysis.subshell(() => runScript(analysis, script).output);
      analysis.sawInherited = sawInherited;
      if (part.type === "ProcessSubstitution") return "/dev/fd/63";
      const text = output ?? TEXT;
      let end = text.length;
      while (text[end - 1] === "\n") end--;
      // Unless it is split, a listing is many lines and no file's name.
      return text.includes(FILES) && !splits ? TEXT : text.slice(0, end);
    }
    default:
      return TEXT;
  }
}

function unquoted(analysis: Analysis, value: string): string {
  if (analysis.state.blind || (value.includes("\\") && /[*?[]/.test(value))) return WORDS;
  if (value.includes(FILES)) {
    const listing = analysis.files.splitListing(value, "globs");
    // Twice, since it stands for many words.
    return listing === TEXT ? WORDS : listing + BREAK + listing;
  }
  return value
    .replaceAll(TEXT, WORDS)
    .replace(/[\\{},~]/g, "\\$&")
    .replace(/[ \t\n]+/g, BREAK);
}

const literal = (text: string): string =>
  text.includes("\\\n") ? text.replace(/\\./gs, (pair) => (pair === "\\\n" ? "" : pair)) : text;

function partGlob(analysis: Analysis, part: WordPart, splits: boolean): string {
  const inner = (parts: readonly WordPart[]): string => parts.map((one) => partGlob(analysis, one, splits)).join("");
  switch (part.type) {
    case "Literal":
      return literal(part.text);
    case "SingleQuoted":
      return QUOTES + escapeGlob(part.value);
    case "AnsiCQuoted":
      // Bash cuts the text at a NUL, and what other codes give depends on the locale.
      return QUOTES + (/[^\t-~]/.test(part.value) && /\\[^nt]/.test(part.text) ? TEXT : escapeGlob(part.value));
    case "DoubleQuoted":
    case "LocaleString": {
      const text = escapeGlob(quotedText(analysis, part.parts));
      return /^"\$(@|\{@\})"$/.test(part.text) && text === "" ? WORDS : QUOTES + text.replaceAll(BREAK, BREAK + QUOTES);
    }
    case "Glob":
      return part.parts ? `[${inner(part.parts)}]` : part.text;
    case "BraceExpansion":
      return part.parts ? `{${inner(part.parts)}}` : literal(part.text);
    case "ExtendedGlob":
      analysis.unknown("an extended glob means something else while that option is off");
      inner(part.parts ?? []);
      return WORDS;
    default: {
      const value = resultOf(analysis, part, splits);
      analysis.spend(value.length);
      return splits ? unquoted(analysis, value) : QUOTES + escapeGlob(value);
    }
  }
}

function quotedText(analysis: Analysis, parts: readonly WordPart[]): string {
  let text = "";
  for (const part of parts) {
    const value = part.type === "Literal" ? part.value : resultOf(analysis, part);
    analysis.spend(value.length);
    text += value;
  }
  return text;
}

function globOf(analysis: Analysis, word: Word, splits = true): string {
  analysis.spend(word.text.length);
  return word.parts?.map((part) => partGlob(analysis, part, splits)).join("") ?? literal(word.text);
}

function withHome(analysis: Analysis, glob: string): string {
  return glob.replace(/^(\w+=)?~([^/]*)/, (whole, name = "", user: string) => {
    if (user.includes(QUOTES) || user.includes("\\")) return whole;
    return name + QUOTES + (user === "" ? escapeGlob(analysis.lookUp("HOME").text) : TEXT);
  });
}

const textOf = (glob: string): string => unescapeGlob(glob.replaceAll(QUOTES, ""));

function matchesOf(analysis: Analysis, field: string): string[] {
  const glob = field.replaceAll(QUOTES, "");
  if (!isGlob(glob)) return [unescapeGlob(glob)];
  const { folder, state, surroundings, files } = analysis;
  const known =
    glob.length <= MAX_PATH &&
    !hasHole(glob) &&
    !state.blind &&
    (glob.startsWith("/") || !hasHole(folder)) &&
    analysis.files.links.length === 0;
  const matches = known ? surroundings.glob(glob, folder, files.written) : undefined;
  if (!matches) {
    // However many match, each starts as the glob does.
    const start = /^[\w./][\w./-]*/.exec(glob)?.[0];
    return start && !glob.includes(WORDS) ? [start + TEXT, start + TEXT] : [WORDS];
  }
  analysis.spend(matches.reduce((sum, match) => sum + match.length, 0));
  return matches.length > 0 ? matches : [unescapeGlob(glob)];
}

/** The arguments that a word becomes: braces, tildes, variables, substitutions, splitting and globs. */
export function expandWord(analysis: Analysis, word: Word): string[] {
  if (/^[\w./=:@%+,^-]+$/.test(word.text)) return [word.text];
  const glob = globOf(analysis, word);
  const alternatives = expandBraces(glob, MAX_BRACE_WORDS);
  if (!alternatives) return [/^\{-?\d+\.\.-?\d+(\.\.\d+)?\}$/.test(glob) ? NUMBER : WORDS];
  // Bash expands braces first, so they can put together an expansion that the parser never saw.
  if (alternatives[0] !== glob) {
    if (/\$[,}]|\{([a-z]\.\.[A-Z]|[A-Z]\.\.[a-z])/.test(word.text))
      analysis.unknown("its braces may spell an expansion");
    if (/\$\w+[{,}]/.test(word.text)) return [WORDS];
    analysis.spend(alternatives.length * glob.length);
  }
  return alternatives
    .flatMap((alternative) => withHome(analysis, alternative).split(BREAK))
    .flatMap((field) => (field === "" ? [] : matchesOf(analysis, field)));
}

/** A word where nothing is split or globbed: a variable's value, a here-string, a side of `[[ … ]]`. */
export function expandUnsplit(analysis: Analysis, word: Word): string {
  const glob = withHome(analysis, globOf(analysis, word, false));
  return textOf(glob.replaceAll(":~", `:${TEXT}`))
    .replaceAll(BREAK, " ")
    .replaceAll(WORDS, TEXT);
}

export function expandHereDocument(analysis: Analysis, { body, delimiter, operator }: HereDoc): string {
  analysis.spend(body.text.length);
  const plain = delimiter?.quoted ? body.text : body.text.replace(/\\([$`\\])|\\\n/g, "$1");
  const text = body.parts && !delimiter?.quoted ? quotedText(analysis, body.parts) : plain;
  return (operator === "<<-" ? text.replace(/^\t+/gm, "") : text).replaceAll(BREAK, " ");
}

/** Expands text as if it stood in double quotes, which is how bash treats arithmetic. */
export function expandQuoted(analysis: Analysis, text: string): string {
  if (!/[$`]/.test(text)) return text;
  return analysis.nested(() => {
    const source = `<<${BREAK}\n${text}\n${BREAK}\n`;
    const script = parse(source);
    const command = script.commands[0]?.command;
    const document = command?.type === "Command" ? command.redirects[0] : undefined;
    if (script.errors?.length || document?.type !== "HereDoc") return TEXT;
    analysis.source = { text: source, span: analysis.span };
    analysis.node = document.body;
    return expandHereDocument(analysis, document);
  });
}
