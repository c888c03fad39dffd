import { resolve } from "node:path";
import type { Assignment, Command } from "unbash";
import { type Analysis, COMMAND_COST } from "./analysis.ts";
import { evaluateArithmetic } from "./arithmetic.ts";
import { ALSO_PROGRAMS, BUILTINS, type BuiltinUse } from "./builtins.ts";
import { expandUnsplit, expandWord, MISREAD } from "./expand.ts";
import { pathFrom } from "./files.ts";
import { findUse } from "./find.ts";
import { callFunction } from "./functions.ts";
import { gitUse } from "./git.ts";
import { hasHole, mayBeAnyFlag, NAME, TEXT } from "./holes.ts";
import { noteMentions } from "./mentions.ts";
import { PROGRAMS } from "./programs.ts";
import { applyRedirects, untouched } from "./redirects.ts";
import { runInNewShell, SHELLS, shellUse } from "./shells.ts";
import { programName } from "./spellings.ts";
import type { State } from "./state.ts";
import type { Given, Outcome } from "./statements.ts";
import { emptyUse, guessFiles, type Invocation, useOf } from "./use.ts";
import { runsAsCommand } from "./variables.ts";
import { isTrusted, type Unwrapped, unwrap } from "./wrappers.ts";

const ASSENT = /^(assent|assent[-_]sdk(\.\w+)?|cortex[-_]code[-_]agent[-_]sdk)$/;
const ANSWERS = /^(approvals|inbox|grants|resume|trust|start|serve)$/;

/** Whether these words may start our own command in a way that answers requests or widens rules. */
function controlsAssent(words: readonly string[]): boolean {
  return words.some((word, at) => {
    const name = programName(word);
    const ours = ASSENT.test(name);
    if (!ours && !/^cli\.[mc]?[jt]s$/.test(name)) return false;
    const rest = words.slice(at + 1, at + 65);
    if (ours && at === 0) return !/^(check|lint|doctor|help|--help|-h|--version)$/.test(rest[0] ?? "");
    return rest.some(
      (later) => ANSWERS.test(later) || mayBeAnyFlag(later) || /bypass|dangerously|^--allow/i.test(later),
    );
  });
}

function describe(found: Unwrapped, invocation: Invocation): BuiltinUse {
  const { analysis, words } = invocation;
  const first = found.words[found.start] ?? "";
  const name = programName(first);
  const builtin = BUILTINS.get(name);
  if (builtin && found.inShell && first === name) return builtin(invocation, name);
  const program = PROGRAMS.get(name);
  let use: BuiltinUse;
  if (builtin && ALSO_PROGRAMS.test(name)) use = { ...builtin(invocation, name), change: undefined, output: undefined };
  else if (program) use = useOf(program, invocation);
  else if (name === "git") use = gitUse(invocation);
  else if (name === "find") use = findUse(invocation);
  else if (SHELLS.test(name)) use = shellUse(invocation, name);
  else {
    use = emptyUse();
    use.files = guessFiles(words);
    noteMentions(name, invocation);
    if (hasHole(first)) analysis.unknown("the program's name is known only when it runs");
    else if (name === "parallel") analysis.unknown("parallel builds its commands as it runs");
  }
  // A message about a bad word would print it.
  if (!isTrusted(first) || (analysis.sawInherited && [...words, invocation.input ?? ""].some(hasHole) && !builtin)) {
    return { ...use, kind: undefined, output: undefined };
  }
  return use;
}

/** Notes the access of one started command, and all that its words make it do. */
function start(analysis: Analysis, found: Unwrapped, joinedBy: string | undefined): Outcome {
  analysis.spend(COMMAND_COST);
  const { words, wrappers, input } = found;
  const inherited = analysis.sawInherited;
  const invocation = { analysis, words: words.slice(found.start + 1), folder: found.folder, input };
  const before = analysis.state;
  for (const [name, text] of found.variables) analysis.exportVariable(name, { text, inherited });
  const use = describe(found, invocation);
  const { kind, globalOptions, folder = found.folder } = use;
  const own = words.slice(found.start);
  const known = PROGRAMS.has(own[0] ?? "") || own[0] === "git";
  const access = analysis.command({
    words,
    ...(wrappers.length > 0 && { wrappers }),
    ...(globalOptions && { globalOptions }),
    ...(kind && { kind }),
    ...(joinedBy && { joinedBy }),
    ...(!kind && !known && controlsAssent(own) && { controlsAssent: true }),
  });

  // A rule does not travel out of the workspace: there, a command counts as changing the folder that it runs in.
  if (!kind && hasHole(folder)) analysis.unknown("the folder that it runs in is not known", "file_write");
  else if (!kind && !analysis.surroundings.inWorkspace(folder)) {
    analysis.files.use({ path: folder, role: "write", folder: true, only: "existing" }, folder, access);
  }
  for (const file of [...found.use.files, ...use.files]) analysis.files.use(file, folder, access);
  for (const link of use.links ?? []) analysis.files.links.push(resolve(pathFrom(folder, link)));

  const named = found.variables.filter(([name, value]) => runsAsCommand(name, value));
  for (const script of [...named.map(([, value]) => value), ...found.use.scripts, ...use.scripts]) {
    runInNewShell({ ...invocation, folder }, script);
  }
  for (const command of use.commands) {
    const inner = { ...command, input: undefined, inShell: false };
    analysis.nested(() => start(analysis, unwrap(analysis, inner, 0), undefined));
  }
  const failed = use.change?.();
  // Variables in front of a command may or may not outlast it.
  if (found.variables.length > 0) analysis.state = analysis.join(analysis.state, before);
  const wrapped =
    wrappers.some((wrapper) => wrapper.kind !== "harmless") || words.slice(0, found.start).includes("xargs");
  return { failed, output: wrapped && use.output !== NAME ? undefined : use.output };
}

