// Globs are matched without regular expressions, so that the cost never passes pattern length times text length.

const STAR = Symbol("star");
type Step = string | typeof STAR | ((character: string) => boolean);

const CLASSES: Record<string, RegExp> = {
  alnum: /[\p{L}\d]/u,
  alpha: /\p{L}/u,
  blank: /[ \t]/,
  digit: /\d/,
  lower: /\p{Ll}/u,
  punct: /[!-/:-@[-`{-~]/,
  space: /\s/,
  upper: /\p{Lu}/u,
  xdigit: /[\da-f]/i,
};

/** A longer set in brackets is read as plain text. */
const MAX_SET = 256;

export const escapeGlob = (text: string): string => text.replace(/[\\*?[\]{},~]/g, "\\$&");
export const unescapeGlob = (pattern: string): string => pattern.replace(/\\(.)/gs, "$1");
export const isGlob = (pattern: string): boolean => /[*?]|\[[^[]*\]/.test(pattern.replace(/\\./gs, "_"));

/** Reads the `[…]` that opens `text`, and gives its test and its length in characters. */
function bracketSet(text: string): [test: (character: string) => boolean, length: number] | undefined {
  const found = /^\[([!^]?)(\]?(?:\[:[a-z]+:\]|\\.|(?!\[:[a-z]+:\])[^\]\\])*)\]/su.exec(text);
  if (!found?.[2]) return undefined;
  const members = [...found[2].matchAll(/\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?/gsu)];
  const has = (character: string): boolean =>
    members.some(([, name, low = "", high = low]) =>
      name ? !Object.hasOwn(CLASSES, name) || CLASSES[name]?.test(character) : low <= character && character <= high,
    );
  return [(character) => has(character) !== Boolean(found[1]), [...found[0]].length];
}

/** Whether `items` are what `steps` describe, where a star is any run of items. Only the last star is retried. */
export function matchesSequence<S, Item>(
  steps: readonly S[],
  items: ArrayLike<Item>,
  isStar: (step: S) => boolean,
  accepts: (step: S, item: Item) => boolean,
): boolean {
  let step = 0;
  let star = -1;
  let resume = 0;
  for (let item = 0; item < items.length;) {
    if (step < steps.length && isStar(steps[step] as S)) {
      star = step++;
      resume = item;
    } else if (step < steps.length && accepts(steps[step] as S, items[item] as Item)) {
      step++;
      item++;
    } else if (star < 0) {
      return false;
    } else {
      step = star + 1;
      item = ++resume;
    }
  }
  while (step < steps.length && isStar(steps[step] as S)) step++;
  return step === steps.length;
}

/** A test for one file name: `*`, `?`, `[…]` and backslash escapes. */
export function nameMatcher(pattern: string): (name: string) => boolean {
  if (!/[?[\\]/.test(pattern)) {
    const parts = pattern.split(/\*+/);
    return (name) => matchesParts(parts, name);
  }
  const characters = [...pattern];
  const steps: Step[] = [];
  for (let at = 0; at < characters.length; at++) {
    const character = characters[at] as string;
    const set = character === "[" ? bracketSet(characters.slice(at, at + MAX_SET).join("")) : undefined;
    if (set) {
      steps.push(set[0]);
      at += set[1] - 1;
    } else if (character === "*") {
      if (steps.at(-1) !== STAR) steps.push(STAR);
    } else if (character === "?") steps.push(() => true);
    else steps.push(character === "\\" ? (characters[++at] ?? character) : character);
  }
  return (name) =>
    matchesSequence(
      steps,
      [...name],
      (step) => step === STAR,
      (step, character) => (typeof step === "function" ? step(character) : step === character),
    );
}

/** Whether `text` is these parts in order, with anything between them. */
export function matchesParts(parts: readonly string[], text: string): boolean {
  const first = parts[0] as string;
  if (parts.length === 1) return text === first;
  const last = parts.at(-1) as string;
  if (!text.startsWith(first) || !text.endsWith(last)) return false;
  let at = first.length;
  for (let index = 1; index < parts.length - 1; index++) {
    const part = parts[index] as string;
    at = text.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return at <= text.length - last.length;
}

const MAX_BRACES = 64;

function sequence(body: string, limit: number): string[] | "too many" | undefined {
  if (!/^(-?\d+\.\.-?\d+|[a-z]\.\.[a-z])(\.\.-?\d+)?$/i.test(body)) return undefined;
  const [first = "", last = "", by = "1"] = body.split("..");
  const letters = /[a-z]/i.test(first);
  const [from, to] = letters ? [first.charCodeAt(0), last.charCodeAt(0)] : [Number(first), Number(last)];
  const step = Math.abs(Number(by)) || 1;
  const length = Math.floor(Math.abs(to - from) / step) + 1;
  if (!(length <= limit)) return "too many";
  const width = /^-?0\d/.test(first) || /^-?0\d/.test(last) ? Math.max(first.length, last.length) : 0;
  return Array.from({ length }, (_, index) => {
    const value = from + index * step * Math.sign(to - from);
    if (letters) return escapeGlob(String.fromCharCode(value));
    return value < 0 ? `-${String(-value).padStart(width - 1, "0")}` : String(value).padStart(width, "0");
  });
}

/** The first group that expands: where it lies, and its members. */
function firstGroup(pattern: string, limit: number): [number, number, string[] | "too many"] | undefined {
  const open: number[][] = [];
  let first: ReturnType<typeof firstGroup>;
  for (const { 0: mark, index } of pattern.matchAll(/\\.|[{,}]/gs)) {
    if (mark === "{") open.push([index]);
    else if (mark === ",") open.at(-1)?.push(index);
    else if (mark === "}" && open.length > 0) {
      const cuts = open.pop() as number[];
      const start = cuts[0] as number;
      if (first && first[0] < start) continue;
      const members =
        cuts.length > 1
          ? cuts.map((cut, at) => pattern.slice(cut + 1, cuts[at + 1] ?? index))
          : sequence(pattern.slice(start + 1, index), limit);
      if (members) first = [start, index + 1, members];
    }
  }
  return first;
}

/** `a{b,c}` gives `ab` and `ac`, and `{1..3}` its numbers. Undefined past `limit` results. */
export function expandBraces(pattern: string, limit: number): string[] | undefined {
  if (!pattern.includes("{")) return [pattern];
  if (pattern.replace(/\\./gs, "").split("{").length > MAX_BRACES) return undefined;
  const results: string[] = [];
  const pending = [pattern];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const group = firstGroup(next, limit);
    if (!group) {
      results.push(next);
      continue;
    }
    const [start, end, members] = group;
    if (members === "too many" || results.length + pending.length + members.length > limit) return undefined;
    for (const member of members.reverse()) pending.push(next.slice(0, start) + member + next.slice(end));
  }
  return results;
}
