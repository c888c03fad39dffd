import type { Wrapper } from "../core/access.ts";
import type { Analysis } from "./analysis.ts";
import { pathFrom } from "./files.ts";
import { FILES, hasHole, NAME, NUMBER, TEXT, WORDS } from "./holes.ts";
import { has, type Options, readOptions, valuesOf } from "./options.ts";
import { programName } from "./spellings.ts";
import { emptyUse, guessFiles, type Use } from "./use.ts";
import { cutAssignment, isHarmless } from "./variables.ts";

/** A program that starts the command in its later words. */
interface WrapperProgram {
  kind: Wrapper["kind"];
  /** As in options.ts. */
  flags?: string;
  /** How many operands of its own come first. */
  skips?: number;
  /** `NAME=value` words may come before the command. */
  variables?: true;
  /** The command is still the shell's own, so that `cd` works through it. */
  inShell?: true;
  /** It hands its words, joined, to a shell. */
  joins?: true;
}

const own = (flags = "", skips = 0): WrapperProgram => ({ kind: "needs-rule", flags, skips });
const runner = (flags = ""): WrapperProgram => ({ kind: "runner", flags });
const NPX = runner("-pw= -c=run --package= --workspace= --call=run");
const TIMEOUT: WrapperProgram = {
  kind: "harmless",
  flags: "-v -ks= --kill-after= --signal= --foreground --preserve-status",
  skips: 1,
};

const WRAPPERS = new Map<string, WrapperProgram>(
  Object.entries({
    time: { kind: "harmless", flags: "-plv -f= -o=write --output=write --format=" },
    timeout: TIMEOUT,
    gtimeout: TIMEOUT,
    env: {
      kind: "harmless",
      flags: "-i! -u=! -C=folder! -S=run --ignore-environment! --unset=! --chdir=folder! --split-string=run",
      variables: true,
    },
    nice: { kind: "harmless", flags: "-n= --adjustment=" },
    nohup: { kind: "harmless" },
    stdbuf: { kind: "harmless", flags: "-ioe=" },
    command: { kind: "harmless", flags: "-p!", inShell: true },
    builtin: { kind: "harmless", inShell: true },
    exec: { kind: "harmless", flags: "-cl! -a=!" },
    xargs: {
      kind: "harmless",
      flags: `-0rtx -nLPsdIE= -J=! -i? -a=read --null --no-run-if-empty --verbose --max-args= --max-procs= --delimiter= --replace
        --arg-file=read`,
    },
    sudo: {
      ...own("-AbEHiknPSs -ugpChrtTU= -D=folder --user= --group= --preserve-env --login --shell --chdir=folder"),
      variables: true,
    },
    doas: own("-ns -u="),
    su: own("-lmp -s= -c=run --command=run --login", Number.POSITIVE_INFINITY),
    script: own("-aefq -c=run --command=run", 1),
    flock: own("-nosux -wE= -c=run --command=run", 1),
    watch: { ...own("-bcdegptx -n= --interval="), joins: true },
    setsid: own("-cfw"),
    ionice: own("-t -cn="),
    taskset: own("-ac", 1),
    chrt: own("-bfior", 1),
    chroot: own("--userspec=", 1),
    unshare: own("-fimnprUu"),
    strace: own("-cfqtT -eps= -o=write"),
    ltrace: own("-cfStT -eps= -o=write"),
    runuser: own("-lmp -ugs= -c=run --command=run"),
    pkexec: own("--user="),
    nsenter: own("-aimnpuU -t= --all --target="),
    "systemd-run": own("-dqtP -upE= --user --scope --wait --pty --pipe --unit= --property="),
    fakeroot: own(),
    chronic: own("-ev"),
    caffeinate: own("-dimsu -tw="),
    unbuffer: own(),
    busybox: own(),
    "xvfb-run": own("-a -ns="),
    npx: NPX,
    bunx: NPX,
    pnpx: NPX,
    "npm exec": NPX,
    "npm x": NPX,
    "pnpm exec": runner(),
    "pnpm dlx": NPX,
    "yarn exec": runner(),
    "yarn dlx": NPX,
    uvx: runner("-p= --from= --with= --python="),
    "uv run": runner(
      "-p= --with= --python= --project= --directory=folder --extra= --group= --package= --env-file=read",
    ),
    "pipx run": runner("--spec="),
    "poetry run": runner(),
    "pipenv run": runner(),
    "conda run": runner("-np= --name="),
    "bundle exec": runner(),
    "python -m": runner(),
    "cross-env": { ...runner(), variables: true },
  } satisfies Record<string, WrapperProgram>),
);

/** A command with its wrappers taken off. */
export interface Unwrapped {
  /** With what `xargs` adds. */
  words: string[];
  wrappers: Wrapper[];
  /** Where the program's own words start. */
  start: number;
  folder: string;
  input: string | undefined;
  variables: [name: string, value: string][];
  /** It may be a builtin. */
  inShell: boolean;
  /** What the wrappers' own flags do. */
  use: Use;
}

