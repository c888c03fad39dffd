import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entryAt, resolvePlace } from "../workspace/paths.ts";

const MAX_FILE_BYTES = 1024 * 1024;

/** A path that decides what git runs. It need not exist. */
export type Control =
  /** `scripts` is a folder of the project that `core.hooksPath` names. */
  | { path: string; kind: "hooks" | "scripts" | "config" | "commondir" }
  /** A `.git` that leads to `target`. */
  | { path: string; kind: "link"; target: string };

/** Empty for anything but a small, readable file: a command may have left a FIFO there. */
export function smallText(path: string): string {
  const entry = entryAt(path);
  try {
    return entry?.isFile() && entry.size <= MAX_FILE_BYTES ? readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

const real = (path: string, base: string, home?: string): string => resolvePlace(path, base, home).realPath;

/** Where a `.git` leads: it is a folder, or a file that names one. */
function gitFolder(dotGit: string): string {
  const path = real(dotGit, "/");
  const target = /^gitdir: (.+)/.exec(smallText(path))?.[1];
  return target ? real(target, dirname(dotGit)) : path;
}

const commonFolder = (folder: string): string => real(smallText(join(folder, "commondir")).trim() || ".", folder);

function valuesOf(key: string, config: string): string[] {
  const lines = config.matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*"?([^"#;\\r\\n]+)`, "gim"));
  return [...lines].map(([, value = ""]) => value.trim());
}

/** The `.git` of the repository that holds this folder. */
export function enclosingRepository(folder: string): string | undefined {
  if (entryAt(join(folder, ".git"))) return join(folder, ".git");
  return folder === "/" ? undefined : enclosingRepository(dirname(folder));
}

/** The folder that a commit writes to. A `.git` that leads elsewhere counts only if that place points back to it. */
export function storageOf(dotGit: string): string | undefined {
  const folder = gitFolder(dotGit);
  if (folder === dotGit) return entryAt(join(folder, "HEAD")) && folder;
  const worktree = smallText(join(folder, "gitdir")).trim();
  if (worktree && real(worktree, folder) === dotGit) {
    return commonFolder(folder) === dirname(dirname(folder)) ? commonFolder(folder) : undefined;
  }
  const trees = valuesOf("worktree", smallText(join(folder, "config")));
  return trees.some((tree) => real(tree, folder) === dirname(dotGit)) ? folder : undefined;
}

/** The controls of a repository, its worktrees and its submodules. */
export function controlsOf(dotGit: string, home: string): Control[] {
  const own = gitFolder(dotGit);
  const common = commonFolder(own);
  const controls: Control[] = own === dotGit ? [] : [{ path: dotGit, kind: "link", target: own }];
  if (!entryAt(own)?.isDirectory()) return controls;
  controls.push(...[...new Set([own, common])].flatMap(folderControls));

  const config = join(common, "config");
  const texts = [config, join(home, ".gitconfig")].map(smallText);
  for (const path of texts.flatMap((text) => valuesOf("hooksPath", text))) {
    const hooks = real(path, dirname(dotGit), home);
    // Husky's stubs in `.husky/_` run the scripts beside that folder.
    if (entryAt(hooks)) controls.push({ path: basename(hooks) === "_" ? dirname(hooks) : hooks, kind: "scripts" });
    else controls.push({ path: hooks, kind: "hooks" });
  }
  for (const path of valuesOf("path", texts[0] as string)) {
    controls.push({ path: real(path, common, home), kind: "config" });
  }
  return controls;
}

function folderControls(folder: string): Control[] {
  const controls: Control[] = [
    { path: join(folder, "config.worktree"), kind: "config" },
    { path: join(folder, "commondir"), kind: "commondir" },
  ];
  if (commonFolder(folder) === folder || entryAt(join(folder, "config"))) {
    controls.push({ path: join(folder, "hooks"), kind: "hooks" }, { path: join(folder, "config"), kind: "config" });
  }
  return controls.concat(["worktrees", "modules"].flatMap((name) => nestedControls(join(folder, name))));
}

/** A submodule's name may have slashes, so its folder lies at any depth. */
function nestedControls(parent: string): Control[] {
  if (!entryAt(parent)?.isDirectory()) return [];
  if (entryAt(join(parent, "HEAD"))?.isFile() && !/\/(worktrees|modules)$/.test(parent)) return folderControls(parent);
  return namesIn(parent).flatMap((name) => nestedControls(join(parent, name)));
}
