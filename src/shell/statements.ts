import {
  type AndOr,
  type Case,
  type CompoundList,
  type For,
  type Function as FunctionNode,
  type If,
  type ParsedScript,
  type Pipeline,
  type PipelineNode,
  parse,
  type Select,
  type TestExpression,
} from "unbash";
import { type Analysis, COMMAND_COST, MAX_TRACKED, UNKNOWN } from "./analysis.ts";
import { checkArithmetic, evaluateArithmetic } from "./arithmetic.ts";
import { runCommand } from "./command.ts";
import { BREAK, expandUnsplit, expandWord } from "./expand.ts";
import { hasHole, NAME, TEXT, WORDS } from "./holes.ts";
import { applyRedirects } from "./redirects.ts";
import { joinTexts, type State, sameState } from "./state.ts";

/** What a command is given by what stands before it. */
export interface Given {
  /** The text piped into it. Undefined where its input is no pipe of this line. */
  input?: string | undefined;
  joinedBy?: string | undefined;
}

/** `analysis.state` is left as after a success. */
export interface Outcome {
  /** The state after a failure, where that differs. */
  failed?: State | undefined;
  /** What it prints, where that is known. */
  output?: string | undefined;
}

/** A loop is followed value by value up to this many rounds, those of enclosing loops included. */
const MAX_ROUNDS = 256;
const MAX_UNROLLED_TEXT = 100_000;

const failure = (analysis: Analysis, { failed }: Outcome): State => failed ?? analysis.state;

function settle(analysis: Analysis, outcome: Outcome): void {
  analysis.state = analysis.join(analysis.state, failure(analysis, outcome));
}

function runList(analysis: Analysis, list: CompoundList | ParsedScript, given: Given = {}): Outcome {
  const { commands } = list;
  // A later command would get only what the earlier ones left of the input.
  const own = commands.length === 1 ? given : { joinedBy: given.joinedBy };
  let outcome: Outcome = {};
  for (const [index, { command, background, pos }] of commands.entries()) {
    settle(analysis, outcome);
    if (list.type === "Script" && analysis.source.text.slice(commands[index - 1]?.end ?? pos, pos).includes("\n")) {
      for (const state of analysis.aborts.splice(0)) analysis.state = analysis.join(analysis.state, state);
    }
    const run = (): Outcome => runNode(analysis, command, index === 0 ? own : {});
    if (background) analysis.subshell(run);
    outcome = background ? {} : run();
  }
  return commands.length === 1 ? outcome : { failed: outcome.failed };
}

export function runScript(analysis: Analysis, script: ParsedScript): Outcome {
  return analysis.nested(() => {
    if (script.source !== undefined) analysis.source = { text: script.source, span: analysis.span };
    analysis.node = script;
    const error = script.errors?.[0];
    if (error) analysis.unknown(`it does not parse: ${error.message.slice(0, 100)}`);
    return runList(analysis, script);
  });
}

/** Runs text that a command hands to a shell. What is known of a text with holes can still match a deny. */
export function runText(analysis: Analysis, text: string): Outcome {
  analysis.spend(text.length);
  if (hasHole(text)) analysis.unknown("it runs a script that is known only when it runs");
  const known = text.replace(/[\uFDD0-\uFDEF]/g, () => `$\{_}`);
  if (hasHole(text) && text.length === 1) return {};
  return analysis.nested(() => {
    analysis.source = { text: known, span: analysis.span };
    return runScript(analysis, parse(known));
  });
}

function runAndOr(analysis: Analysis, { commands, operators }: AndOr, given: Given): Outcome {
  let failed = failure(analysis, runNode(analysis, commands[0] as PipelineNode, { joinedBy: given.joinedBy }));
  for (const [index, joinedBy] of operators.entries()) {
    const next = commands[index + 1];
    const succeeded = analysis.state;
    if (joinedBy === "||") analysis.state = failed;
    const nowFailed = failure(analysis, next ? runNode(analysis, next, { joinedBy }) : {});
    failed = joinedBy === "&&" ? analysis.join(failed, nowFailed) : nowFailed;
    if (joinedBy === "||") analysis.state = analysis.join(succeeded, analysis.state);
  }
  return { failed };
}