/** A bare name, or one of the system's own programs. Any other folder may hold anything under a familiar name. */
export const isTrusted = (word: string): boolean => /^(\/(usr\/)?bin\/)?[a-z\d:.[-]+$/.test(word);

function takeVariables(found: Unwrapped, count: number): void {
  if (count === 0) return;
  const variables = found.words.slice(found.start, found.start + count).map(cutAssignment);
  // `IFS= read` changes nothing but that one read.
  const forRead = found.inShell && found.words[found.start + count] === "read";
  const kept = variables.filter(([name]) => !(forRead && name === "IFS"));
  found.variables.push(...kept);
  found.wrappers.push({ length: count, kind: kept.every((pair) => isHarmless(...pair)) ? "harmless" : "needs-rule" });
  found.start += count;
}

/** The command's words once `xargs` has put its input among them. */
function withInput(analysis: Analysis, options: Options, command: string[], piped: string | undefined): string[] {
  const input = (has(options, "-a --arg-file") ? undefined : piped) ?? TEXT;
  const mark = valuesOf(options, "-I -i -J --replace")[0] ?? (has(options, "-i --replace") ? "{}" : undefined);
  const plain = !has(options, "-d --delimiter");
  let items = [mark === undefined ? WORDS : TEXT];
  if (input.startsWith(FILES) && plain) {
    const listing = has(options, "-0 --null") ? input : analysis.files.splitListing(input, "blanks");
    // Twice, since it stands for many files, of which one may be a source and another a target.
    items = mark === undefined ? [listing, listing] : [listing];
  } else if ((input === NAME || input === NUMBER) && plain) items = [input];
  else if (plain && /^[\w./\s@=:+-]*$/.test(input) && !has(options, "-0 --null -n -L -s -E --max-args")) {
    const known = input.trim().split(/\s+/).filter(Boolean);
    if (mark === undefined || known.length === 1) items = known;
  }
  if (mark === undefined) return [...command, ...items];
  return command.map((word) => (hasHole(mark) || mark === "" ? TEXT : word.replaceAll(mark, () => items[0] as string)));
}

/** Takes off one wrapper, and says whether there was one. */
function takeWrapper(analysis: Analysis, found: Unwrapped): boolean {
  const { words, start, use } = found;
  const first = words[start] ?? "";
  const name = programName(first);
  const pair = WRAPPERS.get(`${name} ${words[start + 1]}`);
  const program = pair ?? WRAPPERS.get(name);
  if (!program || (name === "command" && /^-p?[vV]$/.test(words[start + 1] ?? ""))) return false;

  analysis.spend(words.length);
  const options = readOptions(program.flags ?? "", words.slice(start + (pair ? 2 : 1)), name !== "su");
  let command = options.operands.slice(program.skips ?? 0);
  if (name === "env" && command[0] === "-") [command, options.onlyReads] = [command.slice(1), false];
  if (name === "flock" && command[0] === "-c") use.scripts.push(command.splice(0)[1] ?? "");
  for (const { role, value = "" } of options.flags) {
    if (role === "read" || role === "write") use.files.push({ path: pathFrom(found.folder, value), role });
    else if (role === "run") use.scripts.push(name === "env" ? [value, ...command.splice(0)].join(" ") : value);
    else if (role === "folder") found.folder = pathFrom(found.folder, value);
    else if (program.kind === "runner") use.files.push(...guessFiles([value]));
  }
  if (program.joins) use.scripts.push(command.splice(0).join(" "));
  if (command.length === 0) {
    if (name === "sudo" && has(options, "-s -i --shell --login")) use.scripts.push(found.input ?? TEXT);
    return false;
  }
  const length = words.length - start - command.length;
  if (
    (options.unlisted && program.kind !== "runner") ||
    words.slice(start, start + length).some((word) => word.includes(WORDS))
  ) {
    analysis.unknown(`it is not clear where the command of ${name} begins`);
  }
  if (name === "xargs") {
    found.words = [...words.slice(0, start + length), ...withInput(analysis, options, command, found.input)];
    found.input = undefined;
  }
  const harmless = options.onlyReads && isTrusted(first) && !words.slice(start + 1, start + length).includes(TEXT);
  found.wrappers.push({ length, kind: program.kind === "harmless" && !harmless ? "needs-rule" : program.kind });
  found.start += length;
  found.inShell &&= program.inShell === true && first === name;
  if (program.variables) {
    const count = command.findIndex((word) => !word.includes("=") || word.includes(WORDS));
    takeVariables(found, Math.max(0, count));
  }
  return true;
}

/** `assignments` is how many of the words are the shell's own `NAME=value`. */
export function unwrap(
  analysis: Analysis,
  { words, folder, input, inShell }: Pick<Unwrapped, "words" | "folder" | "input" | "inShell">,
  assignments: number,
): Unwrapped {
  const found: Unwrapped = { words, folder, input, inShell, wrappers: [], start: 0, variables: [], use: emptyUse() };
  takeVariables(found, assignments);
  const takeAll = (): void => {
    if (takeWrapper(analysis, found)) analysis.nested(takeAll);
  };
  takeAll();
  return found;
}
