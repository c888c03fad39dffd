import {
  type AndOr,
  type Case,
  type CompoundList,
  type If,
  type ParsedScript,
  type Pipeline,
  type PipelineNode,
  parse,
  type Statement,
  type TestExpression,
} from "unbash";
import { type Analysis, COMMAND_COST, tooDeep, UNKNOWN } from "./analysis.ts";
import { checkArithmetic, evaluateArithmetic } from "./arithmetic.ts";
import { runCommand } from "./command.ts";
import { expandUnsplit } from "./expand.ts";
import { define } from "./functions.ts";
import { hasHole, TEXT } from "./holes.ts";
import { runArithmeticFor, runFor, runWhile } from "./loops.ts";
import { applyRedirects, untouched } from "./redirects.ts";
import type { State } from "./state.ts";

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

type Node = PipelineNode | AndOr | CompoundList;

const failure = (analysis: Analysis, { failed }: Outcome): State => failed ?? analysis.state;

export function settle(analysis: Analysis, outcome: Outcome): void {
  analysis.state = analysis.join(analysis.state, failure(analysis, outcome));
}

export function runStatement(
  analysis: Analysis,
  { commands, type }: CompoundList | ParsedScript,
  index: number,
  given: Given = {},
): Outcome {
  const { command, background, pos } = commands[index] as Statement;
  const gap = type === "Script" ? analysis.source.text.slice(commands[index - 1]?.end ?? pos, pos) : "";
  if (gap.includes("\n")) {
    analysis.spend(analysis.aborts.length);
    for (const state of analysis.aborts) analysis.state = analysis.join(analysis.state, state);
    // After a backslash, the line may go on.
    if (!gap.includes("\\")) analysis.aborts = [];
  }
  if (!background) return runNode(analysis, command, given);
  analysis.subshell(() => runNode(analysis, command, given));
  return {};
}

export function runList(analysis: Analysis, list: CompoundList | ParsedScript, given: Given = {}): Outcome {
  if (list.commands.length === 1) return runStatement(analysis, list, 0, given);
  let outcome: Outcome = {};
  for (const index of list.commands.keys()) {
    settle(analysis, outcome);
    // A later command would get only what the earlier ones left of the input, so none is given it.
    outcome = runStatement(analysis, list, index, index === 0 ? { joinedBy: given.joinedBy } : {});
  }
  return { failed: outcome.failed };
}

const MAX_UNCLOSED = 256;

/** The parser reads the rest of the text again for each `$(` that is never closed, so those are counted first. */
export function parseScript(text: string): ParsedScript {
  const open: number[] = [];
  for (const [mark] of text.matchAll(/\$?\(|\)/g)) {
    if (mark === ")") open.pop();
    else open.push((open.at(-1) ?? 0) + (mark === "(" ? 0 : 1));
    if ((open.at(-1) ?? 0) > MAX_UNCLOSED) throw tooDeep();
  }
  return parse(text);
}

/** Bash joins such lines before it reads them, and the parser does not always. */
const SPLIT_TOKEN = /[^\s\\&|](\\\n)+[^\s\\]|[&|](\\\n)+[&|<>]/;

export function enterScript(analysis: Analysis, script: ParsedScript): void {
  if (script.source !== undefined) analysis.source = { text: script.source, span: analysis.span };
  analysis.node = script;
  const error = script.errors?.[0];
  if (script.errors?.some(({ message }) => message.includes("depth exceeded"))) throw tooDeep();
  if (error) analysis.unknown(`it does not parse: ${error.message.slice(0, 100)}`);
  if (SPLIT_TOKEN.test(analysis.text))
    analysis.unknown("a backslash at the end of a line splits a word or an operator");
}

export function runScript(analysis: Analysis, script: ParsedScript): Outcome {
  return analysis.nested(() => {
    enterScript(analysis, script);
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
    return runScript(analysis, parseScript(known));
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

function runCompound(analysis: Analysis, node: Exclude<Node, { type: "Command" }>, given: Given): Outcome {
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
      const { inputReaders } = analysis;
      analysis.sawInherited = false;
      const redirected = applyRedirects(analysis, node.redirects, given.input);
      if (analysis.sawInherited) analysis.unknown("it is given an inherited variable, which it may print", "file_read");
      const input = untouched(analysis, redirected.input, inputReaders);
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
      runWhile(analysis, node, given);
      break;
    case "ArithmeticFor":
      runArithmeticFor(analysis, node);
      break;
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

export function runNode(analysis: Analysis, node: Node, given: Given): Outcome {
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
