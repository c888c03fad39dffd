import { join } from "node:path";
import type { Place, Places } from "../core/rules.ts";
import { expandBraces, isGlob, matchesSequence, nameMatcher, unescapeGlob } from "../shell/glob.ts";

const ANY_DEPTH = Symbol("**");
type Segment = string | typeof ANY_DEPTH | ((name: string) => boolean);

/** One reading of a path in a rule, in gitignore syntax. */
export interface PathPattern {
  /** `anywhere` has no folder in front, and so matches at any depth. */
  anchor: "root" | "home" | "workspace" | "anywhere";
  /** How many `..` lead up from the anchor. */
  up: number;
  segments: Segment[];
  /** It ends in `/` or `/**`, and so names a folder with all that it holds. */
  folder: boolean;
  /** Its segments that have no wildcard. */
  names: string[];
}

const MAX_ALTERNATIVES = 64;

/** One spelling for the names that a file system takes as the same. */
export const folded = (text: string, ignoreCase: boolean): string =>
  ignoreCase ? text.normalize().toLowerCase() : text;

export const namesOf = (path: string): string[] => path.split("/").filter(Boolean);

/** The rest of `path` below `folder`: empty for the folder itself, undefined for a path outside it. */
export function below(folder: string, path: string): string | undefined {
  if (!path.startsWith(folder)) return undefined;
  if (path.length === folder.length) return "";
  if (folder === "/") return path.slice(1);
  return path[folder.length] === "/" ? path.slice(folder.length + 1) : undefined;
}

function segmentOf(text: string): Segment {
  if (text === "**") return ANY_DEPTH;
  if (!isGlob(text)) return unescapeGlob(text);
  const matches = nameMatcher(text);
  // Web frameworks name folders `[id]`, and people paste such paths as they are.
  return (name) => name === text || matches(name);
}

export function pathPattern(anchor: PathPattern["anchor"], text: string): PathPattern {
  const parts: string[] = [];
  let up = 0;
  for (const part of namesOf(text)) {
    if (part === "..") up += parts.pop() === undefined ? 1 : 0;
    else if (part !== ".") parts.push(part);
  }
  const folder = text.endsWith("/") || (parts.length > 1 && parts.at(-1) === "**");
  // `a/**/` is the folders below `a`, without the files in `a` itself.
  if (folder && parts.at(-1) === "**") parts.splice(-1, 1, ...(text.endsWith("/") ? ["*"] : []));
  const segments = parts.map(segmentOf);
  const names = segments.filter((segment) => typeof segment === "string");
  if (anchor === "anywhere") segments.unshift(ANY_DEPTH);
  // Whatever matches a folder matches all that it holds.
  return { anchor, up, segments: [...segments, ANY_DEPTH], folder, names };
}

function readings(text: string, restricts: boolean): PathPattern[] {
  if (text.startsWith("//")) {
    // On macOS these three are links, and an allow must cover the real path.
    const linked = process.platform === "darwin" && /^\/\/(tmp|var|etc)(\/|$)/.test(text);
    return [pathPattern("root", text), ...(linked ? [pathPattern("root", `private${text}`)] : [])];
  }
  const inHome = /^(~|\$HOME|\$\{HOME\})(?=\/|$)/.exec(text);
  if (inHome) return [pathPattern("home", text.slice(inHome[0].length))];
  if (text.startsWith("/")) return [pathPattern("workspace", text), ...(restricts ? [pathPattern("root", text)] : [])];
  const floats = text.startsWith("**/") || (!text.slice(0, -1).includes("/") && !/^\.\.?\/?$/.test(text));
  return [pathPattern(floats ? "anywhere" : "workspace", text)];
}

/** Throws what is wrong with the path. A deny or an ask (`restricts`) takes every reading that it could have. */
export function parsePaths(text: string, restricts: boolean, ignoreCase: boolean): PathPattern[] {
  if (text.startsWith("!")) throw new Error("a path cannot be negated, since the order of rules never matters");
  if (/^~[^/]/.test(text) && text.includes("/")) throw new Error("only ~/ is known; write the path from //");
  const alternatives = expandBraces(folded(text, ignoreCase).replace(/^\$(home|\{home\})/, "~"), MAX_ALTERNATIVES);
  if (!alternatives) throw new Error(`its braces give more than ${MAX_ALTERNATIVES} paths`);
  // People carry `:*` over from Bash rules.
  return alternatives.flatMap((path) => readings(restricts ? path.replace(/:\*$/, "*") : path, restricts));
}

