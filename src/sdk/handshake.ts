import type { CortexCodeEvent } from "../core/events.ts";
import { uuid } from "../core/ids.ts";
import { offeredTools } from "../engine/judge.ts";
import type { Agent } from "../engine/session.ts";
import { knownModels } from "../models/index.ts";
import type { Opened } from "./open.ts";
import type { QueryInitializationResult, SessionOptions } from "./types.ts";

const COMMANDS = [
  { name: "compact", description: "Replace the history with a summary", argumentHint: "[what to keep]" },
];

async function keySource({ engine }: Opened): Promise<string> {
  return (await engine.parts.model(engine.state.model).catch(() => undefined))?.keySource ?? "none";
}

export async function initEvent(opened: Opened, main: Agent, options: SessionOptions): Promise<CortexCodeEvent> {
  const { state, parts } = opened.engine;
  return {
    type: "system",
    subtype: "init",
    uuid: uuid(),
    session_id: state.id,
    cwd: options.cwd ?? state.config.cwd,
    model: state.model?.name ?? "auto",
    tools: offeredTools(main).map(({ name }) => name),
    mcp_servers: opened.servers.hub?.status().map(({ name, status }) => ({ name, status })) ?? [],
    permissionMode: state.turn ? state.mode : (options.permissionMode ?? state.mode),
    apiKeySource: await keySource(opened),
    agents: Object.keys(parts.agents),
    slash_commands: COMMANDS.map(({ name }) => name),
    sandbox: !!state.config.sandbox,
  };
}

export async function initializationResult(opened: Opened): Promise<QueryInitializationResult> {
  return {
    commands: structuredClone(COMMANDS),
    models: knownModels(),
    agents: Object.entries(opened.engine.parts.agents).map(([name, { description, model }]) => ({
      name,
      description,
      model,
    })),
    account: { apiKeySource: await keySource(opened) },
  };
}
