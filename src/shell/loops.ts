import type { ArithmeticFor, For, Select, While } from "unbash";
import type { Analysis } from "./analysis.ts";
import { evaluateArithmetic } from "./arithmetic.ts";
import { expandWord } from "./expand.ts";
import { FILES, hasHole, NAME, TEXT, WORDS } from "./holes.ts";
import { joinTexts, type State, sameState } from "./state.ts";
import { type Given, type Outcome, runList, settle } from "./statements.ts";

/** A loop is followed value by value up to this many rounds, those of enclosing loops included. */
const MAX_ROUNDS = 256;
const MAX_UNROLLED_TEXT = 100_000;

/** Runs a loop's or a function's body, and takes in the states in which it may have been left early. */
export function leavable(analysis: Analysis, body: () => Outcome): State[] {
  const exits: State[] = [];
  analysis.exits.push(exits);
  settle(analysis, body());
  analysis.exits.pop();
  for (const state of exits) analysis.state = analysis.join(analysis.state, state);
  return exits;
}

/** Goes round until another round could add nothing to what is known. */
function repeat(analysis: Analysis, round: () => Outcome): void {
  for (let stable = false; !stable;) {
    const before = analysis.state;
    leavable(analysis, round);
    analysis.state = analysis.join(before, analysis.state);
    stable = before.dead || sameState(before, analysis.state);
  }
}

export function runFor(analysis: Analysis, node: For | Select): void {
  analysis.sawInherited = false;
  const values = node.wordlist?.flatMap((word) => expandWord(analysis, word)) ?? [WORDS];
  const inherited = analysis.sawInherited || !node.wordlist;
  const round = (text: string): Outcome => {
    analysis.assign(node.name.text, { text: text.includes(WORDS) ? TEXT : text, inherited });
    return runList(analysis, node.body);
  };
  const rounds = analysis.rounds * values.length;
  const small = rounds <= MAX_ROUNDS && rounds * (node.end - node.pos) <= MAX_UNROLLED_TEXT;
  if (node.type === "Select" || values.length === 0 || !small || values.some(hasHole)) {
    repeat(analysis, () => round(node.type === "For" ? values.reduce(joinTexts, values[0] ?? TEXT) : TEXT));
    return;
  }
  const outer = analysis.rounds;
  analysis.rounds = rounds;
  const exits = values.flatMap((value) => leavable(analysis, () => round(value)));
  for (const state of exits) analysis.state = analysis.join(analysis.state, state);
  analysis.rounds = outer;
}

export function runWhile(analysis: Analysis, { clause, body }: While, { input }: Given): void {
  // Lines of names stay lines of names, however many whole ones have been read.
  const isListing = input?.startsWith(FILES) === true;
  const { inputReaders } = analysis;
  repeat(analysis, () => {
    settle(analysis, runList(analysis, clause, isListing || input === NAME ? { input } : {}));
    analysis.exits.at(-1)?.push(analysis.state);
    return runList(analysis, body);
  });
  if (isListing && analysis.inputReaders > inputReaders) analysis.unknown("its body could read part of a file's name");
}

export function runArithmeticFor(analysis: Analysis, { pos, body }: ArithmeticFor): void {
  const header = analysis.source.text.slice(pos, body.pos);
  const [first = "", ...others] = header.slice(header.indexOf("((") + 2, header.lastIndexOf("))")).split(";");
  evaluateArithmetic(analysis, first);
  repeat(analysis, () => {
    evaluateArithmetic(analysis, others.join(","));
    return runList(analysis, body);
  });
}