function runPipeline(analysis: Analysis, { commands, operators, prefixes }: Pipeline, given: Given): Outcome {
  const [only] = commands;
  if (only && commands.length === 1) {
    const outcome = runNode(analysis, only, given);
    if (!prefixes.some(({ type }) => type === "Negation")) return outcome;
    // Either way round, since negations may be stacked. A failure that cannot happen is a success that cannot.
    settle(analysis, outcome);
    return {};
  }
  let output = given.input;
  for (const [index, command] of commands.entries()) {
    const joinedBy = index === 0 ? given.joinedBy : operators[index - 1];
    const input = index === 0 ? output : joinedBy === "|" ? (output ?? TEXT) : TEXT;
    output = analysis.subshell(() => runNode(analysis, command, { input, joinedBy })).output;
  }
  return { output };
}

function runIf(analysis: Analysis, node: If): void {
  const ends: State[] = [];
  for (const branch of [node, ...node.elif]) {
    const failed = failure(analysis, runList(analysis, branch.clause));
    settle(analysis, runList(analysis, branch.then));
    ends.push(analysis.state);
    analysis.state = failed;
  }
  if (node.else) settle(analysis, runList(analysis, node.else));
  for (const end of ends) analysis.state = analysis.join(analysis.state, end);
}

function runCase(analysis: Analysis, { word, items }: Case): void {
  expandUnsplit(analysis, word);
  // Each item starts from what any earlier one may have left, since items can fall through.
  for (const { pattern, body } of items) {
    const before = analysis.state;
    for (const choice of pattern) expandUnsplit(analysis, choice);
    analysis.state = analysis.join(before, analysis.state);
    settle(analysis, runList(analysis, body));
    analysis.state = analysis.join(before, analysis.state);
  }
}

/** Runs a loop's or a function's body, and takes in the states in which it may have been left early. */
function leavable(analysis: Analysis, body: () => Outcome): State[] {
  const exits: State[] = [];
  analysis.exits.push(exits);
  settle(analysis, body());
  analysis.exits.pop();
  for (const state of exits) analysis.state = analysis.join(analysis.state, state);
  return exits;
}

/** Goes round until another round could add nothing to what is known. */
function repeat(analysis: Analysis, round: () => Outcome): void {
  for (let stable = false; !stable; ) {
    const before = analysis.state;
    leavable(analysis, round);
    analysis.state = analysis.join(before, analysis.state);
    stable = before.dead || sameState(before, analysis.state);
  }
}

