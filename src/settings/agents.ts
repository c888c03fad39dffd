import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { AgentDefinition } from "../core/agents.ts";
import { AssentError, messageOf } from "../core/errors.ts";
import { present } from "./files.ts";

const MAX_AGENT_FILES = 256;
const BUILT_IN_AGENTS = ["general-purpose", "explore", "plan"];

export type Agents = Map<string, AgentDefinition>;

function agentFiles(folder: string, warnings: string[]): string[] {
  if (!present(folder)) return [];
  try {
    const names = readdirSync(folder).filter((name) => /^(?!\.|readme\.md$).*\.md$/i.test(name));
    if (names.length > MAX_AGENT_FILES) throw new Error(`it has more than ${MAX_AGENT_FILES} agent files`);
    return names.sort().map((name) => join(folder, name));
  } catch (error) {
    warnings.push(`${folder}: Skipped, because it cannot be read (${messageOf(error)}).`);
    return [];
  }
}

/** The agents in a settings folder. A file that cannot be read gives no agent, which permits nothing. */
export async function readAgents(settingsFolder: string, warnings: string[]): Promise<Agents> {
  const agents: Agents = new Map();
  for (const path of agentFiles(join(settingsFolder, "agents"), warnings)) {
    const { readAgentFile } = await import("./agent-file.ts");
    try {
      const { name, agent } = await readAgentFile(path);
      if (agents.has(name)) warnings.push(`${path}: Skipped, because an earlier file also defines "${name}".`);
      else agents.set(name, agent);
    } catch (error) {
      const problem = error instanceof AssentError ? error.message : `${path}: ${messageOf(error)}.`;
      warnings.push(`${problem} The agent is skipped.`);
    }
  }
  return agents;
}

/** A rule such as `Task(Explore)` was written for the agent that already has the name. */
export function replacesAgent(name: string, existing: Agents): boolean {
  return [...BUILT_IN_AGENTS, ...existing.keys()].some((other) => other.toLowerCase() === name.toLowerCase());
}

/** Its own model could send the conversation to another provider. */
export function choosesModel({ model }: AgentDefinition): boolean {
  return model !== undefined && model !== "inherit";
}
