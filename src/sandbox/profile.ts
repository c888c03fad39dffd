import { dirname, join } from "node:path";
import type { Places } from "../core/rules.ts";
import type { Confinement, Extent } from "../policy/confinement.ts";
import { below } from "../policy/path-pattern.ts";
import { entryAt, resolvePlace } from "../workspace/paths.ts";
import { type Control, controlsOf, enclosingRepository, storageOf } from "./git.ts";
import type { Placeholders } from "./placeholders.ts";
import type { Finding } from "./survey.ts";

/** Real paths that exist. Whatever is not listed can be read and not written. */
export interface Profile {
  writable: string[];
  readOnly: string[];
  hidden: string[];
}

/** What is on the disk at one moment. */
export interface Scene {
  findings: Finding[];
  controls: Control[];
  /** The git folders of the workspace, wherever they lie. */
  storage: string[];
  /** Where each control and settings folder that exists leads. */
  targets: Map<string, string>;
}

/** In the home folder. docs/sandbox.md lists these. */
const CREDENTIALS = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".snowflake", ".snowsql", ".password-store", ".docker/config.json"],
  ...[".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".vault-token", ".cargo/credentials.toml"],
  ...[".config/gcloud", ".config/gh", ".config/git/credentials", ".config/snowflake", ".local/share/keyrings"],
  ...[".terraform.d/credentials.tfrc.json", ".claude/.credentials.json", ".codex/auth.json", "Library/Keychains"],
];

/** These matter when the home folder is in the workspace. */
const START_UP = [
  ".bashrc",
  ".bash_profile",
  ".profile",
  ".zshrc",
  ".zshenv",
  ".zprofile",
  ".gitconfig",
  ".config/git",
];

/** Each is a mount, and bubblewrap takes about 3,000 with the folders that lead to them. */
const MAX_PATHS = 1000;

export const within = (folders: readonly string[], path: string): boolean =>
  folders.some((folder) => below(folder, path) !== undefined);

const real = (path: string): string => resolvePlace(path, "/").realPath;

function outermost(paths: Iterable<string>): string[] {
  const all = new Set(paths);
  const isCovered = (path: string): boolean => path !== "/" && (all.has(dirname(path)) || isCovered(dirname(path)));
  return [...all].filter((path) => !isCovered(path));
}

/** The trees to look through: the workspace, and the folders outside it that rules with wildcards start from. */
export function treesOf({ restrictions }: Confinement, places: Places): Extent[] {
  const roots = outermost(places.roots.map(({ realPath }) => realPath));
  const outside = restrictions
    .extents()
    .filter(({ path, depth }) => depth > 0 && !within(roots, path) && !(path === "/" && depth > 1))
    .filter(({ path }) => !within(["/proc", "/sys", "/dev"], path) && entryAt(path));
  return [...roots.map((path) => ({ path, depth: Infinity })), ...outside.map(({ path, depth }) => ({ path, depth }))];
}

export function sceneOf(findings: Finding[], places: Pick<Places, "roots" | "home">): Scene {
  const enclosing = places.roots.flatMap(({ realPath }) => enclosingRepository(realPath) ?? []);
  const nested = findings.flatMap(({ kind, path }) => (kind === "repository" ? path : []));
  const controls = [...new Set([...enclosing, ...nested])].flatMap((path) => controlsOf(path, places.home.realPath));
  const guarded = [...controls, ...findings.filter(({ kind }) => kind === "settings")];
  const targets = new Map(guarded.filter(({ path }) => entryAt(path)).map(({ path }) => [path, real(path)]));
  return { findings, controls, targets, storage: enclosing.flatMap((path) => storageOf(path) ?? []) };
}

function writablePaths(confinement: Confinement, places: Places, scene: Scene, placeholders: Placeholders): string[] {
  const paths = [...places.roots.map(({ realPath }) => realPath), ...scene.storage];
  // An allow must cover the real path, so one that leads through a link opens nothing.
  paths.push(...confinement.writableByRule().filter((path) => real(path) === path));
  for (const { realPath, folder } of confinement.writtenOutside()) {
    if (within(paths.filter(entryAt), realPath)) continue;
    if (folder) placeholders.folder(realPath);
    else placeholders.file(realPath);
    paths.push(realPath);
  }
  return outermost(paths.filter(entryAt));
}

export function profileOf(
  confinement: Confinement,
  places: Places,
  scene: Scene,
  { readOnly, placeholders }: { readOnly: boolean; placeholders: Placeholders },
): Profile {
  const writable = readOnly ? [] : writablePaths(confinement, places, scene, placeholders);
  const limited = { hidden: new Set<string>(), "read-only": new Set<string>() };
  const keepFree = (path: string): void => {
    if (within(writable, real(path))) placeholders.folder(real(path));
  };
  const judge = (path: string, credential = false): void => {
    if (!entryAt(path)) return;
    const place = resolvePlace(path, "/");
    const limit = confinement.limitOn(place, entryAt(place.realPath)?.isDirectory() === true, credential);
    if (limit) limited[limit].add(place.realPath);
  };

  for (const { path, depth, keptFree } of confinement.restrictions.extents()) {
    if (depth === 0 && keptFree) keepFree(path);
    judge(path);
  }
  for (const path of writable) judge(path);
  for (const name of CREDENTIALS) judge(join(places.home.realPath, name), true);
  for (const { realPath } of places.state) {
    keepFree(realPath);
    limited.hidden.add(realPath);
  }
  for (const path of places.roots.map(({ realPath }) => join(realPath, ".assent"))) {
    keepFree(path);
    limited["read-only"].add(real(path));
  }
  for (const name of START_UP) limited["read-only"].add(real(join(places.home.realPath, name)));
  for (const { realPath } of places.settingsFiles) limited["read-only"].add(realPath);
  for (const { path, kind } of scene.controls) {
    if (kind === "hooks") keepFree(path);
    limited["read-only"].add(real(path));
  }
  for (const { path, kind } of scene.findings) {
    if (kind === "restricted") judge(path);
    else if (kind === "closed") limited.hidden.add(path);
    else if (kind === "settings") limited["read-only"].add(real(path));
  }

  const hidden = outermost([...limited.hidden].filter(entryAt));
  const frozen = outermost([...limited["read-only"]].filter(entryAt));
  const profile = {
    writable: writable.filter((path) => !within(frozen, path) && !limited.hidden.has(path)),
    readOnly: frozen.filter((path) => within(writable, path)),
    hidden,
  };
  const count = profile.hidden.length + profile.readOnly.length;
  if (count > MAX_PATHS) {
    throw new Error(`the rules single out ${count} paths, and it can guard ${MAX_PATHS}. Name their folders instead`);
  }
  return profile;
}