/** The value that an assignment gives. An array's is unknown. */
function assignedText(analysis: Analysis, { name, value, index, append }: Assignment): string {
  if (index) {
    analysis.aborts.push(analysis.state);
    evaluateArithmetic(analysis, index.text);
  }
  if (index || value.type === "ArrayValue") analysis.arrays.add(name);
  if (value.type === "Word") {
    if (value.text.startsWith("(")) analysis.unknown(MISREAD);
    const text = expandUnsplit(analysis, value);
    return append || index ? TEXT : text;
  }
  for (const element of value.elements) {
    if (element.text.startsWith("[")) analysis.unknown("the shell evaluates an array's subscripts");
    expandWord(analysis, element);
  }
  // Its elements have been looked at, so `declare` has nothing left to evaluate.
  return `${NAME}${TEXT}`;
}

function runHere(analysis: Analysis, node: Command, given: Given): Outcome {
  analysis.sawInherited = false;
  const { inputReaders } = analysis;
  // Bash reads on to the closing bracket, in case it is an assignment.
  if (/^\w+(\[|\+?=)/.test(node.name?.text ?? "")) analysis.unknown(MISREAD);
  const words = node.name ? expandWord(analysis, node.name) : [];
  for (const argument of node.args) {
    if (argument.type === "Assignment") words.push(`${argument.name}=${assignedText(analysis, argument)}`);
    else for (const word of expandWord(analysis, argument)) words.push(word);
  }
  const before = analysis.state;
  const assignments: string[] = [];
  for (const item of node.prefix) {
    if (item.type !== "Assignment") continue;
    const text = assignedText(analysis, item);
    const value = {
      text: analysis.arrays.has(item.name) ? TEXT : text,
      inherited: analysis.sawInherited || item.append === true,
    };
    // Each is expanded with the earlier ones set.
    if (words.length > 0) analysis.exportVariable(item.name, value);
    else analysis.assign(item.name, value);
    assignments.push(`${item.name}=${text}`);
  }
  const assigned = analysis.state;
  if (words.length > 0) analysis.state = before;
  // Whether redirects see the assignments depends on the command, so they are given both.
  if (node.redirects.length > 0 && words.length === 0) analysis.state = analysis.join(before, assigned);
  const { input: redirectedInput, keepsOutput, mayFail } = applyRedirects(analysis, node.redirects, given.input);
  const input = untouched(analysis, redirectedInput, inputReaders);
  if (words.length === 0) {
    analysis.command({ words: assignments, kind: "inert" });
    return {};
  }

  const redirected = analysis.state;
  const [name = ""] = words;
  let outcome: Outcome = {};
  const defined = analysis.functions.has(name);
  if (!defined || !redirected.functions.has(name) || assignments.length > 0) {
    const command = { words: [...assignments, ...words], folder: analysis.folder, input, inShell: true };
    outcome = start(analysis, unwrap(analysis, command, assignments.length), given.joinedBy);
  }
  if (defined) {
    const asProgram = analysis.join(analysis.state, outcome.failed ?? analysis.state);
    analysis.state = analysis.join(redirected, assigned);
    callFunction(analysis, name, words.slice(1));
    analysis.state = analysis.join(analysis.state, asProgram);
    return {};
  }
  const failed = mayFail ? analysis.join(before, outcome.failed ?? analysis.state) : outcome.failed;
  return { failed, output: keepsOutput ? outcome.output : undefined };
}

/** A simple command, in each folder that the shell may be in. */
export function runCommand(analysis: Analysis, node: Command, given: Given): Outcome {
  const before = analysis.state;
  if (before.folders.length === 1) return runHere(analysis, node, given);
  let succeeded: State = { ...before, dead: true };
  let failed = succeeded;
  for (const folder of before.folders) {
    analysis.state = { ...before, folders: [folder] };
    const outcome = runHere(analysis, node, given);
    succeeded = analysis.join(analysis.state, succeeded);
    failed = analysis.join(outcome.failed ?? analysis.state, failed);
  }
  analysis.state = succeeded;
  return { failed };
}