export function matchesNames(pattern: PathPattern, names: readonly string[], isFolder: boolean): boolean {
  return matchesSequence(
    pattern.segments,
    pattern.folder && !isFolder ? names.slice(0, -1) : names,
    (segment) => segment === ANY_DEPTH,
    (segment, name) => (typeof segment === "function" ? segment(name) : segment === name),
  );
}

function ancestor(path: string, up: number): string {
  return up === 0 ? path : `/${namesOf(path).slice(0, -up).join("/")}`;
}

/** The same pattern from where its leading names really lie, if a link is among them. */
export function linkTarget(pattern: PathPattern, places: Places): PathPattern | undefined {
  const segments = pattern.segments.slice(pattern.anchor === "anywhere" ? 1 : 0);
  const count = segments.findIndex((segment) => typeof segment !== "string");
  if (count === 0) return undefined;
  const base = pattern.anchor === "root" ? "/" : (pattern.anchor === "home" ? places.home : places.cwd).realPath;
  const path = join(ancestor(base, pattern.up), ...(segments.slice(0, count) as string[]));
  const realPath = places.realPathOf(path);
  if (realPath === path) return undefined;
  const names = namesOf(folded(realPath, places.ignoreCase));
  return { anchor: "root", up: 0, segments: [...names, ...segments.slice(count)], folder: pattern.folder, names };
}

/** An absolute path, ready to be held against many patterns. */
export class Subject {
  readonly names: string[];
  readonly #path: string;
  readonly #isFolder: boolean;
  readonly #places: Places;
  readonly #below = new Map<string, string[] | undefined>();

  constructor(path: string, isFolder: boolean, places: Places) {
    this.#path = folded(path, places.ignoreCase);
    this.#isFolder = isFolder;
    this.#places = places;
    this.names = namesOf(this.#path);
  }

  #namesBelow(folder: string): string[] | undefined {
    if (!this.#below.has(folder)) {
      const rest = below(folded(folder, this.#places.ignoreCase), this.#path);
      this.#below.set(folder, rest === undefined ? undefined : namesOf(rest));
    }
    return this.#below.get(folder);
  }

  #matchesFrom(pattern: PathPattern, folder: string): boolean {
    const names = this.#namesBelow(ancestor(folder, pattern.up));
    return names !== undefined && matchesNames(pattern, names, this.#isFolder);
  }

  #matchesBelow(pattern: PathPattern, { path, realPath }: Place): boolean {
    return this.#matchesFrom(pattern, realPath) || (path !== realPath && this.#matchesFrom(pattern, path));
  }

  /** An absolute rule may spell the workspace or the home folder by a link to it. */
  #matchesFromRoot(pattern: PathPattern): boolean {
    if (matchesNames(pattern, this.names, this.#isFolder)) return true;
    return [...this.#places.roots, this.#places.home].some(({ path, realPath }) => {
      const rest = path === realPath ? undefined : this.#namesBelow(realPath);
      const linked = rest && [...namesOf(folded(path, this.#places.ignoreCase)), ...rest];
      return linked !== undefined && matchesNames(pattern, linked, this.#isFolder);
    });
  }

  /** A deny or an ask (`restricts`) holds in every folder of the workspace, and without an anchor outside it too. */
  matches(pattern: PathPattern, restricts: boolean): boolean {
    const { cwd, roots, home } = this.#places;
    if (pattern.anchor === "root") return this.#matchesFromRoot(pattern);
    if (pattern.anchor === "home") return this.#matchesBelow(pattern, home);
    if (pattern.anchor === "workspace" && !restricts) return this.#matchesBelow(pattern, cwd);
    if (roots.some((root) => this.#matchesBelow(pattern, root))) return true;
    if (pattern.anchor === "workspace" || !restricts) return false;
    const inside = roots.some((root) => this.#namesBelow(root.realPath) ?? this.#namesBelow(root.path));
    return !inside && matchesNames(pattern, this.names, this.#isFolder);
  }
}
