import type { Behavior, LintFinding, Places, RuleSource } from "../core/rules.ts";
import { matchesParts } from "../shell/glob.ts";
import { TEXT } from "../shell/holes.ts";
import { RUNS_ANYTHING } from "./breadth.ts";
import { covers, Layer, reaches, SURELY } from "./command-match.ts";
import type { CommandPattern } from "./command-pattern.ts";
import { below, namesOf } from "./path-pattern.ts";
import { type Rule, RuleList, readRules } from "./rule-list.ts";

type Problem = [kind: LintFinding["kind"], message: string, intent: string];

const argumentOf = ({ text }: Rule): string => text.slice(text.indexOf("(") + 1, -1).trim();
const rewritten = ({ text }: Rule, argument: string): string => `${text.slice(0, text.indexOf("("))}(${argument})`;

const SYSTEM_FOLDER = /^\/(home|Users|root|tmp|etc|var|usr|opt|mnt|private|Volumes)(\/|$)/;
const ARBITRARY_SUBCOMMAND = /^((npm|pnpm|yarn|uv|poetry|bundle) (exec|dlx|x)|(uv|poetry|go|docker) run|docker exec)$/;
const RUNS_BY_FLAG = /^(sh|bash|zsh|python|node|ruby|perl|php) -(c|e|m|p|r|-eval)$/;

