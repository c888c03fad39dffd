import { isDeepStrictEqual } from "node:util";
import { Environment } from "../core/environment.ts";
import type { CortexCodeEvent } from "../core/events.ts";
import { uuid } from "../core/ids.ts";
import type { McpHub } from "../core/mcp.ts";
import type { Rules } from "../core/rules.ts";
import type { Settings } from "../core/settings.ts";
import type { Store } from "../core/store.ts";
import { abandonTurn, modeChange } from "../engine/advance.ts";
import { compileHooks, deadMatcherWarnings } from "../engine/hooks.ts";
import { BUILT_IN_PROMPT, describeSurroundings } from "../engine/prompt.ts";
import { Session, type SessionParts } from "../engine/session.ts";
import { BUILT_IN_AGENTS } from "../engine/task-tool.ts";
import { type Entry, type Fact, LOG_VERSION, type ModelChoice, type SessionConfig } from "../log/entries.ts";
import { fold } from "../log/fold.ts";
import { indexOfMessage } from "../log/fork.ts";
import type { SessionState } from "../log/state.ts";
import { compileRules } from "../policy/rules.ts";
import { readInstructions } from "../settings/instructions.ts";
import { memoryStore } from "../stores/memory.ts";
import { pace } from "../workspace/pace.ts";
import { configOf, groundOf, requireFolders, storedConfig } from "./config.ts";
import { findHistory, type History } from "./history.ts";
import { Models } from "./models.ts";
import { shellFor } from "./sandbox.ts";
import { storeOf } from "./stores.ts";
import { askThroughTool, builtInTools, toolbox } from "./toolbox.ts";
import type { SessionOptions } from "./types.ts";

export interface Host {
  emit(event: CortexCodeEvent): void;
  warn(text: string): void;
}

export interface Opened {
  engine: Session;
  models: Models;
  servers: { hub?: McpHub | undefined; open(): Promise<McpHub>; close(): Promise<void> };
  resumed: boolean;
}

/** Wires a session together. If any part fails, nothing is left open or held. */
export async function openSession(options: SessionOptions, host: Host): Promise<Opened> {
  await pace();
  const store = await storeOf(options);
  const history = await findHistory(options, store);
  const undo: (() => unknown)[] = [() => history?.lease?.release()];
  try {
    return await wire(options, host, store, history, undo);
  } catch (error) {
    await Promise.allSettled(undo.map((step) => step()));
    throw error;
  }
}

async function wire(
  options: SessionOptions,
  host: Host,
  shared: Store,
  history: History | undefined,
  undo: (() => unknown)[],
): Promise<Opened> {
  const at = Date.now();
  const entries: Entry[] = history?.entries ?? [
    { type: "session", version: LOG_VERSION, id: options.sessionId ?? uuid(), tenant: options.tenant, at },
  ];
  const rewindTo =
    history?.lease && options.resumeSessionAt ? indexOfMessage(entries, options.resumeSessionAt) : undefined;
  const state = fold(entries);
  const config = configOf(options, history && storedConfig(state));
  requireFolders(config);

  const env = new Environment(options.env && { ...options.env });
  const promptTool = options.permissionPromptToolName;
  const hasApprover = (settings: Settings): boolean =>
    !!(
      options.canUseTool ||
      promptTool ||
      options.hooks?.PermissionRequest?.length ||
      settings.hooks.PermissionRequest?.length
    );
  const { settings, sources, places } = await groundOf(config, env, shared, (loaded) => !hasApprover(loaded));
  const rules = compileRules(sources, places);
  const hooks = compileHooks([options.hooks, settings.hooks]);
  const agents = agentsOf(config, settings, rules);
  const models = new Models(env, config.connection);
  const model = await chooseModel(options, state, models);
  const shell = await shellFor(config, env, rules);
  undo.push(() => shell.close());
  const servers = await startServers(options, config, settings, env, host);
  undo.push(servers.close);

  const store = options.persistSession === false ? memoryStore() : shared;
  const lease =
    history?.lease ??
    (await store.create({ id: state.id, cwd: places.cwd.realPath, tenant: state.tenant, createdAt: at }, entries));
  undo.push(() => lease.release());

  const approvesPlans =
    hasApprover(settings) ||
    rules.decide({ tool: "ExitPlanMode", accesses: [PLAN_EXIT] }, { mode: "default" }).behavior === "allow";
  const surroundings = describeSurroundings(
    places,
    entries[0]?.at ?? at,
    readInstructions(config.cwd, (file) => rules.mayRead(file, "Read", { mode: "default" })),
  );
  const { maxTurns, outputFormat } = options;
  const schema = outputFormat && JSON.parse(JSON.stringify(outputFormat.schema));
  const parts: SessionParts = {
    state,
    store,
    lease,
    env,
    rules,
    hooks,
    shell,
    agents,
    surroundings,
    systemPrompt: systemPromptOf(config, surroundings),
    canUseTool: promptTool ? askThroughTool(promptTool, () => servers.hub) : options.canUseTool,
    allowsBypass: options.allowDangerouslySkipPermissions === true,
    streamsPartials: options.includePartialMessages === true,
    waitsForSubagents: options.waitForSubagents === true,
    ...host,
    model: (choice) => models.get(choice),
    tools: toolbox(builtInTools(config, agents), config, () => ({
      mcp: servers.hub,
      // The model must not enter a plan mode that nothing can end.
      hidden: `${promptTool} ${!rules.removes("ExitPlanMode") && (approvesPlans || state.mode !== "default") ? "" : "EnterPlanMode"}`,
    })),
    terms: () => ({
      cwd: config.cwd,
      hooks: hooks.PreToolUse?.map(({ matcher }) => matcher) ?? [],
      inProcessTools: servers.hub?.inProcessTools() ?? [],
      maxTurns,
      schema,
    }),
  };
  const engine = new Session(parts);
  if (rewindTo !== undefined) await rewind(engine, entries, rewindTo);
  await engine.record([
    ...(isDeepStrictEqual(config, state.config) ? [] : [{ type: "config" as const, config }]),
    ...(model && model !== state.model ? [{ type: "model" as const, model }] : []),
    ...startingMode(options, engine),
  ]);

  const mcpTools = servers.hub?.tools().map(({ name }) => name) ?? [];
  for (const warning of [...settings.warnings, ...rules.warnings, ...deadMatcherWarnings(hooks, mcpTools)])
    host.warn(warning);
  return { engine, models, servers, resumed: history !== undefined };
}

