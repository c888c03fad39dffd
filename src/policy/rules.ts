import type { Access, FileAccess } from "../core/access.ts";
import type { Behavior, Call, Place, Places, RuleSource, Rules, Situation, Verdict } from "../core/rules.ts";
import { fileCover } from "./cover.ts";
import { decide } from "./decide.ts";
import { accessMatch } from "./restrict.ts";
import { RuleList, type RuleLists, readRules } from "./rule-list.ts";
import { isSecret, touchesState } from "./special-paths.ts";
import { suggest } from "./suggest.ts";

export { splitRules } from "./parse-rule.ts";

/** A list with no rules never looks at its places, so all sessions share one. */
let empty: RuleList | undefined;

class CompiledRules implements Rules {
  readonly places: Places;
  readonly warnings: string[];
  readonly lists: RuleLists;
  readonly sources: readonly RuleSource[];

  constructor(sources: readonly RuleSource[], places: Places, base?: CompiledRules) {
    this.places = places;
    this.sources = base ? base.sources.concat(sources) : sources;
    this.warnings = [...(base?.warnings ?? [])];
    const compile = (list: Behavior): RuleList => {
      const added = sources.flatMap((source) => readRules(source, list, places, (text) => this.warnings.push(text)));
      const earlier = base?.lists[list];
      if (added.length > 0) return new RuleList(added, list !== "allow", places, earlier);
      empty ??= new RuleList([], false, places);
      return earlier ?? empty;
    };
    this.lists = { deny: compile("deny"), ask: compile("ask"), allow: compile("allow") };
  }

  decide(call: Call, situation: Situation): Verdict {
    return decide(this.lists, this.places, call, situation);
  }

  suggest(call: Call, situation: Situation, verdict: Verdict): string[] {
    return suggest(this.lists.allow, this.places, call, situation, verdict);
  }

  removes(tool: string): boolean {
    return this.lists.deny.size > 0 && this.lists.deny.bare(tool).length > 0;
  }

  restricts(access: Access, tool = "Bash"): boolean {
    return (accessMatch(this.lists.deny, access, tool) ?? accessMatch(this.lists.ask, access, tool)) !== undefined;
  }

  mayRead({ path, realPath }: Place, tool: string, { mode }: Situation): boolean {
    const access: FileAccess = { action: "file_read", resource: path, realPath };
    if (this.restricts(access, tool)) return false;
    if (mode === "bypassPermissions" || !(isSecret(access) || touchesState(access, this.places))) return true;
    return fileCover(this.lists.allow, access, tool, this.places).covered;
  }

  with(sources: readonly RuleSource[]): Rules {
    return new CompiledRules(sources, this.places, this);
  }
}

/** Throws `invalid_rule` for a deny or an ask that cannot be read, and for such an allow unless its source is lenient. */
export function compileRules(sources: readonly RuleSource[], places: Places): Rules {
  return new CompiledRules(sources, places);
}

/** For the sandbox, which must enumerate path rules. */
export const listsOf = (rules: Rules): RuleLists => (rules as CompiledRules).lists;
