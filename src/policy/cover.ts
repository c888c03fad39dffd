import { resolve } from "node:path";
import type { Access, CommandAccess, FileAccess, HostAccess } from "../core/access.ts";
import type { Call, Places, Situation } from "../core/rules.ts";
import { covers, type Layer, layersOf } from "./command-match.ts";
import type { CommandPattern } from "./command-pattern.ts";
import { namesOf } from "./path-pattern.ts";
import type { Rule, RuleList } from "./rule-list.ts";
import { inWorkspace, isSecret, namesPath, protectedName, touchesState } from "./special-paths.ts";

/** Whether an allow covers one access: by which rule, or else a note on why it is open or needs none. */
export interface Cover {
  covered: boolean;
  rule?: Rule | undefined;
  note?: string | undefined;
}

const by = (rule: Rule | undefined, note?: string): Cover =>
  rule ? { covered: true, rule } : { covered: false, note };
const INERT: Cover = { covered: true, note: "it changes nothing, next to a covered command" };
const CONFINED: Cover = { covered: true, note: "the sandbox confines it" };

/** The user's own rules come first, since ours never cover a secret file. */
const ownFirst = (rules: readonly Rule[]): Rule | undefined => rules.find((rule) => !rule.builtIn) ?? rules[0];

function layerRules(allow: RuleList, layer: Layer, globalOptions: number): Rule<"command">[] {
  const plain = globalOptions > 0 ? layer.words.toSpliced(1, globalOptions) : undefined;
  return allow.forProgram(layer.program).filter(({ pattern }) => {
    const command = pattern.commands[0] as CommandPattern;
    return covers(command, layer.words) || (plain !== undefined && covers(command, plain));
  });
}

/** Each wrapper that is not harmless needs cover, as the program does. A rule covers the layers that it spells out. */
function commandCover(allow: RuleList, access: CommandAccess): Cover {
  const layers = layersOf(access);
  let rule: Rule | undefined;
  let reach = 0;
  for (const [index, layer] of layers.entries()) {
    const wrapper = access.wrappers?.[index];
    for (const found of layerRules(allow, layer, wrapper ? 0 : (access.globalOptions ?? 0))) {
      const own = layer.start + Math.max(1, (found.pattern.commands[0] as CommandPattern).reach);
      if (own > reach) [rule, reach] = [found, own];
    }
    if (layer.start < reach && wrapper?.kind === "runner") break;
    if (layer.start < reach || wrapper?.kind === "harmless") continue;
    // Words with holes equal no token, so a rule that spells an expansion is held against the text.
    const verbatim = allow.forProgram(layer.program).find(({ pattern }) => pattern.line === access.resource);
    if (verbatim) return by(verbatim);
    if (wrapper) return by(undefined, `${layer.words[0]?.split("=", 1)[0]} can change what the command does`);
    const readOnly = access.kind && allow.ofType("read-only")[0];
    return readOnly ? by(readOnly) : access.kind === "inert" ? INERT : by(undefined);
  }
  return by(rule);
}

/** A rule with several commands covers exactly that run of commands, joined in the same way. */
function coverChains(allow: RuleList, accesses: readonly Access[], result: Cover[]): void {
  const commands = [...accesses.entries()].filter(
    (entry): entry is [number, CommandAccess] => entry[1].action === "execute_command",
  );
  for (const rule of allow.chains) {
    const patterns = rule.pattern.commands;
    for (let first = 0; first + patterns.length <= commands.length; first++) {
      const run = commands.slice(first, first + patterns.length);
      const matches = run.every(([, { words, wrappers, joinedBy, controlsAssent }], at) => {
        const pattern = patterns[at] as CommandPattern;
        const wrapped = wrappers?.reduce((sum, { length }) => sum + length, 0) ?? 0;
        const joined = at === 0 || joinedBy === pattern.joinedBy;
        return joined && !controlsAssent && pattern.reach > wrapped && covers(pattern, words);
      });
      if (matches) for (const [index] of run) if (!result[index]?.rule) result[index] = by(rule);
    }
  }
}

/** Whether the rule has this very path among its words. */
function spellsOut({ pattern }: Rule, access: FileAccess, places: Places): boolean {
  if (pattern.type !== "command") return false;
  return pattern.commands.some(({ tokens }) =>
    tokens.some(
      ([word = "", star]) =>
        star === undefined && resolve(places.cwd.path, word.replace(/^-[^=]*=/, "")) === access.resource,
    ),
  );
}

