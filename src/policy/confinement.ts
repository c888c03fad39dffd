import { join } from "node:path";
import type { FileAccess } from "../core/access.ts";
import type { Place, Places, Rules } from "../core/rules.ts";
import type { CommandTerms } from "../core/tool.ts";
import { below, folded, type PathPattern } from "./path-pattern.ts";
import { accessMatch } from "./restrict.ts";
import type { Rule, RuleList, RuleLists } from "./rule-list.ts";
import { listsOf } from "./rules.ts";
import { inWorkspace, isSecret, protectedName, touchesState } from "./special-paths.ts";

export type Limit = "hidden" | "read-only";

/** Where a rule's matches lie: at `path`, or up to `depth` names below it. */
export interface Extent {
  path: string;
  depth: number;
}

/** Packages ship certificates and sample keys, which they need in order to work. */
const INSTALLED = /\/(node_modules|site-packages|dist-packages)\//;

const access = (action: FileAccess["action"], { path, realPath }: Place, folder: boolean): FileAccess => ({
  action,
  resource: path,
  realPath,
  ...(folder && { folder }),
});

/** A pattern with no anchor is taken at the top of each of `roots`. */
function extentsOf({ anchor, up, segments }: PathPattern, roots: Place[], home: Place): Extent[] {
  const own = segments.slice(anchor === "anywhere" ? 1 : 0, -1);
  const wild = own.findIndex((segment) => typeof segment !== "string");
  const names = (wild < 0 ? own : own.slice(0, wild)) as string[];
  const depth = own.some((segment) => typeof segment === "symbol") ? Infinity : own.length - names.length;
  const starts = anchor === "root" ? ["/"] : (anchor === "home" ? [home] : roots).map(({ realPath }) => realPath);
  return starts.map((start) => ({ path: join(start, "../".repeat(up), ...names, "."), depth }));
}

/** What the deny and ask rules say of files, whichever command runs. */
export class Restrictions {
  /** Equal for two sets of rules that pick out the same files. */
  readonly key: string;
  readonly #lists: RuleLists;
  readonly #places: Places;
  readonly #hidesSecrets: boolean;
  readonly #rules: Rule<"path">[];
  readonly #lastNames = new Set<string>();
  readonly #lastGlobs: ((name: string) => boolean)[] = [];

