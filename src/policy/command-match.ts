import type { CommandAccess } from "../core/access.ts";
import { matchesParts } from "../shell/glob.ts";
import { hasHole, knownParts, mayBeAnyFlag, WORDS } from "../shell/holes.ts";
import { programName, type Spelt, spell } from "../shell/spellings.ts";
import { type CommandPattern, isAssignment, type Token } from "./command-pattern.ts";

export const NO = 0;
export const MAYBE = 1;
export const SURELY = 2;
export type Certainty = number;

/** A command as seen from one of its wrappers, or from its program. */
export class Layer {
  readonly start: number;
  readonly words: readonly string[];
  #spelt: Spelt | undefined;
  #lines: string[] | undefined;

  constructor(words: readonly string[], start: number) {
    this.start = start;
    this.words = start === 0 ? words : words.slice(start);
  }

  get program(): string {
    const name = programName(this.words[0] ?? "");
    return name.includes("-") ? this.spelt.program : name;
  }

  get spelt(): Spelt {
    this.#spelt ??= spell(this.words);
    return this.#spelt;
  }

  /** As written, and with the program's bare name. */
  get lines(): string[] {
    this.#lines ??= [this.words.join(" "), [this.spelt.program, ...this.words.slice(1)].join(" ")];
    return this.#lines;
  }
}

/** Outermost first; the last is the program itself. */
export function layersOf({ words, wrappers = [] }: CommandAccess): Layer[] {
  const layers = [new Layer(words, 0)];
  for (const { length } of wrappers) layers.push(new Layer(words, (layers.at(-1) as Layer).start + length));
  return layers;
}

/** For a deny, also each wrapper with the program right behind it: `sudo -u me nice /bin/rm` is `sudo rm`. */
export function readingsOf(access: CommandAccess): Layer[] {
  const layers = layersOf(access);
  const [program = "", ...rest] = (layers.at(-1) as Layer).words;
  const shortened = layers
    .slice(0, -1)
    .map(({ words }) => new Layer([words[0] as string, programName(program), ...rest], 0));
  return [...layers, ...shortened];
}

/** The tokens as one glob over words joined by `separator`. */
function joined(tokens: readonly Token[], separator: string): string[] {
  const parts = [""];
  for (const [index, [first, ...others]] of tokens.entries()) {
    parts[parts.length - 1] += (index > 0 ? separator : "") + first;
    parts.push(...others);
  }
  return parts;
}

function matchesLine({ tokens, rest }: CommandPattern, line: string, separator: string): boolean {
  const parts = joined(tokens, separator);
  const followedBy = (text: string): boolean => matchesParts([...parts.slice(0, -1), parts.at(-1) + text, ""], line);
  return (
    matchesParts(parts, line) || (rest !== "none" && followedBy(separator)) || (rest === "colon" && followedBy(":"))
  );
}

/** For an allow: whether these words surely are what the pattern says. */
export function covers(pattern: CommandPattern, words: readonly string[]): boolean {
  const { tokens, rest, wide } = pattern;
  if (!wide && (rest === "none" ? words.length !== tokens.length : words.length < tokens.length)) return false;
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    const word = words[index] ?? "";
    if (wide && !isAssignment(token[0] as string)) {
      // No star stands for a variable, for a program that is unknown, or for a way out of the folder that it names.
      const namesFolder = tokens.some((parts) => parts.length > 1 && parts[0]?.includes("/"));
      if (isAssignment(word) || hasHole(word)) return false;
      if (namesFolder && words.some((one, at) => /(^|\/)\.\.(\/|$)/.test(one) && !tokens[at]?.[0]?.includes("..")))
        return false;
      return matchesLine(pattern, words.join("\0"), "\0");
    }
    if (matchesParts(token, word) && !word.includes(WORDS)) continue;
    const suffixed = rest === "colon" && index > 0 && index === tokens.length - 1 && word.startsWith(`${token[0]}:`);
    // In a URL, what follows a colon could turn the host into a user's name.
    if (!suffixed || token.length > 1 || word.includes("://")) return false;
  }
  return true;
}

/** How surely a word, perhaps with holes, is what these parts describe. */
function compare(parts: Token, word: string): Certainty {
  if (matchesParts(parts, word)) return SURELY;
  if (!hasHole(word)) return NO;
  const known = knownParts(word);
  if (parts.length === 1) return matchesParts(known, parts[0] as string) ? MAYBE : NO;
  const [start = "", end = "", knownStart = "", knownEnd = ""] = [parts[0], parts.at(-1), known[0], known.at(-1)];
  const starts = start.startsWith(knownStart) || knownStart.startsWith(start);
  return starts && (end.endsWith(knownEnd) || knownEnd.endsWith(end)) ? MAYBE : NO;
}