function pathProblem(rule: Rule, list: Behavior, places: Places): Problem | undefined {
  const path = argumentOf(rule);
  const afterVariable = /^\$\{?(?:PWD|\w+_DIR)\}?(\/.*)$/.exec(path)?.[1];
  if (afterVariable) {
    return ["dead", "In a path, only $HOME is expanded.", `Write ${rewritten(rule, `.${afterVariable}`)}.`];
  }
  if (list === "allow" && /^\/[^/]/.test(path)) {
    const inCwd = below(places.cwd.path, path);
    if (inCwd !== undefined || SYSTEM_FOLDER.test(path) || below(places.home.path, path) !== undefined) {
      const meant = rewritten(rule, inCwd === undefined ? `/${path}` : `./${inCwd}`);
      return ["misanchored", "One leading slash means the workspace, not the root.", `Write ${meant}.`];
    }
  }
  if (list !== "allow") {
    const name = /^\.\/(\.env[^/]*|\*\.\w+)$/.exec(path)?.[1];
    if (!name) return undefined;
    return [
      "misanchored",
      "It holds at the top of the workspace only.",
      `Write ${rewritten(rule, name)} for any depth.`,
    ];
  }
  if (path.endsWith(":*")) {
    return [
      "dead",
      "In a path, :* is plain text.",
      `Write ${rewritten(rule, `${path.slice(0, -2).replace(/\/$/, "")}/**`)}.`,
    ];
  }
  if (/^(\/\/|~\/?)(\*\*?(\/\*)?)?$/.test(path)) {
    return ["too-wide", "It covers your keys and credentials as well.", "Name the folders that the agent needs."];
  }
  return undefined;
}

function commandProblem(rule: Rule<"command">, list: Behavior): Problem | undefined {
  const { commands, line } = rule.pattern;
  const { tokens, rest, spelt, targets } = commands[0] as CommandPattern;
  const words = tokens.map((token) => token.join("*"));
  if (/:\*\s+[^\s|&;]/.test(line)) {
    return [
      "dead",
      ":* means further words only at the end.",
      `Write ${rewritten(rule, line.replace(/:\*(?=\s)/g, " *"))}.`,
    ];
  }
  if (/(\w\.[*+]$|^\^)/.test(line) && !line.includes("/")) {
    const meant = `${line.replace(/^\^|\.[*+]$/g, "")}:*`;
    return ["dead", "A rule is no regular expression.", `Write ${rewritten(rule, meant)}.`];
  }
  if (list !== "allow") {
    const specific = spelt.operands.length > Math.min(spelt.unorderedFrom, 1);
    if (rest !== "none" || line.includes("*") || commands.length > 1 || specific) return undefined;
    return [
      "misanchored",
      "It matches these words alone, with no further operand.",
      `Write ${rewritten(rule, `${line}:*`)}.`,
    ];
  }
  if (targets.length > 0) {
    return [
      "dead",
      "A Bash rule never covers a redirect.",
      `Add Edit(${targets[0]?.join("*")}), and drop the redirect.`,
    ];
  }
  if (rest === "colon" && words.at(-1)?.endsWith("/")) {
    return ["dead", "A prefix ends where a word ends.", `Write ${rewritten(rule, `${line.slice(0, -2)}*`)}.`];
  }
  if (words[0]?.startsWith("*")) return ["too-wide", "It covers any program.", "Name the program."];
  if (/^[\w-]+\*$/.test(line)) {
    const meant = rewritten(rule, `${line.slice(0, -1)}:*`);
    return ["too-wide", "It covers every program whose name starts so.", `Write ${meant}.`];
  }
  const start = [spelt.program, ...words.slice(1)].join(" ");
  if (rest !== "none" && (RUNS_ANYTHING.has(start) || ARBITRARY_SUBCOMMAND.test(start) || RUNS_BY_FLAG.test(start))) {
    return ["too-wide", `${words.join(" ")} can run any code.`, "Add the script or the command that it should run."];
  }
  return undefined;
}

function ownProblem(rule: Rule, list: Behavior, places: Places): Problem | undefined {
  const { pattern } = rule;
  if (pattern.type === "absent")
    return ["dead", `There is no ${pattern.tool} tool.`, pattern.hint.trim() || "Remove it."];
  if (pattern.type === "path") return pathProblem(rule, list, places);
  if (pattern.type === "command") return commandProblem(rule as Rule<"command">, list);
  if (list !== "allow") return undefined;
  if (pattern.type === "tool" && matchesParts(pattern.name, "Bash")) {
    return ["too-wide", "It covers every command, anywhere.", "Use Bash(@read-only) and a rule for each task."];
  }
  if (pattern.type === "host" && /^(\.\w+)?$/.test(pattern.host.slice(1).join("")) && pattern.host[0] === "") {
    return ["too-wide", "It covers hosts that anyone can own.", "Name the hosts."];
  }
  if (
    pattern.type === "host" &&
    pattern.host.length > 1 &&
    !(pattern.host[0] === "" && pattern.host[1]?.startsWith("."))
  ) {
    return ["too-wide", "Its star also matches other people's domains.", "Write *.host for subdomains."];
  }
  return undefined;
}

/** A rule of `others` that takes in all that `rule` does, found by putting the rule's most general case to them. */
function wider(rule: Rule, others: RuleList, restricts: boolean, places: Places): Rule | undefined {
  const { pattern } = rule;
  const other = (candidate: Rule): boolean => candidate !== rule && (restricts || candidate.text !== rule.text);
  const bare = (tool: string): Rule | undefined => others.bare(tool).find(other);
  switch (pattern.type) {
    case "tool":
      return bare(pattern.name.join(TEXT));
    case "read-only":
      return bare("Bash");
    case "agent":
      return bare("Task") ?? [others.forAgent(pattern.name.join(TEXT)) ?? rule].find(other);
    case "host": {
      const host = pattern.host.join(TEXT);
      const rules = others.forHost({ action: "web_access", resource: host, host, port: pattern.port ?? 0 });
      return restricts ? (bare("WebFetch") ?? rules[0]) : rules.find(other);
    }
    case "command": {
      const [{ tokens, rest }] = pattern.commands as [CommandPattern];
      const words = [...tokens.map((token) => token.join(TEXT)), ...(rest === "none" ? [] : [TEXT, TEXT])];
      const layer = new Layer(words, 0);
      const takesIn = ({ pattern: { commands } }: Rule<"command">): boolean =>
        restricts
          ? reaches(commands[0] as CommandPattern, layer) === SURELY
          : pattern.commands.length === 1 &&
            !RUNS_ANYTHING.has(layer.program) &&
            covers(commands[0] as CommandPattern, words);
      return bare("Bash") ?? others.forProgram(layer.program).find((found) => other(found) && takesIn(found));
    }
    case "path": {
      const [path, second] = pattern.paths;
      // An allow that names a protected path is needed beside a wider one.
      if (!path || second || path.up > 0 || (!restricts && /\.git|\.assent|settings/.test(rule.text))) return undefined;
      const base = {
        root: "",
        home: places.home.realPath,
        workspace: places.cwd.realPath,
        anywhere: `${places.cwd.realPath}/${TEXT}`,
      };
      const names = namesOf(
        argumentOf(rule)
          .replace(/^[~.]\//, "")
          .replaceAll("**", `${TEXT}/${TEXT}`)
          .replace(/[*?]/g, TEXT),
      );
      const realPath = [base[path.anchor], ...names].join("/");
      return others.forFile({ action: pattern.action, resource: realPath, realPath }, (found) => {
        const governs = found.pattern.action === pattern.action || (restricts && found.pattern.action === "file_read");
        return other(found) && governs && (found.pattern.tool ?? pattern.tool) === pattern.tool;
      });
    }
    case "absent":
      return undefined;
  }
}

/** Rules that are outranked, match nothing, cover more than they seem to, or start from the wrong place. */
export function lintRules(sources: readonly RuleSource[], places: Places): LintFinding[] {
  const read = (list: Behavior): Rule[] =>
    sources.flatMap((source) => (source.builtIn ? [] : readRules(source, list, places, () => {})));
  const rules = { deny: read("deny"), ask: read("ask"), allow: read("allow") };
  const lists = {
    deny: new RuleList(rules.deny, true, places),
    ask: new RuleList(rules.ask, true, places),
    allow: new RuleList(rules.allow, false, places),
  };
  const shadowProblem = (rule: Rule, list: Behavior): Problem | undefined => {
    for (const stronger of ({ deny: [], ask: ["deny"], allow: ["deny", "ask"] } as const)[list]) {
      const found = wider(rule, lists[stronger], true, places);
      if (!found) continue;
      const message = `The ${stronger} rule ${found.text} (${found.source}) outranks it wherever it applies.`;
      return ["shadowed", message, `Narrow ${found.text}, or remove this rule.`];
    }
    const found = list === "allow" ? wider(rule, lists.allow, false, places) : undefined;
    return (
      found && ["shadowed", `${found.text} (${found.source}) already covers it.`, `Remove it, or narrow ${found.text}.`]
    );
  };

  const findings: LintFinding[] = [];
  for (const list of ["allow", "ask", "deny"] as const) {
    for (const rule of rules[list]) {
      for (const problem of [ownProblem(rule, list, places), shadowProblem(rule, list)]) {
        if (!problem) continue;
        const [kind, message, intent] = problem;
        findings.push({ kind, list, rule: rule.text, source: rule.source, line: rule.line, message, intent });
      }
    }
  }
  return findings;
}
