import { FILES, mayBeAnyFlag, NAME, NUMBER, WORDS } from "./holes.ts";

/**
 * Flags are listed in one string, apart by blanks:
 *
 *     -abc --all     take no value and only read (a long one may still be given `=value`)
 *     -nk= --key=    take a value, which is text
 *     -f=read        the value is a file that is read; also `write`, `names`, `folder` (to run in),
 *                    `list` (a file that names files), `guess` (perhaps a path) and `run` (a command)
 *     --arg==        takes two values; a role is that of the second
 *     -i?            takes a value only if it is attached
 *     -i!  -s=!      is known, but does more than read
 *     --no-*         stands for every flag that starts so
 */
interface Flag {
  name: string;
  values: number;
  attached: boolean;
  role: string;
  changes: boolean;
}

export interface GivenFlag {
  name: string;
  value: string | undefined;
  role: string;
  /** It stands after an operand. */
  late: boolean;
}

export interface Options {
  flags: GivenFlag[];
  operands: string[];
  /** The index of the first operand after `--`. */
  dashes: number | undefined;
  /** Every flag is listed, and none does more than read. */
  onlyReads: boolean;
  /** Some flag is not listed. */
  unlisted: boolean;
  /** Some word is unknown, and could be any flag. */
  anyFlag: boolean;
}

const tables = new Map<string, Map<string, Flag>>();

function tableOf(list: string): Map<string, Flag> {
  let table = tables.get(list);
  if (table) return table;
  table = new Map();
  for (const [, names = "", equals = "", role = "", mark] of list.matchAll(/(-[^\s=?!]+)(=*)(\w*)(\S*)/g)) {
    const each = names.startsWith("--") ? [names] : [...names.slice(1)].map((letter) => `-${letter}`);
    for (const name of each) {
      const changes = mark?.includes("!") || role === "run" || role === "write";
      table.set(name, { name, values: equals.length, attached: mark?.includes("?") === true, role, changes });
    }
  }
  tables.set(list, table);
  return table;
}

/** Reads words as getopt does. With `ordered`, the first operand ends the flags. */
export function readOptions(list: string, words: readonly string[], ordered = false): Options {
  const table = tableOf(list);
  const options: Options = {
    flags: [],
    operands: [],
    dashes: undefined,
    onlyReads: true,
    unlisted: false,
    anyFlag: false,
  };
  let at = 0;
  let mayShift = false;
  const take = (name: string, flag: Flag | undefined, attached: string | undefined): void => {
    let value = attached;
    for (let left = (flag?.values ?? 0) - (attached === undefined ? 0 : 1); left > 0 && at < words.length; left--) {
      value = words[at++] as string;
      // An empty expansion leaves no word, and the flag would then take the next.
      if (value.includes(WORDS) || (mayShift && value.startsWith("-"))) options.anyFlag = true;
      mayShift ||= value === NAME || value === NUMBER || value.includes(FILES);
    }
    options.unlisted ||= !flag;
    options.onlyReads &&= flag?.changes === false;
    options.flags.push({
      name: flag?.name ?? name,
      value,
      role: flag?.role ?? "unlisted",
      late: options.operands.length > 0,
    });
  };

  while (at < words.length) {
    const word = words[at++] as string;
    const ended = options.dashes !== undefined || (ordered && options.operands.length > 0);
    if (!ended && mayBeAnyFlag(word)) options.anyFlag = true;
    if (ended || word === "-" || !word.startsWith("-")) {
      options.operands.push(word);
    } else if (word === "--") {
      options.dashes = options.operands.length;
    } else if (word.startsWith("--")) {
      const equals = word.indexOf("=");
      const name = equals < 0 ? word : word.slice(0, equals);
      let flag = table.get(name);
      if (!flag) {
        // The start of a flag counts as that flag, which must not hide what it does.
        const meant = [...table.values()].filter((known) => known.name.startsWith(name));
        const family = name.startsWith("--no-") ? table.get("--no-*") : undefined;
        flag = family ?? meant.find(({ changes, role }) => changes || role) ?? meant[0];
        if (!family && name !== "--help" && name !== "--version") options.onlyReads = false;
        else flag ??= { name, values: 0, attached: false, role: "", changes: false };
      }
      take(name, flag, equals < 0 ? undefined : word.slice(equals + 1));
    } else if (!/^-[\d\uFDD3]+$/.test(word) || table.has(word)) {
      for (let letter = 1; letter < word.length; letter++) {
        const name = `-${word[letter]}`;
        const flag = table.get(name);
        const takesRest = flag && (flag.values > 0 || flag.attached);
        take(name, flag, (takesRest && word.slice(letter + 1)) || undefined);
        if (takesRest) break;
      }
    }
  }
  return options;
}

/** `names` are apart by blanks. */
export const flagsNamed = ({ flags }: Options, names: string): GivenFlag[] =>
  flags.filter(({ name }) => ` ${names} `.includes(` ${name} `));

export const has = (options: Options, names: string): boolean => flagsNamed(options, names).length > 0;

export const valuesOf = (options: Options, names: string): string[] =>
  flagsNamed(options, names).flatMap(({ value }) => value ?? []);
