import { existsSync, lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname, isAbsolute, join, parse, resolve, sep } from "node:path";
import type { Place, Places } from "../core/rules.ts";

/** Linux gives up after as many. */
const MAX_LINKS = 40;

/** Undefined for whatever cannot be looked at: missing, forbidden, too long, below a file. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Follows a path name by name as the kernel does, and goes on as text where nothing exists yet. */
function follow(absolute: string): string {
  let current = parse(absolute).root;
  const pending = absolute.slice(current.length).split(sep).reverse();
  let links = 0;
  let missing = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === "" || name === ".") continue;
    if (name === "..") {
      current = current.slice(0, current.lastIndexOf(sep)) || sep;
      missing = Math.max(0, missing - 1);
      continue;
    }
    const next = current.endsWith(sep) ? current + name : current + sep + name;
    const entry = missing > 0 ? undefined : entryAt(next);
    if (entry?.isSymbolicLink() && ++links <= MAX_LINKS) {
      const target = readlinkSync(next);
      if (isAbsolute(target)) current = parse(target).root;
      pending.push(...target.split(sep).reverse());
    } else {
      current = next;
      if (!entry) missing++;
    }
  }
  return current;
}

export function realPathOf(absolute: string): string {
  // One system call serves a path that exists, and a failed one costs an exception.
  if (!existsSync(absolute)) return follow(absolute);
  try {
    return realpathSync.native(absolute);
  } catch {
    return follow(absolute);
  }
}

/** `path` names the same file as `realPath`, and keeps the links that it was reached by where it can. */
export function resolvePlace(path: string, base: string, home?: string): Place {
  const expanded = home !== undefined && (path === "~" || path.startsWith("~/")) ? home + path.slice(1) : path;
  const absolute = isAbsolute(expanded) ? expanded : base + sep + expanded;
  const tidy = resolve(absolute);
  const realPath = realPathOf(absolute);
  // After a link, `..` leads somewhere else than the text suggests.
  const misleading = tidy !== realPath && absolute.includes("..") && realPathOf(tidy) !== realPath;
  return { path: misleading ? realPath : tidy, realPath };
}

/** Looks the nearest folder with a letter in its name up again in the other case. */
function ignoresCase(folder: string): boolean {
  for (let path = folder; path !== dirname(path); path = dirname(path)) {
    const name = basename(path);
    const other = name === name.toLowerCase() ? name.toUpperCase() : name.toLowerCase();
    if (other === name) continue;
    const twin = entryAt(join(dirname(path), other));
    return twin !== undefined && twin.ino === entryAt(path)?.ino;
  }
  return false;
}

export function findPlaces(given: {
  cwd: string;
  additionalDirectories?: readonly string[] | undefined;
  home: string;
  stateFolders?: readonly string[] | undefined;
  settingsFiles?: readonly string[] | undefined;
}): Places {
  const cwd = resolvePlace(given.cwd, process.cwd());
  const placesOf = (paths: readonly string[] = []): Place[] =>
    paths.map((path) => resolvePlace(path, cwd.path, given.home));
  return {
    cwd,
    roots: [cwd, ...placesOf(given.additionalDirectories)],
    home: resolvePlace(given.home, cwd.path),
    state: placesOf(given.stateFolders),
    settingsFiles: placesOf(given.settingsFiles),
    ignoreCase: ignoresCase(cwd.realPath),
    realPathOf,
  };
}
