import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Environment } from "../core/environment.ts";
import type { Places, RuleSource } from "../core/rules.ts";
import type { Settings } from "../core/settings.ts";
import type { Store } from "../core/store.ts";
import type { SessionConfig } from "../log/entries.ts";
import { hasUnfinishedWork, type SessionState } from "../log/state.ts";
import { loadSettings } from "../settings/index.ts";
import { findPlaces } from "../workspace/paths.ts";
import { badOption } from "./options.ts";
import type { SessionOptions } from "./types.ts";

const KEPT_AS_GIVEN = [
  "allowedTools",
  "askTools",
  "disallowedTools",
  "allowReads",
  "tools",
  "sandbox",
  "settingSources",
  "noMcp",
  "onlyExplicitMcpServers",
  "approvalTimeoutMs",
  "connection",
  "effort",
  "systemPrompt",
  "appendSystemPrompt",
  "agents",
] as const satisfies (keyof SessionConfig)[];

const READING_TOOLS = ["Read", "Glob", "Grep"];

/** Unfinished work belongs to its own folder, wherever the session was opened since. */
export const storedConfig = (state: SessionState): SessionConfig =>
  state.terms && hasUnfinishedWork(state) ? { ...state.config, cwd: state.terms.cwd } : state.config;

/** The options laid over what the log holds, so that leaving one out never loosens a resumed session. */
export function configOf(options: SessionOptions, stored?: SessionConfig): SessionConfig {
  const cwd = resolve(options.cwd ?? stored?.cwd ?? ".");
  const config: SessionConfig = { ...stored, cwd };
  for (const key of KEPT_AS_GIVEN) {
    const value = options[key];
    if (value !== undefined)
      Object.assign(config, { [key]: typeof value === "object" ? structuredClone(value) : value });
  }
  if (options.additionalDirectories)
    config.additionalDirectories = options.additionalDirectories.map((path) => resolve(cwd, path));
  if (options.settings) config.settings = [options.settings].flat().map((path) => resolve(cwd, path));
  return config;
}

export function requireFolders({ cwd, additionalDirectories = [] }: SessionConfig): void {
  for (const path of [cwd, ...additionalDirectories]) {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) continue;
    throw badOption(
      `The folder ${path} does not exist. Create it, or correct "${path === cwd ? "cwd" : "additionalDirectories"}".`,
    );
  }
}

export interface Ground {
  settings: Settings;
  sources: RuleSource[];
  places: Places;
}

/** What rules are compiled from. `unattended` adds the reads that work with nothing configured. */
export async function groundOf(
  config: SessionConfig,
  env: Environment,
  store: Store,
  unattended: (settings: Settings) => boolean = () => false,
): Promise<Ground> {
  const { cwd, additionalDirectories = [], allowedTools, askTools, disallowedTools } = config;
  const settings = await loadSettings({ cwd, env, sources: config.settingSources, files: config.settings ?? [] });
  const stateFolders = [...new Set([env.assentHome, store.folder ?? env.assentHome])];
  const places = findPlaces({
    cwd,
    additionalDirectories,
    home: env.home,
    stateFolders,
    settingsFiles: settings.files,
  });
  const sources: RuleSource[] = [
    { source: "allowedTools", allow: allowedTools },
    { source: "askTools", ask: askTools },
    { source: "disallowedTools", deny: disallowedTools },
    ...settings.rules,
  ];
  if (config.allowReads)
    sources.push({ source: "default", builtIn: true, allow: [...READING_TOOLS, "Bash(@read-only)"] });
  else if (config.allowReads === undefined && !allowedTools?.length && unattended(settings))
    sources.push({ source: "default", builtIn: true, allow: READING_TOOLS });
  return { settings, sources, places };
}
