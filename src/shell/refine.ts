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

/** The flags of grep and rg that leave a list of names as it is. */
const KEEPS_NAMES =
  /^(-[lLrRinsSEFGPUwxIZ0egtTu.]|--(files|files-with(out-match|-matches)|recursive|ignore-case|include|exclude(-dir)?|glob|type|hidden|null))$/;

/** Where a search prints only names, its output stands for some of the files that it searches. */
function listNames(use: Use, options: Options, { analysis, folder }: Invocation, tree: Tree): void {
  const onlyNames =
    has(options, "-l --files-with-matches --files-without-match --files") &&
    options.flags.every(({ name }) => KEEPS_NAMES.test(name));
  const roots = use.files.map(({ path }) => path);
  if (!onlyNames || use.kind !== "read-only" || options.anyFlag || options.operands.includes("-")) return;
  if (hasHole(folder) || roots.some((root) => hasHole(root) || root.startsWith("-"))) return;
  // Given no folder, it puts no `./` before the names, so one could pass for a flag.
  if (analysis.surroundings.glob("-*", folder, analysis.files.written)?.length !== 0) return;
  use.output = analysis.files.listing({ roots, tree, folder });
}

export function refineGrep(use: Use, options: Options, invocation: Invocation): void {
  const counts = has(options, "-c") && options.flags.every(({ name }) => /^-[cEFivwx]$/.test(name));
  if (counts && options.operands.length <= 2 && !options.operands.some(hasHole)) use.output = NUMBER;
  // Where both kinds are given, the first says what becomes of a file that matches neither, and the last wins.
  const first = flagsNamed(options, "--include --exclude --exclude-from")[0]?.name;
  const tree: Tree = {
    follows: has(options, "-R --dereference-recursive") ? "folders" : undefined,
    include: first === "--include" ? nameGlobs(valuesOf(options, "--include")) : undefined,
    exclude: has(options, "--include") ? undefined : nameGlobs(valuesOf(options, "--exclude")),
    excludeFolders: nameGlobs(valuesOf(options, "--exclude-dir")),
  };
  narrow(use, tree);
  listNames(use, options, invocation, tree);
}

const FILE_TYPES = new Map([
  ["go", "*.go"],
  ["js", "*.{js,jsx,cjs,mjs,vue}"],
  ["py", "*.{py,pyi}"],
  ["rust", "*.rs"],
  ["ts", "*.{ts,tsx,cts,mts}"],
]);

function ripgrepTree(options: Options): Tree {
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
  return {
    follows: has(options, "-L --follow") ? "folders" : undefined,
    skipsIgnored: skips,
    skipsHidden: skips && !types.includes("*") && !has(options, "-. --hidden"),
    includeOverrides: true,
    include: types.includes("*") && wanted.length === 0 ? undefined : include,
    exclude,
    excludeFolders: exclude,
  };
}

export function refineRipgrep(use: Use, options: Options, invocation: Invocation): void {
  const tree = ripgrepTree(options);
  narrow(use, tree);
  if (has(options, "--files")) {
    if (options.operands.length === 0) use.files.push({ path: ".", role: "names" });
    for (const file of use.files) if (file.tree) Object.assign(file, { role: "names", tree: undefined });
    use.kind &&= "read-only";
  }
  listNames(use, options, invocation, tree);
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

/** For `rsync` and `scp`, whose last operand is written unless it is on another host. */
export function writesLast(use: Use, { operands }: Options): void {
  if (operands.length > 1) use.files.push(...guessFiles(operands.slice(-1), "write"));
}

/** Its first word may be a cluster of flags with no dash. */
export function refineTar(use: Use, { operands }: Options, { words: [mode = ""] }: Invocation): void {
  const archive = operands.filter((word) => word !== mode).slice(0, 1);
  if (/^-?[a-zA-Z]*[cru][a-zA-Z]*$/.test(mode)) use.files.push(...guessFiles(archive, "write"));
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
