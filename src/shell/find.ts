import type { Tree } from "./effects.ts";
import { FILES, hasHole, mayBeAnyFlag, TEXT, WORDS } from "./holes.ts";
import { nameGlobs } from "./refine.ts";
import { emptyUse, type Invocation, type Use } from "./use.ts";

const PLAIN =
  /^([!(),]|-(a|and|o|or|not|print0?|ls|prune|quit|depth|empty|true|false|readable|writable|executable|xdev|mount|daystart|nouser|nogroup|noleaf|follow))$/;
const TAKES_TEXT =
  /^-(i?(name|path|wholename|regex|lname)|x?type|(max|min)depth|[acm](time|min)|size|perm|user|group|uid|gid|links|inum|printf|regextype|fstype|newer[aBcm]t)$/;
const TAKES_NAME = /^-([ac]?newer|newer[aBcm]{2}|samefile)$/;

type Names = string[] | undefined;

const either = (one: Names, other: Names): Names => one && other && nameGlobs([...one, ...other]);

/** What a file must be named to get past the tests so far, within one pair of parentheses. Undefined is any name. */
interface Group {
  /** To get into the group. */
  entry: Names;
  /** To pass one of its finished `-o` branches. */
  finished: Names;
  /** To pass the branch that is being read. */
  branch: Names;
  negated: boolean;
  outer?: Group;
}

const newGroup = (entry: Names): Group => ({ entry, finished: [], branch: undefined, negated: false });

function namesOf(test: string, glob: string): Names {
  if (test === "-name") return nameGlobs([glob]);
  if (test !== "-iname" || !/^[\w*?.-]+$/.test(glob)) return undefined;
  return nameGlobs([glob.replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`)]);
}

const passing = (group: Group, names: Names): Group => ({
  ...group,
  branch: group.branch ?? (group.negated ? undefined : names),
  negated: false,
});

/** Takes in one word of the expression, and gives the group that the next is in. */
function advance(group: Group, word: string, value = ""): Group {
  const { outer, finished, branch, negated } = group;
  if (word === "(") return { ...newGroup(branch ?? group.entry), outer: group };
  if (word === "!" || word === "-not") return { ...group, negated: !negated };
  if (word === "-o" || word === "-or") return { ...group, finished: either(finished, branch), branch: undefined };
  if (word === ",") return { ...group, finished: undefined, branch: undefined };
  return word === ")" && outer ? passing(outer, either(finished, branch)) : passing(group, namesOf(word, value));
}

export function findUse({ analysis, words, folder }: Invocation): Use {
  const use = emptyUse("read-only");
  const start = words.findIndex((word) => !/^-[HLPEx]$/.test(word));
  const rest = start < 0 ? [] : words.slice(start);
  const firstTest = rest.findIndex((word) => /^(-|[!(]$)/.test(word));
  const tests = firstTest < 0 ? [] : rest.slice(firstTest);
  const roots = rest.length === tests.length ? ["."] : rest.slice(0, rest.length - tests.length);
  const follows = words.includes("-L") || words.includes("-follow") ? "folders" : "files";
  let group = newGroup(undefined);
  const reached = (): Tree => ({ follows, include: group.branch ?? group.entry });
  use.files.push(...roots.map((path) => ({ path, role: "names" as const })));

  const splits = words.some((word) => word.includes(WORDS) || word.includes(FILES));
  let unknown = splits || roots.some(mayBeAnyFlag);
  let printsNames = true;
  let hasPrint = false;
  for (let at = 0; at < tests.length; at++) {
    const word = tests[at] as string;
    group = advance(group, word, tests[at + 1]);
    if (/^-(ls|printf|exec|ok|fp|fls)/.test(word) || (word.startsWith("-print") && at < tests.length - 1))
      printsNames = false;
    hasPrint ||= word.startsWith("-print");
    if (TAKES_TEXT.test(word)) at++;
    else if (TAKES_NAME.test(word)) use.files.push({ path: tests[++at] ?? "", role: "names" });
    else if (word === "-delete") {
      use.kind = undefined;
      use.files.push(
        ...roots.map((path) => ({ path, role: "write" as const, tree: { ...reached(), follows: undefined } })),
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
      const found = inPlace ? TEXT : analysis.files.listing({ roots, tree: reached(), folder });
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
    // To run a command takes one word that is `-exec` and another that ends it.
    const mayRun = splits || words.filter((word) => hasHole(word) || word === ";" || word === "+").length > 1;
    const why = "a word of find is known only when it runs, and could be any action";
    analysis.unknown(why, mayRun ? undefined : "file_write");
  }
  // With no action of its own, it prints what passes any branch.
  const tree: Tree = hasPrint ? reached() : { follows, include: either(group.finished, group.branch) };
  if (printsNames && use.kind) use.output = analysis.files.listing({ roots, tree, folder });
  return use;
}
