import type { BuiltinUse } from "./builtins.ts";
import { setArguments } from "./functions.ts";
import { hasHole, mayBeAnyFlag, TEXT } from "./holes.ts";
import { noteScript } from "./mentions.ts";
import { runText } from "./statements.ts";
import { emptyUse, guessFiles, type Invocation } from "./use.ts";

export const SHELLS = /^(bash|sh|dash|ash|zsh|ksh|mksh|fish|t?csh)$/;

/** A plain `sh` may read these otherwise than bash does. */
const BASH_ONLY =
  /\$['"[]|&>|\|&|\[\[|\(\(|[<>]\(|<<<|\+=|=\(|\{[^\s{}]*(,|\.\.)|\[\^|\d\d[<>]|\}[<>]|\b(function|select|coproc|time|source|builtin|declare|typeset|let|pushd)\b/;

/** Runs text in a new shell, which has this one's exported variables and none of its others. */
export function runInNewShell({ analysis, folder }: Invocation, script: string, words?: readonly string[]): void {
  const { sawInherited: inherited, state } = analysis;
  analysis.subshell(() => {
    const variables = new Map([...state.variables].map(([name, value]) => [name, { ...value, text: TEXT }]));
    analysis.state = { ...state, folders: [folder], variables, functions: new Set() };
    setArguments(analysis, words, inherited);
    runText(analysis, script);
  });
}

/** A shell that is given its script as text, or on its input, is seen through. A script in a file is not. */
export function shellUse(invocation: Invocation, name: string): BuiltinUse {
  const { analysis, words, input } = invocation;
  let letters = "";
  let harmless = name === "bash" || name === "sh" || name === "dash";
  let at = 0;
  for (; /^(-.|\+)/.test(words[at] ?? "") && words[at - 1] !== "--"; at++) {
    const word = words[at] as string;
    if (!word.startsWith("--")) letters += word;
    const takesValue = /^[-+]\w*[oO]|^--(rcfile|init-file)$/.test(word);
    const value = takesValue ? words[++at] : undefined;
    harmless &&=
      /^(-[ceuxlso]+|--(norc|noprofile|login)?)$/.test(word) && /^(pipefail|errexit|nounset)$/.test(value ?? "errexit");
  }
  const operands = words.slice(words[at] === "-" ? at + 1 : at);
  const [first] = operands;
  const fromInput = first === undefined || letters.includes("s") || first === "/dev/stdin";
  if (
    words[0] === "--version" ||
    (!letters.includes("c") && !fromInput && !mayBeAnyFlag(first) && !first.startsWith("/dev/"))
  ) {
    noteScript(invocation, operands);
    return { ...emptyUse(), files: guessFiles(operands) };
  }
  const given = letters.includes("c") ? first : fromInput ? input : undefined;
  const script = given ?? TEXT;
  const change = (): undefined => {
    if (words.slice(0, at).some(hasHole) || (name !== "bash" && BASH_ONLY.test(script))) {
      analysis.unknown(`${name} may read its script otherwise than we do`);
    }
    analysis.tracing ||= letters.includes("x");
    const { state } = analysis;
    // Its options, or its being another shell, may change how words expand.
    if (!harmless) analysis.state = { ...state, blind: true };
    const { inputReaders } = analysis;
    runInNewShell(invocation, script, letters.includes("c") ? operands.slice(2) : undefined);
    analysis.state = state;
    if (!letters.includes("c") && analysis.inputReaders > inputReaders && script.trimEnd().includes("\n")) {
      analysis.unknown("a command in the script could read part of the script, and so change the rest");
    }
  };
  return { ...emptyUse(harmless && !hasHole(script) ? "inert" : undefined), change };
}