  constructor(rules: Rules, hidesSecrets: boolean) {
    this.#lists = listsOf(rules);
    this.#places = rules.places;
    this.#hidesSecrets = hidesSecrets;
    const [denies, asks] = [this.#lists.deny, this.#lists.ask].map(pathRules) as [Rule<"path">[], Rule<"path">[]];
    this.#rules = [...denies, ...asks];
    const texts = [denies, asks].map((list) => list.map(({ text }) => text));
    this.key = JSON.stringify([texts, hidesSecrets, rules.places.roots, rules.places.home]);
    for (const { segments } of this.#rules.flatMap(({ pattern }) => pattern.paths)) {
      const last = segments.findLast((segment) => typeof segment !== "symbol");
      if (typeof last === "string") this.#lastNames.add(last);
      else if (last) this.#lastGlobs.push(last);
    }
  }

  /** `keptFree` is set where a deny means that nothing may be made at the path either. */
  extents(): (Extent & { keptFree: boolean })[] {
    const denies = new Set(pathRules(this.#lists.deny));
    return this.#rules.flatMap((rule) =>
      rule.pattern.paths.flatMap((path) => {
        const keptFree = denies.has(rule) && (path.folder || rule.pattern.action === "file_write");
        return extentsOf(path, this.#places.roots, this.#places.home).map((extent) => ({ ...extent, keptFree }));
      }),
    );
  }

  /** Quick enough for every file of a large tree. What lies below a restricted folder is not picked out again. */
  picksOut(path: string, name: string, folder: boolean): boolean {
    const place = { path, realPath: path };
    if (this.isGuardedSecret(place)) return true;
    const own = folded(name, this.#places.ignoreCase);
    if (!this.#lastNames.has(own) && !this.#lastGlobs.some((matches) => matches(own))) return false;
    return (this.limitBy("deny", place, folder) ?? this.limitBy("ask", place, folder)) !== undefined;
  }

  limitBy(list: "deny" | "ask", place: Place, folder: boolean): Limit | undefined {
    if (accessMatch(this.#lists[list], access("file_read", place, folder), "Bash")) return "hidden";
    return accessMatch(this.#lists[list], access("file_write", place, folder), "Bash") && "read-only";
  }

  isGuardedSecret(place: Place): boolean {
    return this.#hidesSecrets && isSecret(access("file_read", place, false)) && !INSTALLED.test(place.path);
  }
}

const pathRules = (list: RuleList): Rule<"path">[] => list.ofType("path").filter(({ pattern }) => !pattern.tool);

/** What the rules, and the answer that let it through, leave to one command. */
export class Confinement {
  readonly restrictions: Restrictions;
  readonly #rules: Rules;
  readonly #allow: RuleList;
  /** The files on the command line that an answer or a rule with a pattern covered. */
  readonly #named: FileAccess[];
  readonly #answered: boolean;

  constructor({ rules, accesses, answered }: CommandTerms, autoAllow: boolean) {
    this.restrictions = new Restrictions(rules, autoAllow);
    this.#rules = rules;
    this.#allow = listsOf(rules).allow;
    this.#answered = answered;
    const judged = rules.decide({ tool: "Bash", accesses }, { mode: "default", sandbox: { autoAllow } }).accesses;
    const bare = this.#allow.bare("Bash").map(({ text }) => text);
    this.#named = judged.flatMap((each) => {
      const explicit = each.covered ? each.rule !== undefined && !bare.includes(each.rule) : answered;
      return explicit && "realPath" in each ? each : [];
    });
  }

  /** `credential` marks a path that is hidden unless something opens it. */
  limitOn(place: Place, folder: boolean, credential = false): Limit | undefined {
    const denied = this.restrictions.limitBy("deny", place, folder);
    if (denied === "hidden") return denied;
    const named = this.#named.filter(
      ({ realPath, extent }) =>
        below(place.realPath, realPath) !== undefined ||
        (this.#answered && extent === "tree" && below(realPath, place.realPath) !== undefined),
    );
    const asked = this.restrictions.limitBy("ask", place, folder);
    const readsAll = this.#allow.bare("Read").some(({ builtIn }) => !builtIn);
    const secret = credential || (!folder && !readsAll && this.restrictions.isGuardedSecret(place));
    const hidden = asked === "hidden" || (secret && !this.#ownRuleReads(place, folder));
    if (hidden && named.length === 0) return "hidden";
    const written = named.some(({ action, unsure }) => action === "file_write" || unsure === "named");
    return denied ?? ((hidden || asked) && !written ? "read-only" : undefined);
  }

  #ownRuleReads(place: Place, folder: boolean): boolean {
    const reads = ({ pattern, builtIn }: Rule<"path">): boolean =>
      pattern.action === "file_read" && !pattern.tool && !builtIn;
    return this.#allow.forFile(access("file_read", place, folder), reads) !== undefined;
  }

  /** Paths that allow rules spell out in full, as places to write. */
  writableByRule(): string[] {
    const { cwd, home } = this.#rules.places;
    return pathRules(this.#allow)
      .flatMap(({ pattern }) => (pattern.action === "file_write" ? pattern.paths : []))
      .flatMap((path) => extentsOf(path, [cwd], home))
      .flatMap(({ path, depth }) => (depth === 0 && this.#mayOpen({ path, realPath: path }) ? path : []));
  }

  /** What the command line itself writes outside the workspace, with assent. */
  writtenOutside(): FileAccess[] {
    return this.#named.filter(
      ({ action, unsure, realPath }) =>
        action === "file_write" && !unsure && this.#mayOpen({ path: realPath, realPath }),
    );
  }

  #mayOpen(place: Place): boolean {
    const { places } = this.#rules;
    const write = access("file_write", place, false);
    if (inWorkspace(place.realPath, places) || /^\/($|(dev|proc|sys)(\/|$))/.test(place.realPath)) return false;
    if (touchesState(write, places) || protectedName(write, places) !== undefined) return false;
    return this.restrictions.limitBy("deny", place, true) === undefined;
  }

  /** Equal for two sets of rules that keep the same files and hosts closed. */
  get key(): string {
    const { deny, ask } = listsOf(this.#rules);
    return (
      this.restrictions.key + JSON.stringify([deny, ask].map((list) => list.ofType("host").map(({ text }) => text)))
    );
  }

  /** The host's loopback ports that allow rules name. */
  loopbackPorts(): { host: string; port: number }[] {
    return this.#allow.ofType("host").flatMap(({ pattern: { host, port } }) => {
      const name = host.join("*");
      return port && (name === "localhost" || name === "127.0.0.1") ? { host: name, port } : [];
    });
  }
}
