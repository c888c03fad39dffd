import { messageOf } from "../core/errors.ts";
import { MAX_JSON_DEPTH, nestsDeeper, tooDeep } from "../core/json.ts";
import { offeredName, withChecksum } from "../core/mcp.ts";
import type { Arguments } from "../core/messages.ts";
import type { Tool } from "../core/tool.ts";
import type { ServerTool } from "./connection.ts";
import { toOutput } from "./results.ts";

const MAX_TOOLS = 2000;
const MAX_DESCRIPTION = 16_000;
/** Indenting can make deep JSON a hundred times as long. */
const MAX_INDENTED = 100_000;

/** A tool keeps its identity across sessions, so that its serialised form and its validator are shared. */
const adapted = new WeakMap<ServerTool, Tool>();

function shown(input: Arguments): string {
  const json = JSON.stringify(input);
  return json.length > MAX_INDENTED ? json : JSON.stringify(input, null, 2);
}

function adapt(name: string, source: ServerTool): Tool {
  const { readOnly } = source;
  return {
    name,
    description: source.description.slice(0, MAX_DESCRIPTION) || source.name,
    inputSchema: source.inputSchema,
    action: "execute_command",
    readOnly,
    prepare: (input) => ({
      resource: `${name}\nInput: ${shown(input)}`,
      accesses: [{ action: "use_tool", resource: name, readOnly }],
    }),
    async run(input, _prepared, { signal, callId }) {
      try {
        return toOutput(await source.call(input, { signal, toolUseID: callId }));
      } catch (error) {
        signal.throwIfAborted();
        return toOutput({ content: [{ type: "text", text: messageOf(error) }], isError: true });
      }
    },
  };
}

/** One server's tools, each under a name of its own that providers take. */
export function offerTools(server: string, sources: ServerTool[], warn: (text: string) => void): Tool[] {
  if (sources.length > MAX_TOOLS) warn(`has ${sources.length} tools, and only the first ${MAX_TOOLS} are offered.`);
  const byName = new Map<string, ServerTool>();
  for (const source of sources.slice(0, MAX_TOOLS)) {
    const name = `mcp__${server}__${source.name}`;
    if (byName.has(name)) warn(`has two tools named "${source.name}". The first is used.`);
    else if (nestsDeeper(source.inputSchema, MAX_JSON_DEPTH))
      warn(`has a tool "${source.name}" that is left out. ${tooDeep("Its schema")}`);
    else byName.set(name, source);
  }
  const claims = new Map<string, number>();
  for (const name of [...byName.keys()].map(offeredName)) claims.set(name, (claims.get(name) ?? 0) + 1);

  return [...byName].map(([given, source]) => {
    let name = offeredName(given);
    if (name !== given && claims.get(name) !== 1) {
      name = withChecksum(name, given);
      warn(`has tools whose names differ only in punctuation. Rules must call "${source.name}" ${name}.`);
    }
    if (adapted.get(source)?.name !== name) adapted.set(source, adapt(name, source));
    return adapted.get(source) as Tool;
  });
}
