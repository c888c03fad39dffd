import { accessSync, constants, readdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { CommandAccess } from "../core/access.ts";
import type { Environment } from "../core/environment.ts";
import type { Places, Rules } from "../core/rules.ts";
import { inWorkspace } from "../policy/special-paths.ts";
import type { Surroundings } from "../shell/effects.ts";
import { isGlob, nameMatcher, unescapeGlob } from "../shell/glob.ts";
import { entryAt, resolvePlace } from "./paths.ts";

const MAX_MATCHES = 2000;
/** Names looked at for all the globs of one line. */
const MAX_NAMES = 50_000;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** The disk and the environment, as the analysis of one command line sees them. */
export class Disk implements Surroundings {
  readonly cwd: string;
  readonly home: string;
  readonly #places: Places;
  readonly #rules: Rules;
  readonly #env: Environment;
  readonly #repositories = new Map<string, { root: string; planted: boolean }>();
  #names = 0;

  constructor(rules: Rules, env: Environment) {
    const { places } = rules;
    this.#rules = rules;
    // Bash is given this spelling as its PWD, so `cd ..` leaves by the link and not by its target.
    this.cwd = places.cwd.path;
    this.home = env.home;
    this.#places = places;
    this.#env = env;
  }

  isInherited(variable: string): boolean {
    return process.env[variable] !== undefined || this.#env.get(variable) !== undefined;
  }

  restricts(command: CommandAccess): boolean {
    return this.#rules.restricts(command);
  }

  inWorkspace(path: string): boolean {
    return path === this.cwd || inWorkspace(resolvePlace(path, this.cwd).realPath, this.#places);
  }

  canEnter(path: string): boolean {
    if (!entryAt(`${path}/.`)) return false;
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  }

  repository(folder: string): { root: string; planted: boolean } {
    let found = this.#repositories.get(folder);
    const start = found || folder === this.#places.cwd.realPath ? folder : resolvePlace(folder, this.cwd).realPath;
    for (let root = start; !found; root = dirname(root)) {
      if (entryAt(`${root}/.git`)) found = { root, planted: false };
      else if (entryAt(`${root}/HEAD`) && !root.includes("/.git")) found = { root, planted: true };
      else if (root === "/") found = { root: start, planted: false };
    }
    this.#repositories.set(folder, found);
    return found;
  }

  glob(pattern: string, folder: string, written: ReadonlyMap<string, ReadonlySet<string>>): string[] | undefined {
    const absolute = (path: string): string => (pattern.startsWith("/") ? path || "/" : `${folder}/${path}`);
    const newIn = (path: string): ReadonlySet<string> => written.get(resolve(path)) ?? new Set();
    const segments = pattern.split("/");
    let found = [""];
    for (const [index, segment] of segments.entries()) {
      const end = index < segments.length - 1 ? "/" : "";
      if (!isGlob(segment)) {
        found = found.map((path) => path + unescapeGlob(segment) + end);
        continue;
      }
      const matches = nameMatcher(segment);
      const dotted = /^\\?\./.test(segment);
      const next: string[] = [];
      for (const path of found) {
        const names = new Set([...namesIn(absolute(path)), ...newIn(absolute(path))]);
        this.#names += names.size + 20;
        if (this.#names > MAX_NAMES) return undefined;
        // Before version 5.2, bash lets `.*` match `..`, which matters where the path goes on.
        if (dotted && end) names.add("..");
        for (const name of names) if ((dotted || !name.startsWith(".")) && matches(name)) next.push(path + name + end);
      }
      found = next;
    }
    if (found.length > MAX_MATCHES) return undefined;
    const exists = (path: string): boolean =>
      entryAt(absolute(path)) !== undefined ||
      newIn(dirname(absolute(path))).has(path.split("/").filter(Boolean).at(-1) ?? "");
    return (isGlob(segments.at(-1) as string) ? found : found.filter(exists)).sort();
  }
}
