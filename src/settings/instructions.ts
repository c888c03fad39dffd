import { existsSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join, relative, sep } from "node:path";
import type { Place } from "../core/rules.ts";
import { readStart } from "./files.ts";

const MAX_BYTES = 64 * 1024;

/** From `cwd` up to the repository's root. Outside a repository, `cwd` alone. */
function foldersUpFrom(cwd: string): string[] {
  const folders: string[] = [];
  for (let folder = cwd; folder !== folders.at(-1); folder = dirname(folder)) {
    folders.push(folder);
    if (existsSync(`${folder}/.git`)) return folders;
  }
  return [cwd];
}

function isWorkingFile(root: string, realPath: string): boolean {
  const inside = relative(realpathSync.native(root), realPath);
  return !isAbsolute(inside) && !inside.split(sep).some((part) => part === ".." || part.toLowerCase() === ".git");
}

/** The AGENTS.md files from the repository's root down to `cwd`. The nearest have first call on the space. */
export function readInstructions(cwd: string, mayRead: (file: Place) => boolean): string | undefined {
  const folders = foldersUpFrom(cwd);
  const sections = new Map<string, string>();
  let room = MAX_BYTES;
  for (const path of folders.map((folder) => join(folder, "AGENTS.md")).filter(existsSync)) {
    try {
      const realPath = realpathSync.native(path);
      if (sections.has(realPath) || !isWorkingFile(folders.at(-1) as string, realPath)) continue;
      if (!mayRead({ path, realPath })) continue;
      const { bytes, whole } = readStart(realPath, room);
      room -= bytes.length;
      const text = new TextDecoder().decode(bytes).trim() + (whole ? "" : "\n[Cut off here. The file has the rest.]");
      if (text.includes("\0"))
        sections.set(realPath, `${path} holds instructions, but is not UTF-8. Open it with Read first.`);
      else if (text) sections.set(realPath, `Instructions from ${path}:\n\n${text}`);
    } catch {
      // Instructions are advice: a session starts without those that cannot be read.
    }
  }
  return [...sections.values()].reverse().join("\n\n") || undefined;
}
