import type { FileAccess, HostAccess } from "../core/access.ts";
import { AssentError, messageOf } from "../core/errors.ts";
import type { Behavior, Place, Places, RuleSource } from "../core/rules.ts";
import { matchesParts } from "../shell/glob.ts";
import { isAssignment } from "./command-pattern.ts";
import { type Pattern, parseRule, splitRules } from "./parse-rule.ts";
import { linkTarget, type PathPattern, Subject } from "./path-pattern.ts";

export type Rule<Type extends Pattern["type"] = Pattern["type"]> = Origin & { pattern: Pattern & { type: Type } };

interface Origin {
  text: string;
  source: string;
  line: number | undefined;
  reason: string | undefined;
  builtIn: boolean;
}

const MAX_REMEMBERED = 20_000;
const remembered = new Map<string, [text: string, pattern: Pattern | Error][]>();

function parseEach(joined: string, restricts: boolean, places: Places): [string, Pattern | Error][] {
  return splitRules(joined).map((text) => {
    try {
      return [text, parseRule(text, restricts, places)];
    } catch (error) {
      return [text, new Error(messageOf(error))];
    }
  });
}

/** Allow rules that are only being tried. An exact one seldom comes twice, and would push out those that do. */
export function trialRules(joined: string, places: Places): Rule[] {
  const rules: Rule[] = [];
  for (const [text, pattern] of (joined.endsWith("*)") ? parseAll : parseEach)(joined, false, places)) {
    if (pattern instanceof Error) continue;
    rules.push({ text, pattern, source: "suggestion", line: undefined, reason: undefined, builtIn: false });
  }
  return rules;
}

/** Sessions with the same rule text share what was parsed from it. */
function parseAll(joined: string, restricts: boolean, places: Places): [string, Pattern | Error][] {
  const key = `${restricts} ${places.ignoreCase} ${places.home.path}\0${joined}`;
  let parsed = remembered.get(key);
  if (!parsed) {
    parsed = parseEach(joined, restricts, places);
    if (remembered.size >= MAX_REMEMBERED) remembered.clear();
    remembered.set(key, parsed);
  }
  return parsed;
}

/** The rules of one list of one source. Throws for one that cannot be read and may not be skipped. */
export function readRules(from: RuleSource, list: Behavior, places: Places, warn: (text: string) => void): Rule[] {
  const rules: Rule[] = [];
  for (const input of from[list] ?? []) {
    const { rule, reason, line } =
      typeof input === "string" ? { rule: input, reason: undefined, line: undefined } : input;
    for (const [text, pattern] of parseAll(rule, list !== "allow", places)) {
      if (!(pattern instanceof Error) && pattern.type !== "absent") {
        rules.push({ text, pattern, source: from.source, line, reason, builtIn: from.builtIn === true });
        continue;
      }
      const shown = JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);
      const subject = `The ${list} rule ${shown} in ${from.source}${line === undefined ? "" : `, line ${line},`}`;
      if (pattern instanceof Error) {
        const problem = `${subject} cannot be read: ${pattern.message}.`;
        if (list !== "allow" || !from.lenient) throw new AssentError("invalid_rule", problem);
        warn(`${problem} It is skipped.`);
      } else {
        const problem = `${subject} names ${pattern.tool}, which is no tool here`;
        if (list !== "allow" && pattern.hint) throw new AssentError("invalid_rule", `${problem}.${pattern.hint}`);
        warn(`${problem}, so it has no effect.${pattern.hint}`);
        rules.push({ text, pattern, source: from.source, line, reason, builtIn: false });
      }
    }
  }
  return rules;
}

const isLink = ({ path, realPath }: Place): boolean => path !== realPath;

const NONE: readonly never[] = [];

/** Filed under a word that any match must contain, so that thousands of rules cost little more than a few. */
class Index<Entry> {
  readonly #earlier: Index<Entry> | undefined;
  #byWord: Map<string | undefined, Entry[]> | undefined;

  constructor(earlier: Index<Entry> | undefined) {
    this.#earlier = earlier;
  }

  add(word: string | undefined, entry: Entry): void {
    this.#byWord ??= new Map();
    if (!this.#byWord.has(word)) this.#byWord.set(word, [...this.under(word)]);
    this.#byWord.get(word)?.push(entry);
  }

  under(word: string | undefined): readonly Entry[] {
    return this.#byWord?.get(word) ?? this.#earlier?.under(word) ?? NONE;
  }
}

/** One of the three lists, arranged for look-up. */
export class RuleList {
  readonly size: number;
  /** The rules that have several commands or a redirect. */
  readonly chains: Rule<"command">[];
  readonly #restricts: boolean;
  readonly #places: Places;
  readonly #own: readonly Rule[];
  readonly #earlier: RuleList | undefined;
  readonly #hasPaths: boolean;
  #byType: Map<Pattern["type"], readonly Rule[]> | undefined;
  readonly #commands: Index<Rule<"command">>;
  readonly #paths: Index<[Rule<"path">, PathPattern]>;

