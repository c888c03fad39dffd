import type { AgentDefinition } from "./agents.ts";
import type { Hooks } from "./hooks.ts";
import type { McpScope, McpServerConfig } from "./mcp.ts";
import type { RuleSource } from "./rules.ts";

export type SettingSource = "user" | "project" | "local";

/** What the settings files hold, less the parts that `settingSources` does not trust. */
export interface Settings {
  /** The files that were loaded. */
  files: string[];
  rules: RuleSource[];
  /** Command hooks, as callbacks. */
  hooks: Hooks;
  mcpServers: Record<string, { config: McpServerConfig; scope: McpScope }>;
  agents: Record<string, AgentDefinition>;
  warnings: string[];
}

export interface SandboxOptions {
  /** Confined commands run unasked. Deny and ask rules still apply. */
  autoAllow?: boolean | undefined;
}

export interface SystemPromptPreset {
  type: "preset";
  preset?: string;
  append?: string;
}
