import type { Function as FunctionNode } from "unbash";
import type { Analysis } from "./analysis.ts";
import { BREAK } from "./expand.ts";
import { NAME, TEXT, WORDS } from "./holes.ts";
import { leavable } from "./loops.ts";
import { MAX_TRACKED } from "./state.ts";
import { runNode } from "./statements.ts";

export function define(analysis: Analysis, node: FunctionNode): void {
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
