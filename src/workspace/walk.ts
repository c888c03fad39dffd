import { type Dirent, readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Place } from "../core/rules.ts";
import { matchesNames, namesOf, type PathPattern, pathPattern } from "../policy/path-pattern.ts";
import { ODD_NAME, type Tree } from "../shell/effects.ts";
import { nameMatcher } from "../shell/glob.ts";
import { pace } from "./pace.ts";
import { entryAt, resolvePlace } from "./paths.ts";

/** Entries looked at for all the trees of one line. */
export const MAX_ENTRIES = 50_000;
const ENTRIES_BETWEEN_PAUSES = 100;

interface Found extends Place {
  /** Its path from the top of the walk. */
  name: string;
  folder: boolean;
}

interface IgnoreRule {
  /** How many names lead to the folder of its file. */
  depth: number;
  pattern: PathPattern;
  keeps: boolean;
}

function ignoreRules(folder: string): IgnoreRule[] {
  let text: string;
  try {
    text = readFileSync(`${folder}/.gitignore`, "utf8");
  } catch {
    return [];
  }
  const depth = namesOf(folder).length;
  return text.split("\n").flatMap((line) => {
    const glob = line.replace(/^!/, "").trimEnd();
    if (glob === "" || line.startsWith("#")) return [];
    const pattern = pathPattern(
      glob.slice(0, -1).includes("/") ? "workspace" : "anywhere",
      glob.replace(/\/\*\*$/, "/**/*"),
    );
    // Each folder is judged as the walk enters it, so a pattern need not reach below what it names.
    return {
      depth,
      pattern: { ...pattern, folder: glob.endsWith("/"), segments: pattern.segments.slice(0, -1) },
      keeps: line.startsWith("!"),
    };
  });
}

/** The ignore rules from above a folder, or undefined where none can be relied on. */
function rulesAbove(folder: string): IgnoreRule[] | undefined {
  const rules: IgnoreRule[] = [];
  for (let path = folder; ; path = dirname(path)) {
    if (path !== folder) rules.unshift(...ignoreRules(path));
    if (entryAt(`${path}/.git`)) return rules;
    if (path === "/") return undefined;
  }
}

/** Ripgrep's own ignore files outrank git's, and can bring back anything. */
function hasOverrides(folder: string): boolean {
  return (
    Boolean(entryAt(`${folder}/.ignore`) ?? entryAt(`${folder}/.rgignore`)) ||
    (folder !== "/" && hasOverrides(dirname(folder)))
  );
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((one, other) => (one.name < other.name ? -1 : 1));
  } catch {
    return [];
  }
}

function anyOf(globs: string[] | undefined): ((name: string) => boolean) | undefined {
  const matchers = globs?.map(nameMatcher);
  return matchers && ((name) => matchers.some((matches) => matches(name)));
}

/**
 * Visits what a program would take in below a folder, until `visit` gives false.
 * Gives whether it got to the end. `budget.entries` counts down across walks.
 */
export async function walk(
  top: Place,
  tree: Tree,
  budget: { entries: number },
  visit: (found: Found) => boolean,
): Promise<boolean> {
  const [include, exclude, excludeFolders] = [tree.include, tree.exclude, tree.excludeFolders].map(anyOf);
  const skips = (tree.skipsHidden || tree.skipsIgnored) && !hasOverrides(top.realPath);
  const pending = [
    { ...top, name: "", skips, rules: skips && tree.skipsIgnored ? rulesAbove(top.realPath) : undefined },
  ];
  const entered = new Set([top.realPath]);

  for (let parent = pending.pop(); parent; parent = pending.pop()) {
    const entries = entriesOf(parent.realPath);
    const holds = (name: string): boolean => entries.some((entry) => entry.name === name);
    const skipping = parent.skips && !holds(".ignore") && !holds(".rgignore");
    // A repository within another heeds only its own rules.
    const inherited = skipping ? (holds(".git") && tree.skipsIgnored ? [] : parent.rules) : undefined;
    const rules = inherited && holds(".gitignore") ? [...inherited, ...ignoreRules(parent.realPath)] : inherited;

    for (const entry of entries) {
      if (--budget.entries < 0) return false;
      if (budget.entries % ENTRIES_BETWEEN_PAUSES === 0) await pace();
      const own = `${parent.realPath === "/" ? "" : parent.realPath}/${entry.name}`;
      const linked = entry.isSymbolicLink() && tree.follows !== undefined;
      const realPath = linked ? resolvePlace(own, "/").realPath : own;
      const folder = linked ? entryAt(realPath)?.isDirectory() === true : entry.isDirectory();
      if (folder ? excludeFolders?.(entry.name) : exclude?.(entry.name) || include?.(entry.name) === false) continue;
      if (skipping && !(tree.includeOverrides && include?.(entry.name))) {
        const names = namesOf(own);
        const rule = rules?.findLast(
          ({ depth, pattern }) => (folder || !pattern.folder) && matchesNames(pattern, names.slice(depth), true),
        );
        if (rule ? !rule.keeps : entry.name === ".git" || (tree.skipsHidden && entry.name.startsWith("."))) continue;
      }
      if (tree.split && ODD_NAME[tree.split].test(entry.name)) return false;
      if (linked && folder && tree.follows !== "folders") continue;
      const found = {
        path: `${parent.path === "/" ? "" : parent.path}/${entry.name}`,
        realPath,
        name: `${parent.name}/${entry.name}`,
      };
      if ((!folder || include?.(entry.name) !== false) && !visit({ ...found, folder })) return false;
      if (folder && !entered.has(realPath)) pending.push({ ...found, skips: skipping, rules });
      if (folder) entered.add(realPath);
    }
  }
  return true;
}
