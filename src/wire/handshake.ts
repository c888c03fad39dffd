import type { HookCallback, Hooks } from "../core/hooks.ts";
import type { Arguments } from "../core/messages.ts";
import type { SessionOptions } from "../index.ts";
import type { Client } from "./client.ts";
import { fields, listOf, mapOf, OBJECT, TEXT, withoutNulls } from "./messages.ts";
import { canUseToolOf } from "./permissions.ts";
import { TOOL_DEFINITIONS, withClientTools } from "./servers.ts";

interface HookEntry {
  matcher?: string | null;
  hookCallbackIds: string[];
  timeout?: number | null;
}

const HOOK_ENTRY = fields({ hookCallbackIds: listOf(TEXT) }, { matcher: TEXT, timeout: { type: "number" } });

export const HANDSHAKE = fields(
  {},
  {
    hooks: mapOf(listOf(HOOK_ENTRY)),
    sdkManagedPermissions: { type: "boolean" },
    sdkMcpServers: listOf(TEXT),
    sdkMcpToolDefinitions: TOOL_DEFINITIONS,
    mcpServers: mapOf(OBJECT),
    options: OBJECT,
    session: { type: "boolean" },
  },
);

const RULE_LISTS = ["allowedTools", "askTools", "disallowedTools"] as const;

function hookOf(client: Client, id: string): HookCallback {
  return async (input, toolUseId, { signal }) =>
    withoutNulls(
      await client.ask({ subtype: "hook_callback", callback_id: id, input, tool_use_id: toolUseId }, signal),
    );
}

function hooksOf(client: Client, declared: Record<string, HookEntry[]>): Hooks {
  return Object.fromEntries(
    Object.entries(declared).map(([event, entries]) => [
      event,
      entries.map(({ matcher, hookCallbackIds, timeout }) => ({
        matcher,
        timeout: timeout ?? undefined,
        hooks: hookCallbackIds.map((id) => hookOf(client, id)),
      })),
    ]),
  );
}

/** The flags' options with the handshake's laid over them. What runs in the client becomes a function that asks it. */
export async function optionsOf(client: Client, flags: SessionOptions, handshake: Arguments): Promise<SessionOptions> {
  const given = withoutNulls(handshake);
  const { systemPrompt, appendSystemPrompt, settingSources, agents } = given;
  const options: SessionOptions = {
    ...flags,
    ...withoutNulls({ systemPrompt, appendSystemPrompt, settingSources, agents, ...given.options }),
  };
  // Replacing a list could drop a deny that whoever started the process relies on.
  for (const list of RULE_LISTS) {
    if (flags[list] && given.options?.[list]) options[list] = flags[list].concat(given.options[list]);
  }
  if (given.sdkManagedPermissions) options.canUseTool = canUseToolOf(client);
  if (given.hooks) options.hooks = hooksOf(client, given.hooks);

  const named: string[] = [...(given.sdkMcpServers ?? []), ...Object.keys(given.sdkMcpToolDefinitions ?? {})];
  const servers = {
    ...Object.fromEntries(named.map((name) => [name, { type: "sdk" }])),
    ...flags.mcpServers,
    ...given.options?.mcpServers,
    ...given.mcpServers,
  };
  if (Object.keys(servers).length > 0) {
    options.mcpServers = await withClientTools(client, servers, given.sdkMcpToolDefinitions);
  }
  return options;
}
