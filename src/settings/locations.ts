import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../core/environment.ts";
import type { SettingSource } from "../core/settings.ts";
import { present } from "./files.ts";

export interface Location {
  scope: SettingSource;
  folder: string;
  files: string[];
}

function existing(scope: SettingSource, folder: string, names: string[]): Location {
  return { scope, folder, files: names.map((name) => `${folder}/${name}`).filter(present) };
}

export function userLocation(env: Environment): Location {
  return existing("user", env.assentHome, ["mcp.json", "settings.json"]);
}

/** In the home folder, `.assent/settings.json` is the user's file and no project's. */
export function projectLocations(cwd: string, env: Environment): Location[] {
  const folder = join(cwd, ".assent");
  if (!present(folder)) return [];
  const local = existing("local", folder, ["settings.local.json"]);
  if (sameFolder(folder, env.assentHome)) return [local];
  return [existing("project", folder, ["mcp.json", "settings.json"]), local];
}

function sameFolder(one: string, other: string): boolean {
  try {
    return realpathSync.native(one) === realpathSync.native(other);
  } catch {
    return false;
  }
}
