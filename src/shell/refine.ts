// What the rows of some programs cannot say.

import { basename, dirname, resolve } from "node:path";
import type { Tree } from "./effects.ts";
import { pathFrom } from "./files.ts";
import { expandBraces } from "./glob.ts";
import { hasHole, NUMBER } from "./holes.ts";
import { flagsNamed, has, type Options, valuesOf } from "./options.ts";
import { guessFiles, type Invocation, type Program, type Use } from "./use.ts";

const MAX_GLOBS = 64;

/** A filter is trusted only if it is known, and about names alone. */
export const nameGlobs = (globs: string[]): string[] | undefined =>
  globs.length > 0 &&
  globs.length <= MAX_GLOBS &&
  !globs.some((glob) => hasHole(glob) || glob.length > MAX_GLOBS * 4 || glob.includes("/"))
    ? globs
    : undefined;

function narrow(use: Use, tree: Tree): void {
  for (const file of use.files) if (file.tree) file.tree = tree;
}

/** For a program that does not read words as getopt does: with such a word, nothing is known of it. */
export function oddFlags(word: RegExp): NonNullable<Program["refine"]> {
  return (use, _, { words }) => {
    if (!words.some((given) => word.test(given))) return;
    use.kind = undefined;
    use.files.push(...guessFiles(words));
  };
}

export function refineGrep(use: Use, options: Options): void {
  const counts = has(options, "-c") && options.flags.every(({ name }) => /^-[cEFivwx]$/.test(name));
  if (counts && options.operands.length <= 2 && !options.operands.some(hasHole)) use.output = NUMBER;
  // Where both kinds are given, the first says what becomes of a file that matches neither, and the last wins.
  const first = flagsNamed(options, "--include --exclude --exclude-from")[0]?.name;
  narrow(use, {
    follows: has(options, "-R --dereference-recursive") ? "folders" : undefined,
    include: first === "--include" ? nameGlobs(valuesOf(options, "--include")) : undefined,
    exclude: has(options, "--include") ? undefined : nameGlobs(valuesOf(options, "--exclude")),
    excludeFolders: nameGlobs(valuesOf(options, "--exclude-dir")),
  });
}

const FILE_TYPES = new Map([
  ["go", "*.go"],
  ["js", "*.{js,jsx,cjs,mjs,vue}"],
  ["py", "*.{py,pyi}"],
  ["rust", "*.rs"],
  ["ts", "*.{ts,tsx,cts,mts}"],
]);

export function refineRipgrep(use: Use, options: Options): void {
  if (has(options, "--files")) {
    if (options.operands.length === 0) use.files.push({ path: ".", role: "names" });
    for (const file of use.files) if (file.tree) Object.assign(file, { role: "names", tree: undefined });
    use.kind &&= "read-only";
    return;
  }
  const globs = valuesOf(options, "-g --glob");
  const wanted = globs.filter((glob) => !glob.startsWith("!"));
  const types = valuesOf(options, "-t --type").map((type) => FILE_TYPES.get(type) ?? "*");
  const names = (list: string[], front: RegExp): string[] | undefined =>
    nameGlobs(
      list.flatMap((glob) => expandBraces(glob, MAX_GLOBS)?.map((one) => one.replace(front, "") || "*") ?? "/"),
    );
  const unfiltered = has(options, "--iglob") || globs.some(hasHole);
  // A path's last name is enough to go by, since that takes in more.
  const include = unfiltered ? undefined : names(wanted.length > 0 ? wanted : types, /^.*\//s);
  const exclude = unfiltered || wanted.length > 0 ? undefined : names(globs, /^!(\*\*\/)?/);
  const skips =
    !unfiltered &&
    !has(options, "--ignore-file -u --unrestricted --no-*") &&
    (include !== undefined || wanted.length === 0);
  narrow(use, {
    follows: has(options, "-L --follow") ? "folders" : undefined,
    skipsIgnored: skips,
    skipsHidden: skips && !types.includes("*") && !has(options, "-. --hidden"),
    includeOverrides: true,
    include: types.includes("*") && wanted.length === 0 ? undefined : include,
    exclude,
    excludeFolders: exclude,
  });
}

export function refineJq(use: Use, { operands: [filter = ""] }: Options): void {
  // These read the environment, or files of their own choosing.
  if (hasHole(filter) || /\$\s*ENV|(?<![.\w$"])(env|import|include)\b(?!\s*:)/.test(filter)) use.kind = undefined;
}

/** For `basename` and `dirname` of one known path. */
export function printsPart(part: (path: string) => string): NonNullable<Program["refine"]> {
  return (use, _, { words }) => {
    if (words.length === 1 && /^\/?[\w.][\w.-]*(\/[\w.-]+)*$/.test(words[0] as string))
      use.output = `${part(words[0] as string)}\n`;
  };
}

export function refineDd(use: Use, { operands }: Options, { analysis }: Invocation): void {
  for (const operand of operands) {
    if (/^[io]f=/.test(operand))
      use.files.push({ path: operand.slice(3), role: operand[0] === "i" ? "read" : "write" });
    else if (hasHole(operand.split("=", 1)[0] as string)) analysis.unknown("an operand of dd is unknown", "file_write");
  }
}

/** Sources, then a target, which takes each source under its own name if it is a folder. */
export function refineCopy(how: "copy" | "move" | "link"): NonNullable<Program["refine"]> {
  return (use, options, { analysis, folder }) => {
    const sources = [...options.operands];
    const [given] = valuesOf(options, "-t --target-directory");
    const target = given ?? (sources.length > 1 ? (sources.pop() as string) : ".");
    const links = how === "link" || (how === "copy" && has(options, "-s -l --symbolic-link --link"));
    const recursive = how !== "copy" || has(options, "-r -R -a --recursive --archive");
    const tree: Tree | undefined = recursive
      ? { follows: has(options, "-L --dereference") ? "folders" : undefined }
      : undefined;

    const absolute = pathFrom(folder, target);
    const isFolder = given !== undefined || sources.length > 1 || analysis.surroundings.canEnter(absolute);
    const mayBeFolder = isFolder || target.endsWith("/") || analysis.files.hasWritten(resolve("/", absolute));
    const asItself = !isFolder || has(options, "-T -n --no-target-directory");
    const keepsParents = has(options, "--parents");
    const symbolic = has(options, "-s --symbolic --symbolic-link");
    use.files = [];
    use.links = [];
    for (const source of sources) {
      const inside = `${target}/${keepsParents ? source : basename(source)}`;
      for (const path of [...(mayBeFolder ? [inside] : []), ...(asItself ? [target] : [])]) {
        use.files.push({
          path,
          role: "write",
          tree: links ? undefined : tree,
          from: tree && !links ? source : undefined,
        });
        if (links) use.links.push(path);
        // A symbolic link's text is read from the link's own folder.
        if (links && !source.startsWith("/") && symbolic) {
          use.files.push({ path: `${dirname(path)}/${source}`, role: "read" });
        }
      }
      if (how === "link" && symbolic && !source.startsWith("/")) continue;
      // A hard link is a second name, through which the file can be changed.
      const changes = how === "move" || (links && !symbolic);
      use.files.push({ path: source, role: changes ? "write" : "read", tree: how === "link" ? undefined : tree });
    }
  };
}
