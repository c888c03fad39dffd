import { didYouMean } from "../core/nearest.ts";
import { builtInName } from "../core/tool-names.ts";

/** The command line itself is wrong. */
export class UsageError extends Error {}

export interface Flag {
  /** What its value is called in the help. A flag without one is a switch. */
  value?: string;
  short?: string;
  /** It also takes the words that follow, for as long as they look like rules. */
  rules?: boolean;
  /** A flag with no help is accepted, and not listed. */
  help?: string;
}

export type Flags = Record<string, Flag>;

export class Arguments<Name extends string = string> {
  readonly words: string[] = [];
  /** There was a `--`, so the words are meant as they stand. */
  literal = false;
  /** The word before the first of `words`, if a list of rules ran on and took it. */
  takenAsRule: string | undefined;
  readonly #values = new Map<string, string[]>();

  add(name: string, value: string): void {
    this.#values.set(name, [...(this.#values.get(name) ?? []), value]);
  }

  has(name: Name): boolean {
    return this.#values.has(name);
  }

  /** Undefined when absent, so that an option which was not given stays unset. */
  on(name: Name): true | undefined {
    return this.has(name) || undefined;
  }

  all(name: Name): string[] | undefined {
    return this.#values.get(name);
  }

  text(name: Name): string | undefined {
    return this.all(name)?.at(-1);
  }

  count(name: Name, least = 1): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    throw new UsageError(`--${name} takes a whole number from ${least} up, not "${text}".`);
  }

  choice<Choice extends string>(name: Name, choices: readonly Choice[]): Choice | undefined {
    const text = this.text(name);
    if (text === undefined || choices.includes(text as Choice)) return text as Choice | undefined;
    throw new UsageError(`--${name} is one of ${choices.join(", ")}, not "${text}".${didYouMean(text, choices)}`);
  }

  /** Refuses words beyond the first `count`. */
  atMost(count: number, cure = ""): string[] {
    if (this.words.length > count) throw new UsageError(`Unexpected argument "${this.words[count]}". ${cure}`.trim());
    return this.words;
  }
}

function looksLikeRule(word: string): boolean {
  const [, name, rest] = /^([\w*-]+)(\(.*\)|,.*|\(.*\),.*)?$/s.exec(word) ?? [];
  if (name === undefined) return false;
  if (name.startsWith("mcp__") || builtInName(name) !== undefined) return true;
  // A misspelt tool must reach the rule parser, which names it, and not slip into the task.
  return /^[A-Z][A-Za-z]*$/.test(name) && !/^, +[a-z]/.test(rest ?? "");
}

export function parseArguments<Known extends Flags>(argv: string[], flags: Known): Arguments<keyof Known & string> {
  const options = Object.fromEntries(
    Object.entries(flags).map(([name, { value, short }]) => [
      name,
      { type: value ? ("string" as const) : ("boolean" as const), ...(short && { short }) },
    ]),
  );
  // A task may open with a dash ("- fix this"); no flag has a space in its name. The mark keeps it a word.
  const args = argv.map((word) => (/^-[^=]*\s/.test(word) ? `\0${word}` : word));
  const unmarked = (word: string): string => word.replace(/^\0/, "");
  const { tokens } = process.getBuiltinModule("util").parseArgs({ args, options, strict: false, tokens: true });

  const parsed = new Arguments<keyof Known & string>();
  let list: string | undefined;
  for (const token of tokens) {
    if (token.kind === "positional" && list !== undefined && looksLikeRule(token.value)) {
      parsed.add(list, token.value);
      if (parsed.words.length === 0) parsed.takenAsRule = token.value;
      continue;
    }
    if (token.kind !== "positional" && parsed.words.length === 0) parsed.takenAsRule = undefined;
    list = undefined;
    if (token.kind === "positional") parsed.words.push(unmarked(token.value));
    else if (token.kind === "option-terminator") parsed.literal = true;
    else {
      const flag = Object.hasOwn(flags, token.name) ? flags[token.name] : undefined;
      const given = token.rawName.startsWith("--") ? token.rawName : (argv[token.index] as string);
      // `-model` would otherwise pass for `-m odel`.
      if (flag === undefined || (given.length > 2 && Object.hasOwn(flags, given.slice(1)))) {
        const known = Object.keys(flags).map((name) => `--${name}`);
        throw new UsageError(`Unknown flag ${given}.${given.length > 2 ? didYouMean(given, known) : ""}`);
      }
      if (!flag.value && token.value !== undefined) throw new UsageError(`${token.rawName} takes no value.`);
      if (flag.value && (token.value === undefined || (!token.inlineValue && /^-./.test(token.value)))) {
        throw new UsageError(`${token.rawName} needs a value: --${token.name} ${flag.value}.`);
      }
      parsed.add(token.name, unmarked(token.value ?? ""));
      if (flag.rules && !token.inlineValue) list = token.name;
    }
  }
  return parsed;
}

/** `assent --store DIR approvals` is `assent approvals --store DIR`, if only flags of that command come before it. */
export function commandFirst(argv: string[], commands: Record<string, { flags: Flags }>): string[] {
  const at = argv.findIndex((word) => Object.hasOwn(commands, word));
  const command = commands[argv[at] ?? ""];
  if (at < 1 || command === undefined) return argv;
  try {
    const before = parseArguments(argv.slice(0, at), command.flags);
    // After -p, a lone word is the task.
    if (before.words.length > 0 || before.literal || before.has("print")) return argv;
  } catch {
    return argv;
  }
  return [argv[at] as string, ...argv.slice(0, at), ...argv.slice(at + 1)];
}

/** Splits off a command's own subcommand. With no words, it is the first of `actions`. */
export function actionOf<Action extends string>(args: Arguments, actions: readonly Action[]): Action {
  const word = args.words.shift() ?? (actions[0] as Action);
  if (actions.includes(word as Action)) return word as Action;
  throw new UsageError(`Expected one of ${actions.join(", ")}, not "${word}".${didYouMean(word, actions)}`);
}
