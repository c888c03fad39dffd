import { resolve } from "node:path";
import { Environment, type EnvOverlay } from "../core/environment.ts";
import type { ProjectInspection } from "../settings/trust.ts";

export type { ProjectInspection };

interface ProjectPlace {
  cwd?: string | undefined;
  env?: EnvOverlay | undefined;
}

const placeOf = ({ cwd = ".", env }: ProjectPlace) => ({ cwd: resolve(cwd), env: new Environment(env) });

/** What a project's own settings would add if `settingSources` named them, and whether a person agreed to that. */
export async function inspectProject(options: ProjectPlace = {}): Promise<ProjectInspection> {
  return (await import("../settings/trust.ts")).inspectProject(placeOf(options));
}

/** Remembers that a person agreed to the settings with this digest. */
export async function trustProject(options: ProjectPlace & { digest: string }): Promise<void> {
  return (await import("../settings/trust.ts")).trustProject({ ...placeOf(options), digest: options.digest });
}
