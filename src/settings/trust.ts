import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Environment } from "../core/environment.ts";
import { AssentError } from "../core/errors.ts";
import { choosesModel, readAgents, replacesAgent } from "./agents.ts";
import { present } from "./files.ts";
import { projectLocations } from "./locations.ts";

interface Project {
  cwd: string;
  env: Environment;
}

export interface ProjectInspection {
  /** Allow rules, and what agent files would gain. */
  allow: string[];
  hooks: string[];
  mcpServers: string[];
  /** Also true where there is nothing to trust. */
  trusted: boolean;
  digest: string;
}

const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");

function recordOf({ cwd, env }: Project, digest: string): { path: string; text: string } {
  const project = realpathSync.native(cwd);
  return { path: join(env.assentHome, "trust", `${sha256(project)}.json`), text: JSON.stringify({ project, digest }) };
}

async function agentPowers(folder: string, env: Environment): Promise<string[]> {
  const agents = await readAgents(folder, []);
  const own = await readAgents(env.assentHome, []);
  return [...agents].flatMap(([name, agent]) => [
    ...(replacesAgent(name, own) ? [`Task(${name}) runs the project's agent of that name`] : []),
    ...(choosesModel(agent) ? [`Task(${name}) uses the model ${agent.model}`] : []),
  ]);
}

/** What a project's settings would add if trusted, and whether the user has trusted exactly that. */
export async function inspectProject(project: Project): Promise<ProjectInspection> {
  const allows = new Set<string>();
  const hooks: string[] = [];
  const mcpServers: string[] = [];
  for (const { scope, folder, files } of projectLocations(project.cwd, project.env)) {
    for (const path of files) {
      const { readSettingsFile } = await import("./settings-file.ts");
      const added = (await readSettingsFile(path)).trusted();
      for (const { rule } of added.rules.allow) allows.add(rule);
      for (const { event, matcher, command } of added.hooks) {
        hooks.push(`${event}${matcher ? ` ${JSON.stringify(matcher)}` : ""}: ${command ?? "(asks you)"}`);
      }
      // All of it is shown, since a variable such as NODE_OPTIONS runs code as surely as the command does.
      for (const [name, config] of added.mcpServers) mcpServers.push(`${name}: ${JSON.stringify(config)}`);
    }
    if (scope === "project") for (const power of await agentPowers(folder, project.env)) allows.add(power);
  }

  const allow = [...allows];
  const digest = sha256(JSON.stringify([allow.toSorted(), hooks, mcpServers]));
  if (allow.length + hooks.length + mcpServers.length === 0) return { allow, hooks, mcpServers, trusted: true, digest };
  const { path, text } = recordOf(project, digest);
  return { allow, hooks, mcpServers, trusted: present(path) && readFileSync(path, "utf8") === text, digest };
}

/** `digest` binds the trust to what the person was shown. */
export async function trustProject({ digest, ...project }: Project & { digest: string }): Promise<void> {
  if ((await inspectProject(project)).digest !== digest) {
    throw new AssentError(
      "invalid_settings",
      `The settings in ${project.cwd} are not the ones that were inspected. Inspect them again, and pass that digest.`,
    );
  }
  const { path, text } = recordOf(project, digest);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, text, { mode: 0o600 });
}