/** `owner` is the rule that covers the command whose operand this is. */
export function fileCover(allow: RuleList, access: FileAccess, tool: string, places: Places, owner?: Rule): Cover {
  const inState = touchesState(access, places);
  if (inState && (tool === "Bash" || access.action === "file_read"))
    return by(undefined, "it is in Assent's state folder");
  const stateNames = inState ? places.state.flatMap(({ path }) => namesOf(path).slice(-1)) : undefined;
  const name = protectedName(access, places);
  const mustName = stateNames ?? (name === undefined ? undefined : [name]);
  const action = name === undefined ? access.action : "file_write";
  const secret = isSecret(access) || access.extent === "unwalked";

  const pathRule = allow.forFile(
    access,
    ({ pattern, builtIn }, path) =>
      pattern.action === action &&
      (pattern.tool ?? tool) === tool &&
      !(secret && builtIn) &&
      (mustName?.some((needed) => namesPath(path, needed)) ?? true),
  );
  if (pathRule) return by(pathRule);
  if (mustName) return by(undefined, "it is a protected path, which only a rule that names it covers");
  if (!inWorkspace(access.realPath, places)) {
    return by(owner && spellsOut(owner, access, places) ? owner : undefined, "it is outside the workspace");
  }

  if (owner?.pattern.type === "command") return by(owner);
  const reads = access.action === "file_read";
  const rule = tool === "Bash" ? (reads ? allow.ofType("read-only")[0] : undefined) : ownFirst(allow.bare(tool));
  if (secret && (rule?.builtIn || rule?.pattern.type === "read-only")) {
    return by(
      undefined,
      access.extent === "unwalked" ? "it is too large to check for secret files" : "it is a secret file",
    );
  }
  return by(
    rule,
    tool === "Bash" && access.operandOf === undefined ? "a redirect needs a rule for its path" : undefined,
  );
}

function hostCover(allow: RuleList, access: HostAccess, tool: string): Cover {
  const rules = allow.forHost(access);
  if (!access.private) return by(rules[0] ?? (tool === "Bash" ? undefined : allow.bare(tool)[0]));
  const named = rules.find(({ pattern }) => pattern.host.length === 1);
  return by(named, "it is a private address, which only a rule that names the host covers");
}

/** What the sandbox's `autoAllow` leaves to rules: what widens the rules, and what no default may cover. */
function needsRule(access: Access, places: Places): boolean {
  if (access.action === "execute_command") return access.controlsAssent === true;
  if (!("realPath" in access)) return access.action !== "unknown";
  return isSecret(access) || touchesState(access, places) || protectedName(access, places) !== undefined;
}

function bashCover(allow: RuleList, accesses: readonly Access[], places: Places): Cover[] {
  const bare = allow.bare("Bash")[0];
  const result = accesses.map((access): Cover => {
    if (access.action === "web_access") return hostCover(allow, access, "Bash");
    if (access.action === "leave_sandbox") return by(undefined, "leaving the sandbox is always asked");
    if (bare || access.action !== "execute_command") return by(bare, "why" in access ? access.why : undefined);
    return access.controlsAssent
      ? by(undefined, "it could answer requests or widen the rules")
      : commandCover(allow, access);
  });
  if (bare) return result;
  if (allow.chains.length > 0) coverChains(allow, accesses, result);
  const anyCovered = result.some(({ rule }) => rule !== undefined);
  const anyOpen = accesses.some(({ action }, index) => action === "execute_command" && !result[index]?.covered);

  for (const [index, access] of accesses.entries()) {
    if (result[index] === INERT && !anyCovered && !anyOpen) result[index] = by(undefined);
    if (!("realPath" in access)) continue;
    const owner = access.operandOf === undefined ? undefined : result[access.operandOf];
    const cover = fileCover(allow, access, "Bash", places, owner?.rule);
    // This is the folder that `cd` enters.
    const entered = owner === INERT && access.extent === "names" && cover.note === undefined;
    result[index] = entered && !cover.covered ? INERT : cover;
  }
  return result;
}

/** What the allow rules, the grants and the sandbox make of each access. */
export function coverOf(allow: RuleList, { tool, accesses }: Call, situation: Situation, places: Places): Cover[] {
  if (tool === "Bash") {
    const result = bashCover(allow, accesses, places);
    if (!situation.sandbox?.autoAllow || accesses.some(({ action }) => action === "leave_sandbox")) return result;
    return result.map((cover, index) =>
      cover.rule || needsRule(accesses[index] as Access, places) ? cover : CONFINED,
    );
  }
  return accesses.map((access) => {
    if ("realPath" in access) return fileCover(allow, access, tool, places);
    if (access.action === "web_access") return hostCover(allow, access, tool);
    if (access.action !== "use_tool") return by(undefined, "why" in access ? access.why : undefined);
    return by(allow.bare(tool)[0] ?? (tool === "Task" ? allow.forAgent(access.resource) : undefined));
  });
}