function compareWord(wanted: string, word: string, suffixed: boolean): Certainty {
  if (wanted === word) return SURELY;
  if (word.includes(WORDS)) return MAYBE;
  if (suffixed && word.startsWith(wanted) && (word[wanted.length] === ":" || wanted.endsWith("="))) return SURELY;
  return wanted.includes("*") || hasHole(word) ? compare(wanted.split("*"), word) : NO;
}

function hasFlag(wanted: string, given: Spelt): Certainty {
  if (given.flags.has(wanted)) return SURELY;
  let certainty = given.anyFlag ? MAYBE : NO;
  for (const flag of given.flags) {
    if (wanted.includes("*") && matchesParts(wanted.split("*"), flag)) return SURELY;
    // Many programs take any unambiguous start of a long flag.
    if (flag.startsWith("--") && wanted.startsWith(flag)) certainty = MAYBE;
  }
  return certainty;
}

/** Whether the rule's operands lead the command's, given that an operand after a flag may be that flag's value. */
function hasOperands(pattern: CommandPattern, given: Spelt): Certainty {
  const wanted = pattern.spelt.operands;
  let certainty = SURELY;
  let anywhere = false;
  let at = 0;
  for (let index = 0; index < wanted.length && certainty > NO; index++) {
    const { word, afterFlag } = wanted[index] as Spelt["operands"][number];
    const suffixed = pattern.rest === "colon" && index === wanted.length - 1;
    if (word === "*") {
      anywhere = true;
    } else if (anywhere || afterFlag || index >= given.unorderedFrom) {
      const candidates = [...given.operands.map((operand) => operand.word), ...given.values];
      const best = candidates.reduce((most, other) => Math.max(most, compareWord(word, other, suffixed)), NO);
      certainty = Math.min(certainty, best);
      if (given.operands[at]?.word === word) at++;
    } else {
      for (let found = NO; found === NO;) {
        const operand = given.operands[at++];
        if (!operand) return NO;
        if (operand.word.includes(WORDS)) return MAYBE;
        found = compareWord(word, operand.word, suffixed);
        if (found === MAYBE) return MAYBE;
        if (found === NO && !operand.afterFlag) return NO;
        // Passing over a word is a guess only where the subcommand is still to come.
        if (found === NO && index === 0) certainty = MAYBE;
      }
    }
  }
  return certainty;
}

function sameMeaning(pattern: CommandPattern, given: Spelt): Certainty {
  const wanted = pattern.spelt;
  let certainty = compareWord(wanted.program, given.program, false);
  if (certainty > NO) certainty = Math.min(certainty, hasOperands(pattern, given));
  if (certainty === NO) return NO;
  for (const flag of wanted.flags) certainty = Math.min(certainty, hasFlag(flag, given));
  // In `git checkout --`, the dashes are what the rule is about.
  if (wanted.dashes && !given.dashes && pattern.tokens.at(-1)?.[0] === "--")
    certainty = Math.min(certainty, given.anyFlag ? MAYBE : NO);
  for (const value of wanted.values) {
    const best = given.values.reduce((most, other) => Math.max(most, compareWord(value, other, false)), NO);
    certainty = Math.min(certainty, Math.max(best, given.anyFlag ? MAYBE : NO));
  }
  if (pattern.rest !== "none" || pattern.wide) return certainty;

  if (wanted.operands.length > given.unorderedFrom) return certainty;
  const further = given.operands.filter(({ word }) => !mayBeAnyFlag(word)).length > wanted.operands.length;
  if (further) return NO;
  return given.ownFlags && wanted.flags.size === 0 ? Math.min(certainty, MAYBE) : certainty;
}

/** For a deny or an ask: how surely this layer does what the pattern says, however it is spelt. */
export function reaches(pattern: CommandPattern, layer: Layer): Certainty {
  const first = pattern.tokens[0];
  if (!first) return SURELY;
  if (isAssignment(first[0] as string) || isAssignment(layer.words[0] ?? "")) {
    return matchesLine(pattern, layer.lines[0] as string, " ") ? SURELY : NO;
  }
  if (!pattern.wide) return sameMeaning(pattern, layer.spelt);
  if (layer.lines.some((line) => matchesLine(pattern, line, " "))) return SURELY;
  const parts = joined(pattern.tokens, " ");
  const asLine = compare(pattern.rest === "none" ? parts : [...parts, ""], layer.lines[1] as string);
  // Without its folder, `./scripts/*` would name every program.
  const named = first.length === 1 || !programName(first.join("*")).startsWith("*") || first.join("") === "";
  return named ? Math.max(asLine, sameMeaning(pattern, layer.spelt)) : asLine;
}
