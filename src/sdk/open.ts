import { Environment } from "../core/environment.ts";
import type { CortexCodeEvent } from "../core/events.ts";
import { uuid } from "../core/ids.ts";
import type { Rules } from "../core/rules.ts";
import type { Settings } from "../core/settings.ts";
import type { Store } from "../core/store.ts";
import { compileHooks, deadMatcherWarnings } from "../engine/hooks.ts";
import { describeSurroundings } from "../engine/prompt.ts";
import { Session, type SessionParts } from "../engine/session.ts";
import { BUILT_IN_AGENTS } from "../engine/task-tool.ts";
import { type Entry, LOG_VERSION, type SessionConfig } from "../log/entries.ts";
import { apply, fold } from "../log/fold.ts";
import { indexOfMessage } from "../log/fork.ts";
import { compileRules } from "../policy/rules.ts";
import { readInstructions } from "../settings/instructions.ts";
import { memoryStore } from "../stores/memory.ts";
import { pace } from "../workspace/pace.ts";
import { configOf, groundOf, requireFolders, storedConfig } from "./config.ts";
import { findHistory, type History } from "./history.ts";
import { Models } from "./models.ts";
import { configFacts, modeFacts, modelFacts, rewind } from "./opening-facts.ts";
import { shellFor } from "./sandbox.ts";
import { Servers } from "./servers.ts";
import { storeOf } from "./stores.ts";
import { builtInTools, toolbox } from "./toolbox.ts";
import type { SessionOptions } from "./types.ts";

export interface Host {
  emit(event: CortexCodeEvent): void;
  warn(text: string): void;
}

export interface Opened {
  engine: Session;
  models: Models;
  servers: Servers;
  resumed: boolean;
}

/** About what it takes to open a session and send its first request. */
const OPENING_MS = 0.5;

/** What has been started so far. */
type Started = { close(): unknown }[];

/** Wires a session together. If any part fails, nothing is left open or held. */
export async function openSession(options: SessionOptions, host: Host): Promise<Opened> {
  await pace(OPENING_MS);
  const store = await storeOf(options);
  const history = await findHistory(options, store);
  const started: Started = [];
  try {
    return await wire(options, host, store, history, started);
  } catch (error) {
    await Promise.allSettled([history?.lease?.release(), ...started.map((part) => part.close())]);
    throw error;
  }
}

async function wire(
  options: SessionOptions,
  { emit, warn }: Host,
  shared: Store,
  history: History | undefined,
  started: Started,
): Promise<Opened> {
  const { sessionId, tenant, resumeSessionAt, permissionPromptToolName: promptTool, maxTurns, outputFormat } = options;
  const entries: Entry[] = history?.entries ?? [
    { type: "session", version: LOG_VERSION, id: sessionId ?? uuid(), tenant, at: Date.now() },
  ];
  const createdAt = entries[0]?.at ?? Date.now();
  const rewindTo = history?.lease && resumeSessionAt ? indexOfMessage(entries, resumeSessionAt) : undefined;
  const state = fold(entries);
  const config = configOf(options, history && storedConfig(state));
  requireFolders(config);

  const withheld = Object.fromEntries(shared.credentialVariables?.map((name) => [name, undefined]) ?? []);
  const env = new Environment({ ...withheld, ...options.env });
  const { settings, sources, places } = await groundOf(config, env, shared, isUnattended.bind(undefined, options));
  const rules = compileRules(sources, places);
  const hooks = compileHooks([options.hooks, settings.hooks]);
  const agents = agentsOf(config, settings, rules);
  const models = new Models(env, config.connection);
  const facts = [...configFacts(config, state), ...(await modelFacts(options, state, models))];
  const schema = outputFormat && JSON.parse(JSON.stringify(outputFormat.schema));

  const shell = await shellFor(config, env, rules);
  const servers = new Servers(config, env, warn);
  started.push(shell, servers);
  await servers.start(options.mcpServers, settings.mcpServers);
  const store = options.persistSession === false ? memoryStore() : shared;
  let lease = history?.lease;
  if (!lease) {
    // A new log begins with its rules, so that no crash leaves it without them.
    const opening = facts.splice(0).map((fact): Entry => Object.assign(fact, { at: Date.now() }));
    for (const entry of opening) apply(state, entry);
    const info = { id: state.id, cwd: places.cwd.realPath, tenant: state.tenant, createdAt };
    lease = await store.create(info, entries.concat(opening));
  }
  started.push({ close: lease.release.bind(lease) });

  const hasApprover = !isUnattended(options, settings);
  const engine = new Session({
    state,
    store,
    lease,
    env,
    rules,
    hooks,
    shell,
    agents,
    emit,
    warn,
    surroundings: describeSurroundings(
      places,
      createdAt,
      readInstructions(config.cwd, (file) => rules.mayRead(file, "Read", { mode: "default" })),
    ),
    canUseTool: promptTool ? servers.asCallback(promptTool) : options.canUseTool,
    allowsBypass: options.allowDangerouslySkipPermissions === true,
    streamsPartials: options.includePartialMessages === true,
    waitsForSubagents: options.waitForSubagents === true,
    model: (choice) => models.get(choice),
    tools: toolbox({ builtIn: builtInTools(config, agents), servers, state, rules, hasApprover, promptTool }),
    terms: () => ({
      cwd: config.cwd,
      hooks: hooks.PreToolUse?.map(({ matcher }) => matcher) ?? [],
      inProcessTools: servers.hub?.inProcessTools() ?? [],
      maxTurns,
      schema,
    }),
  });
  if (rewindTo !== undefined) await rewind(engine, entries, rewindTo);
  await engine.record([...facts, ...modeFacts(options, engine)]);

  const mcpTools = servers.hub?.tools().map(({ name }) => name) ?? [];
  for (const warning of [...settings.warnings, ...rules.warnings, ...deadMatcherWarnings(hooks, mcpTools)])
    warn(warning);
  return { engine, models, servers, resumed: history !== undefined };
}

function isUnattended({ canUseTool, permissionPromptToolName, hooks }: SessionOptions, settings: Settings): boolean {
  return !(
    canUseTool ||
    permissionPromptToolName ||
    hooks?.PermissionRequest?.length ||
    settings.hooks.PermissionRequest?.length
  );
}

function agentsOf(config: SessionConfig, settings: Settings, rules: Rules): SessionParts["agents"] {
  const own = Object.entries({ ...settings.agents, ...config.agents });
  // A deny that cannot be read stops the start, not the subagent.
  for (const [name, { disallowedTools }] of own) rules.with([{ source: `agent ${name}`, deny: disallowedTools }]);
  return own.length > 0 ? { ...BUILT_IN_AGENTS, ...Object.fromEntries(own) } : BUILT_IN_AGENTS;
}
