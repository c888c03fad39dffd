import type { Stats } from "node:fs";
import type { FileAccess } from "../core/access.ts";
import type { Place } from "../core/rules.ts";
import type { PrepareContext, Prepared } from "../core/tool.ts";
import { resolvePlace } from "../workspace/paths.ts";

export interface FilePlan extends Prepared {
  /** Resolved once, so that the rules, the reviewer and the tool all mean the same file. */
  file: Place;
}

export const FILE_PATH = {
  type: "string",
  minLength: 1,
  description: "Absolute, or relative to the working directory",
};

export function placeOf(path: string, { rules: { places } }: PrepareContext): Place {
  if (path.includes("\0")) throw new Error("A path cannot hold a NUL character.");
  return resolvePlace(path, places.cwd.path, places.home.path);
}

export function planFor(action: FileAccess["action"], file: Place): FilePlan {
  return { resource: file.path, file, accesses: [{ action, resource: file.path, realPath: file.realPath }] };
}

export function notAFile(path: string, stats: Stats | undefined): string {
  if (!stats) return `${path} does not exist. Use Glob to find the right path.`;
  if (stats.isDirectory()) return `${path} is a folder. Use Glob to list its files.`;
  return `${path} is not a regular file: it is a FIFO, a socket, a device or a loop of links.`;
}

export function sizeOf(bytes: number): string {
  return bytes < 1024 * 1024 ? `${bytes} bytes` : `${Number((bytes / 1024 / 1024).toFixed(2))} MB`;
}
