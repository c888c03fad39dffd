import { NUMBER, TEXT } from "./holes.ts";

export interface Value {
  text: string;
  /** It comes from the environment, and so may be a secret. */
  inherited: boolean;
}

/** What is known of the shell at one point of a line, whichever way it got there. */
export interface State {
  /** Where it may be. A hole stands for anywhere. */
  readonly folders: readonly string[];
  readonly variables: ReadonlyMap<string, Value>;
  /** The functions that surely exist. */
  readonly functions: ReadonlySet<string>;
  /** A variable that is not listed may still have been set. */
  readonly forgot: boolean;
  /** An option or a variable has changed how words expand, so no expansion is known. */
  readonly blind: boolean;
  /** Nothing gets here. It is analysed all the same, but tells nothing of what follows. */
  readonly dead: boolean;
}

const MAX_FOLDERS = 4;
/** Further variables and functions are unknown, which keeps a state cheap to copy. */
export const MAX_TRACKED = 64;

export const isNumeric = (text: string): boolean => /^-?[\d\uFDD3]*$/.test(text);

export function joinTexts(one: string, other: string): string {
  if (one === other) return one;
  return isNumeric(one) && isNumeric(other) ? NUMBER : TEXT;
}

/** What holds after either of two ways. `unset` gives the value of a variable that one of them never set. */
export function joinStates(one: State, other: State, unset: (name: string, state: State) => Value): State {
  if (one === other || other.dead) return one;
  if (one.dead) return other;
  const folders = [...new Set([...one.folders, ...other.folders])];
  let { variables, functions } = one;
  let forgot = one.forgot || other.forgot;
  if (variables !== other.variables) {
    const joined = new Map<string, Value>();
    const names = [...new Set([...variables.keys(), ...other.variables.keys()])];
    forgot ||= names.length > MAX_TRACKED;
    for (const name of names.slice(0, MAX_TRACKED)) {
      const [a, b] = [variables.get(name) ?? unset(name, one), other.variables.get(name) ?? unset(name, other)];
      joined.set(name, a === b ? a : { text: joinTexts(a.text, b.text), inherited: a.inherited || b.inherited });
    }
    variables = joined;
  }
  if (functions !== other.functions) functions = new Set([...functions].filter((name) => other.functions.has(name)));
  return {
    folders: folders.length > MAX_FOLDERS || folders.includes(TEXT) ? [TEXT] : folders,
    variables,
    functions,
    forgot,
    blind: one.blind || other.blind,
    dead: false,
  };
}

/** Whether joining made no difference, so that a loop has been round often enough. */
export function sameState(before: State, joined: State): boolean {
  if (before === joined) return true;
  return (
    before.folders.join("\0") === joined.folders.join("\0") &&
    before.forgot === joined.forgot &&
    before.blind === joined.blind &&
    before.functions.size === joined.functions.size &&
    [...joined.variables].every(([name, { text, inherited }]) => {
      const earlier = before.variables.get(name);
      return earlier?.text === text && earlier.inherited === inherited;
    })
  );
}