function runFor(analysis: Analysis, node: For | Select): void {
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

function runTest(analysis: Analysis, test: TestExpression): void {
  if (test.type === "TestUnary") {
    const operand = expandUnsplit(analysis, test.operand);
    if (/^-[vR]$/.test(test.operator) && !/^\w+$/.test(operand)) analysis.unknown("-v evaluates a subscript");
  } else if (test.type === "TestBinary") {
    const sides = [expandUnsplit(analysis, test.left), expandUnsplit(analysis, test.right)];
    if (/^-(eq|ne|[lg][te])$/.test(test.operator)) checkArithmetic(analysis, sides.join(","));
  } else {
    const inner =
      test.type === "TestLogical" ? test.operands : [test.type === "TestNot" ? test.operand : test.expression];
    const before = analysis.state;
    for (const one of inner) {
      analysis.nested(() => runTest(analysis, one));
      analysis.state = analysis.join(before, analysis.state);
    }
  }
}

function define(analysis: Analysis, node: FunctionNode): void {
  const name = node.name.value;
  analysis.functions.set(name, (analysis.functions.get(name) ?? new Map()).set(node, analysis.source));
  // The shell calls this one by itself, and a name that is not plain may be refused.
  if (name === "command_not_found_handle" || !/^[\w-]+$/.test(node.name.text)) {
    analysis.unknown(`a function named ${name.slice(0, 40)} can stand in for programs`);
  }
  const { state } = analysis;
  if (state.functions.size < MAX_TRACKED) analysis.state = { ...state, functions: new Set(state.functions).add(name) };
  if (analysis.exits.length > 0) analysis.unknown("it defines a function within a loop or another function");
}

/** Sets `$1`, `$2` and `$@` for a function or a script. Without `words` they are unknown. */
export function setArguments(analysis: Analysis, words?: readonly string[], inherited = false): void {
  const variables = new Map([...analysis.state.variables].filter(([name]) => !/^[\d@*]/.test(name)));
  const known = words && words.length <= 9 && !words.some((word) => word.includes(WORDS) || word.includes(NAME));
  const all = { text: known ? words.join(BREAK) : TEXT, inherited };
  if (known || inherited) {
    for (let at = 0; at < 9; at++) variables.set(`${at + 1}`, { text: known ? (words[at] ?? "") : TEXT, inherited });
    variables.set("@", all).set("*", all);
  }
  analysis.state = { ...analysis.state, variables };
}

/** Runs every body that the name may have. Whether its variables were local is not followed, so both are kept. */
export function callFunction(analysis: Analysis, name: string, words?: readonly string[]): void {
  if (analysis.calling.has(name)) {
    analysis.unknown("a function calls itself");
    return;
  }
  const before = analysis.state;
  const inherited = analysis.sawInherited;
  let after = before;
  analysis.calling.add(name);
  for (const [node, source] of analysis.functions.get(name) ?? []) {
    analysis.called.add(node);
    analysis.state = before;
    setArguments(analysis, words, inherited);
    analysis.nested(() => {
      analysis.source = source;
      leavable(analysis, () => runNode(analysis, node.body, {}));
    });
    after = analysis.join(after, analysis.state);
  }
  analysis.calling.delete(name);
  analysis.state = after;
}

function runCompound(
  analysis: Analysis,
  node: Exclude<Parameters<typeof runNode>[1], { type: "Command" }>,
  given: Given,
): Outcome {
  switch (node.type) {
    case "AndOr":
      return runAndOr(analysis, node, given);
    case "Pipeline":
      return runPipeline(analysis, node, given);
    case "CompoundList":
      return runList(analysis, node, given);
    case "BraceGroup":
      return runList(analysis, node.body, given);
    case "Subshell":
      return { output: analysis.subshell(() => runList(analysis, node.body, given)).output };
    case "Redirected": {
      const before = analysis.state;
      const { input } = applyRedirects(analysis, node.redirects, given.input);
      const outcome = runNode(analysis, node.command, { ...given, input });
      return { failed: analysis.join(before, failure(analysis, outcome)) };
    }
    case "If":
      runIf(analysis, node);
      break;
    case "Case":
      runCase(analysis, node);
      break;
    case "For":
    case "Select":
      runFor(analysis, node);
      break;
    case "While":
      repeat(analysis, () => {
        // Lines of names stay lines of names, however many have been read.
        settle(analysis, runList(analysis, node.clause, given.input === NAME ? { input: NAME } : {}));
        analysis.exits.at(-1)?.push(analysis.state);
        return runList(analysis, node.body);
      });
      break;
    case "ArithmeticFor": {
      const header = analysis.source.text.slice(node.pos, node.body.pos);
      const [first = "", ...others] = header.slice(header.indexOf("((") + 2, header.lastIndexOf("))")).split(";");
      evaluateArithmetic(analysis, first);
      repeat(analysis, () => {
        evaluateArithmetic(analysis, others.join(","));
        return runList(analysis, node.body);
      });
      break;
    }
    case "ArithmeticCommand":
      evaluateArithmetic(analysis, node.body);
      analysis.command({ words: ["((", "))"], kind: "inert" });
      break;
    case "TestCommand":
      runTest(analysis, node.expression);
      analysis.command({ words: ["[[", "]]"], kind: "inert" });
      break;
    case "Function":
      define(analysis, node);
      break;
    case "Coproc":
      analysis.assign(node.name?.text ?? "COPROC", UNKNOWN);
      analysis.subshell(() => runNode(analysis, node.body, {}));
      break;
  }
  return {};
}

function runNode(analysis: Analysis, node: PipelineNode | AndOr | CompoundList, given: Given): Outcome {
  analysis.spend(COMMAND_COST);
  const outer = analysis.node;
  analysis.node = node;
  const run = (): Outcome =>
    node.type === "Command" ? runCommand(analysis, node, given) : runCompound(analysis, node, given);
  const outcome =
    node.type === "Command" || node.type === "AndOr" || node.type === "Pipeline" ? run() : analysis.nested(run);
  analysis.node = outer;
  return outcome;
}
