import type { Access, CommandAccess, FileAccess } from "../core/access.ts";
import type { Call } from "../core/rules.ts";
import { matchesParts } from "../shell/glob.ts";
import { type Certainty, type Layer, MAYBE, NO, reaches, readingsOf, SURELY } from "./command-match.ts";
import type { CommandPattern } from "./command-pattern.ts";
import type { Rule, RuleList } from "./rule-list.ts";

/** A deny or ask rule that reaches one access of a call. */
export interface Hit {
  rule: Rule;
  index: number;
  certainty: Certainty;
}

type Match = Omit<Hit, "index"> | undefined;

const match = (rule: Rule | undefined, certainty: Certainty): Match => rule && { rule, certainty };

/** A file that may not be read may not be changed either. */
const governs = ({ pattern }: Rule<"path">, action: FileAccess["action"], tool: string): boolean =>
  (pattern.action === "file_read" || action === "file_write") && (pattern.tool ?? tool) === tool;

function fileRule(list: RuleList, access: FileAccess, tool: string): Rule | undefined {
  return list.forFile(access, (rule) => governs(rule, access.action, tool));
}

function anyFileRule(list: RuleList, action: FileAccess["action"], tool: string): Rule | undefined {
  return list.ofType("path").find((rule) => governs(rule, action, tool));
}

function commandMatch(list: RuleList, access: CommandAccess): Match {
  let best = access.kind && match(list.ofType("read-only")[0], SURELY);
  if (best || list.ofType("command").length === 0) return best;
  for (const layer of readingsOf(access)) {
    for (const rule of list.forProgram(layer.program)) {
      const certainty = reaches(rule.pattern.commands[0] as CommandPattern, layer);
      if (certainty === SURELY) return { rule, certainty };
      if (certainty === MAYBE) best ??= { rule, certainty };
    }
  }
  return best;
}

export function accessMatch(list: RuleList, access: Access, tool: string): Match {
  switch (access.action) {
    case "execute_command": {
      const found = commandMatch(list, access);
      return access.unsure ? match(found?.rule, MAYBE) : found;
    }
    case "file_read":
    case "file_write":
      return (
        match(fileRule(list, access, tool), access.unsure ? MAYBE : SURELY) ??
        (access.extent === "unwalked" ? match(anyFileRule(list, access.action, tool), MAYBE) : undefined)
      );
    case "web_access":
      return match(list.forHost(access)[0], SURELY);
    case "use_tool":
      return tool === "Task" ? match(list.forAgent(access.resource), SURELY) : undefined;
    case "unknown": {
      const command = access.atMost ? undefined : list.ofType("command")[0];
      return match(command ?? anyFileRule(list, access.atMost ?? "file_write", tool), MAYBE);
    }
    case "leave_sandbox":
      return undefined;
  }
}

/** A rule such as `curl * | sh` reaches a line that has its commands in that order, and its redirects. */
function chainHit(
  rule: Rule<"command">,
  accesses: readonly Access[],
  layers: (Layer[] | undefined)[],
): Hit | undefined {
  const redirects = accesses.filter((access) => "realPath" in access && access.operandOf === undefined);
  for (const certainty of [SURELY, MAYBE]) {
    let index = -1;
    const found = rule.pattern.commands.every((pattern) => {
      const after = index;
      index = layers.findIndex((own, at) => at > after && own?.some((layer) => reaches(pattern, layer) >= certainty));
      const redirected = pattern.targets.every(([first = "", ...rest]) =>
        redirects.some(({ resource }) =>
          matchesParts(first.startsWith("/") ? [first, ...rest] : ["", `/${first}`, ...rest], resource),
        ),
      );
      return index >= 0 && redirected;
    });
    if (found) return { rule, index, certainty };
  }
  return undefined;
}

/** Every access that a rule of this list reaches, or may reach. */
export function hitsOf(list: RuleList, { tool, accesses }: Call): Hit[] {
  if (list.size === 0) return [];
  // A connection from the sandbox belongs to a command that has already been let through.
  const isConnection = tool === "Bash" && accesses[0]?.action === "web_access";
  const bare = isConnection ? undefined : list.bare(tool)[0];
  if (bare) return [{ rule: bare, index: 0, certainty: SURELY }];

  const hits: Hit[] = [];
  for (const [index, access] of accesses.entries()) {
    const found = accessMatch(list, access, tool);
    if (found && found.certainty > NO) hits.push({ ...found, index });
  }
  if (list.chains.length > 0) {
    const layers = accesses.map((access) => (access.action === "execute_command" ? readingsOf(access) : undefined));
    hits.push(...list.chains.flatMap((rule) => chainHit(rule, accesses, layers) ?? []));
  }
  return hits;
}
