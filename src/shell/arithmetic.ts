import type { Analysis } from "./analysis.ts";
import { expandQuoted } from "./expand.ts";
import { NUMBER } from "./holes.ts";

const TOKEN =
  /(?<number>[\d\uFDD3][\w#@\uFDD3]*)|(?<name>[A-Za-z_]\w*)(?<rest>\uFDD3|\s*(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=)))?|(?<step>\+\+|--)|[-+*/%()<>=!&|^~?:,"\s]|(?<other>.)/gs;

/**
 * Bash evaluates the value of each variable in an expression as an expression too, and runs any substitution in a
 * subscript there. So `text`, already expanded, is safe only if every variable in it surely holds a number.
 */
export function checkArithmetic(analysis: Analysis, text: string): void {
  let safe = true;
  let stepped = false;
  const assigned: string[] = [];
  for (const { groups = {} } of text.matchAll(TOKEN)) {
    const { number, name, rest, step, other } = groups;
    // A number's hole may be empty, which would leave the letters after it as a name.
    if (other || rest === NUMBER || (number?.startsWith(NUMBER) && /[a-z_]/i.test(number))) safe = false;
    stepped ||= step !== undefined;
    if (name === undefined) continue;
    if (rest?.trim() !== "=" && !analysis.holdsNumber(name)) safe = false;
    if (rest || stepped) assigned.push(name);
  }
  if (!safe) analysis.unknown("arithmetic on a value that is not surely a number can run a command");
  // An assignment after `&&`, `||` or `?`, or in an expression that fails, may not happen.
  const before = analysis.state;
  for (const name of assigned) analysis.assign(name, { text: NUMBER, inherited: false });
  if (!/^\s*\w+\s*=\s*(0|[1-9]\d*)\s*$/.test(text)) analysis.state = analysis.join(before, analysis.state);
}

export function evaluateArithmetic(analysis: Analysis, source: string): void {
  analysis.spend(source.length);
  const { sawInherited } = analysis;
  checkArithmetic(analysis, expandQuoted(analysis, source));
  analysis.sawInherited = sawInherited;
}
