import { type Spelt, spell } from "../shell/spellings.ts";

/** One word of a rule, cut at its stars. */
export type Token = readonly string[];

/** One command of a `Bash(…)` rule. */
export interface CommandPattern {
  tokens: Token[];
  /** What may follow the tokens: nothing, more words (` *`), or also a `:suffix` on the last one (`:*`). */
  rest: "none" | "words" | "colon";
  /** Some star may run across words. One in quotes or in a variable's value stays within its word. */
  wide: boolean;
  /** How many tokens come before the first wide star. */
  reach: number;
  joinedBy: string | undefined;
  /** Where its redirects lead. */
  targets: Token[];
  spelt: Spelt;
}

const LEXEME =
  /[ \t]+|(?<joiner>&&|\|\||\|&?|;|\n|&(?!>))|(?<copy>\d*[<>]&[\d-]+)|(?<redirect>&>>?|\d*(?:>[>|]?|<+))|(?<word>(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^ \t\n|&;<>'"\\])+)/sy;
const PIECE = /\\(.)|'([^']*)'|"((?:\\.|[^"\\])*)"|([^\\'"]+)/gs;

export const isAssignment = (word: string): boolean => /^[A-Za-z_]\w*\+?=/.test(word);

function tokenOf(word: string, home: string): { token: Token; wide: boolean } {
  const parts = [""];
  let wide = false;
  for (const { 1: escaped, 2: single, 3: double, 4: bare, index } of word.matchAll(PIECE)) {
    let text = single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? bare ?? "";
    if (index === 0 && single === undefined) text = text.replace(/^(\$HOME|\$\{HOME\})(?=\/|$)/, () => home);
    if (index === 0 && bare) text = text.replace(/^~(?=\/|$)/, () => home);
    const [first, ...others] = escaped === undefined ? text.split("*") : [escaped];
    parts[parts.length - 1] += first as string;
    parts.push(...others);
    wide ||= bare !== undefined && others.length > 0;
  }
  return { token: parts, wide };
}

function patternOf(words: string[], targets: string[], joinedBy: string | undefined, home: string): CommandPattern {
  let rest: CommandPattern["rest"] = "none";
  const last = words.at(-1) ?? "";
  if (last === "*" || last === ":*") {
    rest = "words";
    words.pop();
  } else if (last.endsWith(":*")) {
    rest = "colon";
    words[words.length - 1] = last.slice(0, -2);
  }
  if (words.length === 0 && rest === "none" && targets.length === 0) throw new Error("a command is missing");
  const read = words.map((word) => tokenOf(word, home));
  const program = words.findIndex((word) => !isAssignment(word));
  const firstWide = read.findIndex(({ wide }, index) => wide && program >= 0 && index >= program);
  const tokens = read.map(({ token }) => token);
  return {
    tokens,
    rest,
    wide: firstWide >= 0,
    reach: firstWide < 0 ? tokens.length : Math.max(firstWide, program + 1),
    joinedBy,
    targets: targets.filter((target) => target !== "/dev/null").map((target) => tokenOf(target, home).token),
    spelt: spell(tokens.map((token) => token.join("*"))),
  };
}

/** The commands of a rule, which are several where it has `&&`, `|` or `;`. Throws what is wrong with it. */
export function parseCommands(text: string, home: string): CommandPattern[] {
  const patterns: CommandPattern[] = [];
  let words: string[] = [];
  let targets: string[] = [];
  let joinedBy: string | undefined;
  let redirected = false;
  for (let at = 0; at < text.length; at = LEXEME.lastIndex) {
    LEXEME.lastIndex = at;
    const found = LEXEME.exec(text)?.groups;
    if (!found) throw new Error("a quote is not closed, or a backslash ends it");
    if (found.joiner) {
      if (found.joiner === "\n" && words.length === 0) continue;
      patterns.push(patternOf(words, targets, joinedBy, home));
      [words, targets, joinedBy] = [[], [], /^(&&|\|)/.test(found.joiner) ? found.joiner : undefined];
    } else if (found.redirect) {
      redirected = true;
    } else if (found.word) {
      (redirected ? targets : words).push(found.word);
      redirected = false;
    }
  }
  if (words.length + targets.length > 0 || joinedBy || patterns.length === 0) {
    patterns.push(patternOf(words, targets, joinedBy, home));
  }
  return patterns;
}
