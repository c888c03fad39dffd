import { resolve } from "node:path";
import type { Environment } from "../core/environment.ts";
import type { SettingSource, Settings } from "../core/settings.ts";
import { type Agents, choosesModel, readAgents, replacesAgent } from "./agents.ts";
import { invalid, present } from "./files.ts";
import { projectLocations, userLocation } from "./locations.ts";

const MAX_WARNINGS = 50;

export interface SettingsRequest {
  cwd: string;
  env: Environment;
  sources: SettingSource[] | undefined;
  /** Trusted in full. Relative to `cwd`. */
  files: string[];
}

interface ChosenFile {
  scope: SettingSource;
  trusted: boolean;
}

async function addFile(
  settings: Settings,
  path: string,
  { scope, trusted }: ChosenFile,
  request: SettingsRequest,
): Promise<void> {
  const { readSettingsFile } = await import("./settings-file.ts");
  const file = await readSettingsFile(path);
  const { rules, hooks, mcpServers, warnings } = trusted ? file.trusted() : file.untrusted;
  settings.files.push(path);
  settings.rules.push(rules);
  settings.warnings.push(...warnings.slice(0, MAX_WARNINGS));
  if (warnings.length > MAX_WARNINGS)
    settings.warnings.push(`${path}: ${warnings.length - MAX_WARNINGS} more warnings.`);
  if (!trusted && file.widens) {
    settings.warnings.push(
      `${path}: Only its deny and ask rules count. To trust its allows, hooks and MCP servers, name "${scope}" in settingSources.`,
    );
  }
  for (const [name, config] of mcpServers) settings.mcpServers[name] = { config, scope };
  if (hooks.length === 0) return;
  const { askInstead, commandHook } = await import("./command-hook.ts");
  for (const { event, matcher, command, timeout } of hooks) {
    settings.hooks[event] ??= [];
    const hook = command === undefined ? askInstead : commandHook(command, request.cwd, request.env);
    settings.hooks[event].push({ matcher, timeout, hooks: [hook] });
  }
}

function addUntrustedAgents(agents: Agents, found: Agents, warnings: string[]): void {
  const cure = 'unless settingSources names "project"';
  for (const [name, agent] of found) {
    if (replacesAgent(name, agents)) {
      warnings.push(`The project's agent "${name}" does not replace the one of that name ${cure}.`);
      continue;
    }
    if (choosesModel(agent)) warnings.push(`The project's agent "${name}" uses the session's model ${cure}.`);
    agents.set(name, { ...agent, model: undefined });
  }
}

/** Rules and hooks add up. Of two servers or agents with one name, the later file's counts. */
export async function loadSettings(request: SettingsRequest): Promise<Settings> {
  const { cwd, env, sources } = request;
  const settings: Settings = { files: [], rules: [], hooks: {}, mcpServers: {}, agents: {}, warnings: [] };
  const chosen = new Map<string, ChosenFile>();
  const agents: Agents = new Map();

  for (const { scope, folder, files } of [userLocation(env), ...projectLocations(cwd, env)]) {
    if (sources && !sources.includes(scope)) continue;
    const trusted = scope === "user" || sources !== undefined;
    for (const path of files) chosen.set(path, { scope, trusted });
    if (scope === "local") continue;
    const found = await readAgents(folder, settings.warnings);
    if (trusted) for (const [name, agent] of found) agents.set(name, agent);
    else addUntrustedAgents(agents, found, settings.warnings);
  }
  for (const file of request.files) {
    const path = resolve(cwd, file);
    if (!present(path)) throw invalid(path, "There is no such file. Check the path in the settings option.");
    chosen.set(path, { scope: chosen.get(path)?.scope ?? "user", trusted: true });
  }

  for (const [path, file] of chosen) await addFile(settings, path, file, request);
  settings.agents = Object.fromEntries(agents);
  return settings;
}
