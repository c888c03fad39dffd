import { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import { jsonCopy } from "../core/json.ts";
import { offeredName } from "../core/mcp.ts";
import type { Arguments } from "../core/messages.ts";
import { didYouMean } from "../core/nearest.ts";
import type { Rules, Situation } from "../core/rules.ts";
import { problemsWith } from "../core/schema.ts";
import { BUILT_IN_TOOLS, builtInName } from "../core/tool-names.ts";
import { type GatedTool, isMcpTool } from "../engine/gated-tool.ts";
import { withGrants } from "../engine/grants.ts";
import { isListed, sandboxSituation } from "../engine/judge.ts";
import type { SessionConfig } from "../log/entries.ts";
import { fold } from "../log/fold.ts";
import { lintRules } from "../policy/lint.ts";
import { compileRules } from "../policy/rules.ts";
import { configOf, groundOf, requireFolders, storedConfig } from "./config.ts";
import { checkOptions } from "./options.ts";
import { readEntries, storeOf } from "./stores.ts";
import { builtInTools } from "./toolbox.ts";
import type { Policy, PolicyCheck, SessionOptions } from "./types.ts";

/** Judges calls as a session with these options and a callback would: no model, no MCP connection, nothing run. */
export async function createPolicy(given?: SessionOptions): Promise<Policy> {
  const options = checkOptions(given);
  const env = new Environment(options.env);
  const store = await storeOf(options);
  const stored = options.resume === undefined ? undefined : fold(await readEntries(options.resume, options));
  const config = configOf(options, stored && storedConfig(stored));
  requireFolders(config);
  const { settings, sources, places } = await groundOf(config, env, store);
  const base = compileRules(sources, places);
  const grants = [
    ...(stored?.grants ?? []),
    ...(await store.grants({ cwd: places.cwd.realPath, tenant: stored?.tenant ?? options.tenant })),
  ];
  const storedMode =
    stored?.mode === "bypassPermissions" && !options.allowDangerouslySkipPermissions ? undefined : stored?.mode;
  const situation = {
    mode: options.permissionMode ?? storedMode ?? "default",
    sandbox: sandboxSituation(config.sandbox),
  };
  return {
    warnings: [...settings.warnings, ...base.warnings],
    settingsFiles: settings.files,
    check: checker({ config, env, rules: withGrants(base, grants), situation, readsOnly: inProcessReaders(options) }),
    lint: () => lintRules(sources, places),
  };
}

function inProcessReaders({ mcpServers = {} }: SessionOptions): (name: string) => boolean {
  const names = Object.entries(mcpServers).flatMap(([server, config]) =>
    config.type === "sdk"
      ? config.instance.tools.flatMap((tool) =>
          tool.annotations?.readOnlyHint ? offeredName(`mcp__${server}__${tool.name}`) : [],
        )
      : [],
  );
  return (name) => names.includes(name);
}

interface Checking {
  config: SessionConfig;
  env: Environment;
  rules: Rules;
  situation: Situation;
  readsOnly(mcpTool: string): boolean;
}

const refusal = (reason: string): PolicyCheck => ({
  behavior: "deny",
  basis: "limit",
  reason,
  accesses: [],
  suggestions: [],
});

export function checker({ config, env, rules, situation, readsOnly }: Checking): Policy["check"] {
  const tools = builtInTools(config);
  const context = { rules, env, seen: new Map() };
  const find = (name: string): Pick<GatedTool, "inputSchema" | "prepare"> | undefined => {
    if (!isListed(name, config.tools)) return undefined;
    if (!isMcpTool({ name })) return tools.find((tool) => tool.name === name);
    return {
      inputSchema: ANY_OBJECT,
      prepare: () => ({
        resource: name,
        accesses: [{ action: "use_tool", resource: name, readOnly: readsOnly(name) }],
      }),
    };
  };
  return async (toolName, given) => {
    const name = builtInName(toolName) ?? (isMcpTool({ name: toolName }) ? offeredName(toolName) : toolName);
    const tool = find(name);
    if (!tool)
      return refusal(
        `There is no tool named "${name}" here.${builtInName(name) ? "" : didYouMean(name, BUILT_IN_TOOLS)}`,
      );
    try {
      const input: Arguments = jsonCopy(given, "The input");
      const problem = problemsWith(input, tool.inputSchema);
      if (problem) return refusal(`The input is not valid. ${problem}`);
      const call = { tool: name, accesses: (await tool.prepare(input, context)).accesses };
      const verdict = rules.decide(call, situation);
      return { ...verdict, suggestions: rules.suggest(call, situation, verdict) };
    } catch (error) {
      return refusal(messageOf(error));
    }
  };
}

const ANY_OBJECT = { type: "object" };