  constructor(rules: readonly Rule[], restricts: boolean, places: Places, earlier?: RuleList) {
    this.size = rules.length + (earlier?.size ?? 0);
    this.chains = [...(earlier?.chains ?? [])];
    this.#restricts = restricts;
    this.#places = places;
    this.#own = rules;
    this.#earlier = earlier;
    this.#hasPaths = (earlier ? earlier.#hasPaths : false) || rules.some(({ pattern }) => pattern.type === "path");
    this.#commands = new Index(earlier ? earlier.#commands : undefined);
    this.#paths = new Index(earlier ? earlier.#paths : undefined);
    for (const rule of rules) {
      const { pattern } = rule;
      if (pattern.type === "path") {
        const targets = restricts ? pattern.paths.flatMap((path) => linkTarget(path, places) ?? []) : [];
        for (const path of [...pattern.paths, ...targets])
          this.#paths.add(path.names.at(-1), [rule as Rule<"path">, path]);
      } else if (pattern.type === "command") {
        const [first, second] = pattern.commands;
        const word = first?.tokens[0];
        const plain = word?.length === 1 && !isAssignment(word[0] as string);
        if (second || first?.targets.length) this.chains.push(rule as Rule<"command">);
        else this.#commands.add(plain ? first?.spelt.program : undefined, rule as Rule<"command">);
      }
    }
  }

  ofType<Type extends Pattern["type"]>(type: Type): readonly Rule<Type>[] {
    if (this.size === 0) return NONE;
    this.#byType ??= new Map();
    const rules = this.#byType.getOrInsertComputed(type, () => [
      ...(this.#earlier?.ofType(type) ?? NONE),
      ...this.#own.filter(({ pattern }) => pattern.type === type),
    ]);
    return rules as unknown as Rule<Type>[];
  }

  /** The rules that name this tool and no pattern. */
  bare(tool: string): Rule[] {
    const matches = (name: string[]): boolean =>
      this.#restricts
        ? matchesParts(
            name.map((part) => part.toLowerCase()),
            tool.toLowerCase(),
          )
        : matchesParts(name, tool);
    return this.ofType("tool").filter(({ pattern }) => matches(pattern.name));
  }

  /** The single-command rules that could match a command of this program. */
  forProgram(program: string): readonly Rule<"command">[] {
    const starred = this.#commands.under(undefined);
    return starred.length === 0 ? this.#commands.under(program) : [...this.#commands.under(program), ...starred];
  }

  forHost({ host, port }: HostAccess): Rule<"host">[] {
    return this.ofType("host").filter(
      ({ pattern }) => matchesParts(pattern.host, host) && (pattern.port ?? port) === port,
    );
  }

  forAgent(agent: string): Rule | undefined {
    return this.ofType("agent").find(({ pattern }) => matchesParts(pattern.name, agent.toLowerCase()));
  }

  /** An allow must cover the real path; a deny or an ask may match the link or its target. */
  forFile(access: FileAccess, accepts: (rule: Rule<"path">, path: PathPattern) => boolean): Rule | undefined {
    if (!this.#hasPaths) return undefined;
    const { resource, realPath } = access;
    for (const spelling of this.#restricts && resource !== realPath ? [resource, realPath] : [realPath]) {
      const subject = new Subject(spelling, Boolean(access.folder ?? access.search), this.#places);
      const linked = isLink(this.#places.home) || this.#places.roots.some(isLink);
      const words = linked ? [...subject.names, ...this.#linkNames()] : subject.names;
      for (const word of new Set([...words, undefined])) {
        for (const [rule, path] of this.#paths.under(word)) {
          if (subject.matches(path, this.#restricts) && accepts(rule, path)) return rule;
        }
      }
    }
    return undefined;
  }

  /** A rule may spell the workspace or the home folder by a link, whose names the real path lacks. */
  #linkNames(): string[] {
    const { roots, home } = this.#places;
    return [...roots, home].flatMap(({ path }) => new Subject(path, true, this.#places).names);
  }
}

export type RuleLists = Record<Behavior, RuleList>;
