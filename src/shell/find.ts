import type { Tree } from "./effects.ts";
import { FILES, hasHole, mayBeAnyFlag, TEXT, WORDS } from "./holes.ts";
import { nameGlobs } from "./refine.ts";
import { emptyUse, type Invocation, type Use } from "./use.ts";

const PLAIN =
  /^([!(),]|-(a|and|o|or|not|print0?|ls|prune|quit|depth|empty|true|false|readable|writable|executable|xdev|mount|daystart|nouser|nogroup|noleaf|follow))$/;
const TAKES_TEXT =
  /^-(i?(name|path|wholename|regex|lname)|x?type|(max|min)depth|[acm](time|min)|size|perm|user|group|uid|gid|links|inum|printf|regextype|fstype|newer[aBcm]t)$/;
const TAKES_NAME = /^-([ac]?newer|newer[aBcm]{2}|samefile)$/;

/** Past this many words, an action is taken to reach every file. */
const MAX_TESTS = 64;

/** The names that an action can be reached with: those of `-name a` or `( -name a -o -name b )` in a plain row of tests. */
function namesBefore(tests: readonly string[]): string[] | undefined {
  const anyCase = (glob: string): string =>
    glob.replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
  const line = tests
    .join("\0")
    .replace(/(?<=^|\0)-iname\0([\w*?.][\w*?.-]*)(?=\0|$)/g, (_, glob) => `-name\0${anyCase(glob)}`);
  const grouped = /(?<!(?:!|-not)\0)\((\0-name\0[^\0]*(?:\0-o\0-name\0[^\0]*)*)\0\)/.exec(line);
  const rest = (grouped ? line.replace(grouped[0], "-true") : line).split("\0");
  if (rest.some((word) => /^([(),]|-or?)$/.test(word))) return undefined;
  if (grouped) return nameGlobs((grouped[1] as string).split("\0").filter((_, index) => index % 3 === 2));
  // What stands before it must be neither a negation nor a test of which it is the value.
  const at = rest.findIndex(
    (word, index) =>
      word === "-name" && !/^(!|-not)$/.test(rest[index - 1] ?? "") && !TAKES_TEXT.test(rest[index - 1] ?? ""),
  );
  return at < 0 ? undefined : nameGlobs(rest.slice(at + 1, at + 2));
}

export function findUse({ analysis, words, folder }: Invocation): Use {
  const use = emptyUse("read-only");
  const start = words.findIndex((word) => !/^-[HLPEx]$/.test(word));
  const rest = start < 0 ? [] : words.slice(start);
  const firstTest = rest.findIndex((word) => /^(-|[!(]$)/.test(word));
  const tests = firstTest < 0 ? [] : rest.slice(firstTest);
  const roots = rest.length === tests.length ? ["."] : rest.slice(0, rest.length - tests.length);
  const follows = words.includes("-L") || words.includes("-follow") ? "folders" : "files";
  const treeAt = (at: number): Tree => ({
    follows,
    include: at <= MAX_TESTS ? namesBefore(tests.slice(0, at)) : undefined,
  });
  use.files.push(...roots.map((path) => ({ path, role: "names" as const })));

  let unknown = roots.some(mayBeAnyFlag) || words.some((word) => word.includes(WORDS) || word.includes(FILES));
  let printsNames = true;
  for (let at = 0; at < tests.length; at++) {
    const word = tests[at] as string;
    if (/^-(ls|printf|exec|ok|fp|fls)/.test(word) || (word.startsWith("-print") && at < tests.length - 1))
      printsNames = false;
    if (TAKES_TEXT.test(word)) at++;
    else if (TAKES_NAME.test(word)) use.files.push({ path: tests[++at] ?? "", role: "names" });
    else if (word === "-delete") {
      use.kind = undefined;
      use.files.push(
        ...roots.map((path) => ({ path, role: "write" as const, tree: { ...treeAt(at), follows: undefined } })),
      );
    } else if (/^-f(print0?|printf|ls)$/.test(word)) {
      use.kind = undefined;
      use.files.push({ path: tests[++at] ?? "", role: "write" });
      if (word === "-fprintf") at++;
    } else if (/^-(exec|ok)(dir)?$/.test(word)) {
      let end = at + 1;
      while (end < tests.length && tests[end] !== ";" && !(tests[end] === "+" && tests[end - 1] === "{}")) end++;
      const command = tests.slice(at + 1, end);
      const inPlace = word.endsWith("dir");
      const found = inPlace ? TEXT : analysis.files.listing({ roots, tree: treeAt(at), folder });
      // An unknown word could be the `;` that ends the command.
      unknown ||= command.some(hasHole);
      const filled = command.map((one) => (one === "{}" ? found : one.replaceAll("{}", TEXT)));
      // With `+` it stands for many files, so that it may be both a source and a target.
      use.commands.push({ words: tests[end] === "+" ? [...filled, found] : filled, folder: inPlace ? TEXT : folder });
      at = end;
    } else if (!PLAIN.test(word)) {
      use.kind = undefined;
      unknown ||= hasHole(word) || word === "-files0-from";
    }
  }
  if (unknown) {
    use.kind = undefined;
    analysis.unknown("a word of find is known only when it runs, and could be any action");
  }
  if (printsNames && use.kind) use.output = analysis.files.listing({ roots, tree: treeAt(tests.length), folder });
  return use;
}