const PLAN_EXIT = { action: "use_tool", resource: "ExitPlanMode", readOnly: true } as const;

function agentsOf(config: SessionConfig, settings: Settings, rules: Rules): SessionParts["agents"] {
  const own = Object.entries({ ...settings.agents, ...config.agents });
  // A deny that cannot be read stops the start, not the subagent.
  for (const [name, { disallowedTools }] of own) rules.with([{ source: `agent ${name}`, deny: disallowedTools }]);
  return own.length > 0 ? { ...BUILT_IN_AGENTS, ...Object.fromEntries(own) } : BUILT_IN_AGENTS;
}

/** A model that cannot be used fails the turn that needs it, so a session with none can still be opened and read. */
async function chooseModel(
  { model, connection }: SessionOptions,
  state: SessionState,
  models: Models,
): Promise<ModelChoice | undefined> {
  if (model === undefined && connection === undefined && state.model) return state.model;
  return models.choose(model).catch((error: unknown) => {
    if (typeof model === "object") throw error;
    return model || state.model ? { id: model ?? "auto", name: model ?? "auto" } : undefined;
  });
}

async function startServers(
  options: SessionOptions,
  config: SessionConfig,
  settings: Settings,
  env: Environment,
  { warn }: Host,
): Promise<Opened["servers"]> {
  const given = Object.entries(options.mcpServers ?? {}).map(([name, server]) => [
    name,
    { config: server, scope: "session" },
  ]);
  const wanted = config.noMcp
    ? {}
    : { ...(config.onlyExplicitMcpServers ? {} : settings.mcpServers), ...Object.fromEntries(given) };
  let opening: Promise<McpHub> | undefined;
  const servers: Opened["servers"] = {
    async open() {
      opening ??= import("../mcp/hub.ts").then(({ openMcp }) =>
        openMcp({ servers: wanted, cwd: config.cwd, env, warn }),
      );
      servers.hub = await opening;
      return servers.hub;
    },
    close: async () => (await opening)?.close(),
  };
  if (Object.keys(wanted).length > 0) await servers.open();
  return servers;
}

function systemPromptOf({ systemPrompt, appendSystemPrompt }: SessionConfig, surroundings: string): string {
  const base = typeof systemPrompt === "string" ? systemPrompt : `${BUILT_IN_PROMPT}\n\n${surroundings}`;
  const additions = [typeof systemPrompt === "object" && systemPrompt.append, appendSystemPrompt];
  return additions.reduce<string>((prompt, addition) => (addition ? `${prompt}\n\n${addition}` : prompt), base);
}

/** An open turn keeps its own mode: one that is given waits behind it. */
function startingMode({ permissionMode: mode }: SessionOptions, { state, parts }: Session): Fact[] {
  const bypassed = (state.plan?.returnTo ?? state.mode) === "bypassPermissions" && !parts.allowsBypass;
  const waits = state.turn !== undefined || state.queue.length > 0;
  if (mode && !waits)
    return mode === state.mode && !bypassed && !state.plan?.byModel ? [] : modeChange(state, mode, parts.allowsBypass);
  if (bypassed)
    parts.warn(
      "This session ran under bypassPermissions, which needs allowDangerouslySkipPermissions again. It now asks as usual.",
    );
  return [
    ...(bypassed ? modeChange(state, state.mode, false) : []),
    ...(mode ? [{ type: "queued" as const, item: { id: uuid(), kind: "mode" as const, mode } }] : []),
  ];
}

async function rewind(engine: Session, entries: Entry[], to: number): Promise<void> {
  await abandonTurn(engine, "superseded", "the conversation went back to an earlier point.");
  const entry: Entry = { type: "rewind", to, at: Date.now() };
  await engine.parts.lease.append([entry]);
  engine.state.main = fold([...entries, entry]).main;
}
