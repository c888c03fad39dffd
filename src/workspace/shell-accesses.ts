import { dirname } from "node:path";
import type { Access, FileAccess } from "../core/access.ts";
import type { Environment } from "../core/environment.ts";
import type { Place, Rules } from "../core/rules.ts";
import { inWorkspace, isSecret, protectedName, touchesState } from "../policy/special-paths.ts";
import { LongAnalysis } from "../shell/analysis.ts";
import { analyze } from "../shell/analyze.ts";
import type { Effect, FileEffect, Tree } from "../shell/effects.ts";
import { elsewhere } from "./long-jobs.ts";
import { pace, pause } from "./pace.ts";
import { entryAt, resolvePlace } from "./paths.ts";
import { Disk } from "./surroundings.ts";
import { MAX_ENTRIES, walk } from "./walk.ts";

/** With more notable files than this, a tree counts as not walked. */
const MAX_FOUND = 20;
const EFFECTS_BETWEEN_PAUSES = 100;
/** Some 1,500 commands, or 20 ms. */
const FIRST_TRY_WORK = 220_000;

/** Whether a word of an unknown program is likely enough a path, and one that could change the verdict. */
function isNotable(access: FileAccess, word: string, exists: boolean, rules: Rules): boolean {
  const { places } = rules;
  if (touchesState(access, places)) return true;
  if (!inWorkspace(access.realPath, places)) {
    // `/api/users` and `/` are more likely a route or a separator than a place.
    const parent = dirname(access.realPath);
    return exists ? access.realPath !== "/" || word.endsWith("..") : parent !== "/" && entryAt(parent) !== undefined;
  }
  if (protectedName(access, places) !== undefined) return true;
  return exists && (isSecret(access) || rules.restricts(access));
}

function fileAccess(
  effect: FileEffect,
  operandOf: number | undefined,
  rules: Rules,
  cwd: string,
): FileAccess | undefined {
  const { path, role, only, span } = effect;
  const word = path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;
  // Most words are no paths, and one look settles those that could name nothing elsewhere.
  if (only && !word.includes("/") && !/^\.(git|assent)$/i.test(word) && !entryAt(path)) return undefined;
  const place = resolvePlace(path, "/");
  const entry = entryAt(place.realPath);
  const folder = entry?.isDirectory() || effect.folder || /\/\.?$/.test(path);
  const access: FileAccess = {
    action: role === "write" ? "file_write" : "file_read",
    resource: place.path,
    realPath: place.realPath,
    span,
    ...(operandOf !== undefined && { operandOf }),
    ...(folder && { folder }),
    ...(role === "names" && { extent: "names" }),
    ...((only === "guess" || only === "mention") && { unsure: "named" }),
  };
  if (only === "mention")
    return entry && !folder && (rules.restricts(access) || touchesState(access, rules.places)) ? access : undefined;
  if (only !== "guess") return entry || !only || effect.folder ? access : undefined;
  if (effect.tree && folder) return access;
  // `npm run build` does not mean the folder `build`.
  if (folder && /^[\w-]+$/.test(word) && inWorkspace(place.realPath, rules.places)) return undefined;
  return isNotable(access, word, entry !== undefined, rules) ? access : undefined;
}

/** The files below a tree that its own cover would not extend to. Marks the tree as walked, or as not. */
async function lookThrough(
  access: FileAccess,
  tree: Tree,
  from: Place | undefined,
  rules: Rules,
  budget: { entries: number },
): Promise<Access[]> {
  const { places } = rules;
  const { action, span, operandOf } = access;
  const inside = inWorkspace(access.realPath, places);
  const notable: FileAccess[] = [];
  const finished = await walk(from ?? { path: access.resource, realPath: access.realPath }, tree, budget, (found) => {
    const place = from ? resolvePlace(access.resource + found.name, "/") : found;
    const file: FileAccess = {
      action,
      resource: place.path,
      realPath: place.realPath,
      span,
      operandOf,
      unsure: "found",
    };
    const restricted = (!found.folder || action === "file_write") && rules.restricts(file);
    const special =
      action === "file_read"
        ? !found.folder && isSecret(file)
        : // Removing a nested repository runs nothing, but copying one in can.
          (from !== undefined || tree.include !== undefined) && protectedName(file, places) !== undefined;
    if (restricted || special || touchesState(file, places) || (inside && !inWorkspace(file.realPath, places)))
      notable.push(file);
    return !restricted && notable.length <= MAX_FOUND;
  });
  const restricted = notable.length > 0 && rules.restricts(notable.at(-1) as FileAccess);
  if (!finished && !restricted) access.extent = "unwalked";
  // A write that takes only some of a folder's files is judged by those that were found.
  else if (action === "file_read" || !(from ?? tree.include)) access.extent = "tree";
  if (restricted) return notable.slice(-1);
  if (finished || !tree.split) return notable;
  const why = "a file's name below it may split into other words";
  return [...notable, { action: "unknown", resource: access.resource, span, why, atMost: "file_write" }];
}

function effectsOf(
  command: string,
  disk: Disk,
  rules: Rules,
  env: Environment,
  signal?: AbortSignal,
): Effect[] | Promise<Effect[]> {
  try {
    return analyze(command, disk, FIRST_TRY_WORK);
  } catch (error) {
    if (!(error instanceof LongAnalysis)) throw error;
    const { realPathOf: _, ...places } = rules.places;
    const job = { kind: "command" as const, command, sources: rules.sources, places, env: env.overlay };
    return elsewhere(job, () => analyze(command, new Disk(rules, env)), signal);
  }
}

/** What a command line would run, read and write, with its paths resolved. */
export async function shellAccesses(
  command: string,
  rules: Rules,
  env: Environment,
  signal?: AbortSignal,
): Promise<Access[]> {
  const disk = new Disk(rules, env);
  const accesses: Access[] = [];
  const indexes = new Map<Effect | undefined, number>();
  const trees: [FileAccess, Tree, Place | undefined][] = [];
  const effects = await effectsOf(command, disk, rules, env, signal);
  for (const [index, effect] of effects.entries()) {
    if ((index + 1) % EFFECTS_BETWEEN_PAUSES === 0) await pace();
    if (effect.action !== "file") {
      indexes.set(effect, accesses.push(effect) - 1);
      continue;
    }
    const access = fileAccess(effect, indexes.get(effect.owner), rules, disk.cwd);
    if (!access) continue;
    accesses.push(access);
    const from = effect.from === undefined ? undefined : resolvePlace(effect.from, "/");
    if (effect.tree && (from ? entryAt(from.realPath)?.isDirectory() : access.folder))
      trees.push([access, effect.tree, from]);
  }
  const budget = { entries: MAX_ENTRIES };
  for (const [access, tree, from] of trees) accesses.push(...(await lookThrough(access, tree, from, rules, budget)));
  // Judging them is the next long stretch.
  if (accesses.length > EFFECTS_BETWEEN_PAUSES) await pause();
  return accesses;
}
