import { dirname } from "node:path";
import type { Access, CommandAccess, FileAccess } from "../core/access.ts";
import type { Call, Places, Situation, Verdict } from "../core/rules.ts";
import { hasHole } from "../shell/holes.ts";
import { programName } from "../shell/spellings.ts";
import { ALSO_WRITES, DESTRUCTIVE, NEEDS_NEXT_WORD, NO_SUBCOMMANDS, RUNS_ANYTHING, RUNS_ELSEWHERE } from "./breadth.ts";
import { layersOf } from "./command-match.ts";
import { coverOf } from "./cover.ts";
import { below } from "./path-pattern.ts";
import { RuleList, trialRules } from "./rule-list.ts";
import { inWorkspace, isSecret, protectedName, touchesState } from "./special-paths.ts";

const MAX_LENGTH = 120;
const MAX_RULES = 6;
/** Each rule that is tried judges the whole call again, and a longer one will not come twice. */
const MAX_ACCESSES = 500;

const isSubcommand = (word = ""): boolean => /^[a-z][a-z\d:_-]{0,30}$/.test(word);
const isOperand = (word = "-"): boolean => !word.startsWith("-") && !/\s/.test(word);

function quote(word: string): string {
  if (/^[\w@%+=:./^-]+$/.test(word)) return word;
  return /['*]/.test(word) ? word.replace(/[^\w@%+=:./^-]/gu, "\\$&") : `'${word}'`;
}

/** How many of a program's words say what it does. Undefined where no prefix is narrow enough. */
function prefixLength(words: readonly string[]): number | undefined {
  const program = programName(words[0] ?? "");
  if (RUNS_ELSEWHERE.test([program, ...words.slice(1, 3)].join(" "))) return undefined;
  if (NEEDS_NEXT_WORD.test(`${program} ${words[1]}`)) {
    return isOperand(words[2]) ? 3 : program === "git" && words[1] === "stash" ? 2 : undefined;
  }
  if (RUNS_ANYTHING.has(program)) return isOperand(words[1]) && !words[1]?.includes("=") ? 2 : undefined;
  if (NO_SUBCOMMANDS.has(program) || DESTRUCTIVE.test(program)) return 1;
  if (isSubcommand(words[1])) return 2;
  // A flag may stand before a subcommand, and the program alone would then take in every other.
  return /^(git|npm|pnpm|yarn|docker|kubectl|gh|go|cargo|pip|uv|aws|make)$/.test(program) ? undefined : 1;
}

function commandRules(access: CommandAccess): string[] {
  const layers = layersOf(access);
  const needed = access.wrappers?.findIndex(({ kind }) => kind !== "harmless") ?? -1;
  const { start = 0, words: own = [] } = layers.at(-1) ?? {};
  const front = access.words.slice(layers[needed]?.start ?? start, start);
  const words = front.length > 0 ? own : own.toSpliced(1, access.globalOptions ?? 0);
  const rule = (kept: readonly string[], end: string): string[] =>
    kept.length === 0 || kept.some((word) => hasHole(word) || word.includes("\n"))
      ? []
      : [`Bash(${kept.map(quote).join(" ")}${end})`];

  const length = prefixLength(words);
  const prefix = length === undefined ? [] : rule([...front, ...words.slice(0, length)], ":*");
  // An interpreter with no script, or with `-` for one, runs whatever it is fed.
  const fed =
    RUNS_ANYTHING.has(programName(words[0] ?? "")) &&
    words.slice(1).every((word) => word.startsWith("-") && !/^--(version|help|test)$/.test(word));
  const spellsDocument = /\$\(cat\s*<</.test(access.resource);
  const exact = fed || spellsDocument || words.at(-1) === "-" ? [] : rule([...front, ...words], "");
  const line = [programName(words[0] ?? ""), ...words.slice(1)].join(" ");
  if (access.kind && front.length === 0 && (ALSO_WRITES.test(line) || words.length === 0)) {
    return ["Bash(@read-only)", ...exact];
  }
  return DESTRUCTIVE.test(line) ? [...exact, ...prefix] : [...prefix, ...exact];
}

function fileRules(access: FileAccess, places: Places): string[] {
  const { realPath } = access;
  const guarded = protectedName(access, places) !== undefined;
  if (touchesState(access, places)) return [];
  const rule = (path: string, end: string): string => {
    const inCwd = below(places.cwd.realPath, path);
    const inHome = below(places.home.realPath, path);
    const [anchor, rest] = inCwd !== undefined ? ["./", inCwd] : inHome !== undefined ? ["~/", inHome] : ["/", path];
    const text = rest.replace(/[\\*?[\]{}()]| $/g, "\\$&") + (rest === "" ? end.slice(1) : end);
    const plain = anchor === "./" && text.includes("/") && /^[\w.]/.test(text);
    return `${access.action === "file_read" && !guarded ? "Read" : "Edit"}(${plain ? "" : anchor}${text})`;
  };
  // Never the root, the home folder or a folder above it.
  const tree = (folder: string): string[] =>
    below(folder, places.home.realPath) === undefined || folder === places.cwd.realPath ? [rule(folder, "/**")] : [];
  if (access.folder ?? access.search) return tree(realPath);

  const exact = rule(realPath, "");
  if (guarded || isSecret(access)) return [exact];
  const folder = dirname(realPath);
  const folderFirst = inWorkspace(realPath, places) && folder !== places.cwd.realPath;
  return folderFirst ? [...tree(folder), exact] : [exact, ...tree(folder)];
}

/** Best first. */
function rulesFor(access: Access, tool: string, places: Places): string[] {
  switch (access.action) {
    case "execute_command":
      return commandRules(access);
    case "file_read":
    case "file_write":
      return fileRules(access, places);
    case "web_access":
      return [`WebFetch(domain:${access.host.includes(":") ? `[${access.host}]` : access.host})`];
    case "use_tool":
      return [tool === "Task" ? `Task(${access.resource})` : tool];
    default:
      return [];
  }
}

/**
 * Adds a rule for the first open access until none is left. Nothing but a lack of cover holds the call back, so what
 * comes out is proved by the same `coverOf` that will judge it.
 */
function build(
  allow: RuleList,
  places: Places,
  call: Call,
  situation: Situation,
  first: readonly string[],
  choice: number,
): string | undefined {
  const chosen: string[] = [];
  for (let options = first; chosen.length < MAX_RULES;) {
    const rule = options[choice] ?? options[0];
    if (rule === undefined) break;
    chosen.push(rule);
    const text = chosen.join(", ");
    const covers = coverOf(new RuleList(trialRules(text, places), false, places, allow), call, situation, places);
    if (covers.every(({ covered }) => covered)) return text;
    options = optionsFor(call, covers, places).filter((option) => !chosen.includes(option));
  }
  return undefined;
}

function optionsFor({ tool, accesses }: Call, covers: readonly { covered: boolean }[], places: Places): string[] {
  const open = accesses.filter((_, index) => !covers[index]?.covered);
  // A command's rule also covers its operands.
  const next = open.find(({ action }) => action === "execute_command") ?? open[0];
  return (next ? rulesFor(next, tool, places) : []).filter(
    (rule) => rule.length <= MAX_LENGTH && !/^(Task|WebFetch)\(.*\*/.test(rule),
  );
}

export function suggest(allow: RuleList, places: Places, call: Call, situation: Situation, verdict: Verdict): string[] {
  if (verdict.basis !== "open" || call.accesses.length > MAX_ACCESSES) return [];
  const first = optionsFor(call, verdict.accesses, places);
  const best = build(allow, places, call, situation, first, 0);
  const other = build(allow, places, call, situation, first, 1);
  return [best, other === best ? undefined : other].filter((rule) => rule !== undefined);
}
