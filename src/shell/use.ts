import type { CommandAccess } from "../core/access.ts";
import type { Analysis } from "./analysis.ts";
import type { FileUse } from "./effects.ts";
import { FILES, NAME, NUMBER } from "./holes.ts";
import { has, type Options, readOptions } from "./options.ts";

/** One start of a program. */
export interface Invocation {
  analysis: Analysis;
  /** Without the program's name. */
  words: readonly string[];
  folder: string;
  input: string | undefined;
}

/** What a program does with its words. */
export interface Use {
  kind: CommandAccess["kind"];
  files: FileUse[];
  /** Shell text and commands that it runs. */
  scripts: string[];
  commands: { words: string[]; folder: string }[];
  output?: string | undefined;
  /** Where it works, if that is not where it starts. */
  folder?: string;
  globalOptions?: number;
  /** The links that it makes. */
  links?: string[];
}

/** A row of the table of programs. */
export interface Program {
  /**
   * `inert` touches no file. `filter` is inert until it is given a file, and then reads. `reads` is in
   * `Bash(@read-only)`. `changes` needs a rule of its own, as do the others with a flag that is not listed.
   */
  does: "inert" | "filter" | "reads" | "changes";
  /** See options.ts. */
  flags?: string;
  /** Each operand's role, the last repeating: `text`, `read`, `write`, `names`, or `guess` for what may be a path. */
  operands?: string;
  /** With one of these flags, its first operand (a pattern, a script) is not given. */
  unless?: string;
  /** The flags with which it takes in all below a folder, or `always`. */
  recursive?: string;
  /** With no file among its operands, it works on the current folder. */
  here?: true;
  /** Given no file, it prints numbers, its input, or whole lines of its input. */
  prints?: "number" | "input" | "lines";
  /** For what a row cannot say. */
  refine?(use: Use, options: Options, invocation: Invocation): void;
}

export const emptyUse = (kind?: Use["kind"]): Use => ({ kind, files: [], scripts: [], commands: [] });

const WRITING_FLAG =
  /^(-[wio]|-[0lnp]+i|-[0lnp]*i[.~].*|--?(write|fix|in-place|out|output|outfile|out-?dir|output-(dir|file|document))(=.*)?)$/is;

/** Any word of a program that we do not know may be a path, alone or after `=`, `@` or a short flag. */
export function guessFiles(
  words: readonly string[],
  role: FileUse["role"] = words.some((word) => WRITING_FLAG.test(word)) ? "write" : "read",
): FileUse[] {
  return words.flatMap((word): FileUse[] => {
    if (word.length > 1024 || word.includes("\n") || /^\w+:\/\//.test(word.replace(/^file:\/\//, ""))) return [];
    const path = word.replace(/^(-{0,2}[\w.-]+=[@<]?|@|file:\/\/|-[a-zA-Z]@?(?=[./]))/, "");
    return path.startsWith("-") ? [] : [{ path, role, only: "guess" }];
  });
}

function addValues(use: Use, program: Program, { flags }: Options, analysis: Analysis): void {
  for (const { value, role, late, name } of flags) {
    if (value === undefined || value === "-") continue;
    if (role === "read" || role === "write" || role === "names") use.files.push({ path: value, role });
    else if (role === "run") use.scripts.push(value);
    else if (role === "list")
      analysis.unknown(
        `${name} takes the names of files from a file`,
        program.does === "changes" ? "file_write" : "file_read",
      );
    // Where flags end at the first operand, as on macOS, a later flag's value is a file.
    else if (role === "guess" || role === "unlisted" || (late && program.does === "filter" && !program.recursive))
      use.files.push(...guessFiles([value]));
  }
}

function addOperands(use: Use, program: Program, options: Options, { input }: Invocation): void {
  const roles = (program.operands ?? "read").split(" ").slice(program.unless && has(options, program.unless) ? 1 : 0);
  const recursive =
    program.recursive === "always" || (program.recursive !== undefined && has(options, program.recursive));
  const add = (path: string, role: string): void => {
    if (role === "guess")
      use.files.push(...guessFiles([path]).map((file) => (recursive ? { ...file, tree: {} } : file)));
    if (role !== "read" && role !== "write" && role !== "names") return;
    use.files.push({ path, role, tree: recursive && role !== "names" ? {} : undefined });
  };
  for (const [index, operand] of options.operands.entries()) {
    if (operand !== "-" || program.does === "changes") add(operand, roles[Math.min(index, roles.length - 1)] as string);
  }
  // A searching filter reads a pipe where it has one, unless a flag made it recursive.
  const filters = program.does === "filter" && (program.recursive === "always" ? input !== undefined : !recursive);
  // A listing may be empty.
  const sure = options.operands.filter((operand) => !operand.includes(FILES));
  if (program.here && !filters && sure.length < roles.length) add(".", roles.at(-1) as string);
}

/** What a row of the table says of these words. */
export function useOf(program: Program, invocation: Invocation): Use {
  const { analysis, words, input } = invocation;
  const flags = program.flags ?? "";
  const options = readOptions(flags, words);
  const use = emptyUse();
  addValues(use, program, options, analysis);
  addOperands(use, program, options, invocation);

  if (program.does === "filter" && input === undefined && (use.files.length === 0 || words.includes("-")))
    analysis.inputReaders++;

  const riskyFlags = /!|=(write|run)/.test(flags);
  // Only a walk shows that no listed name splits into a flag, and only what is read or written is walked.
  const walked = use.files.some(({ path, role }) => role !== "names" && path.includes(FILES));
  options.anyFlag ||= riskyFlags && !walked && words.some((word) => word.includes(FILES));
  const takesFiles = /read|write|names|revision/.test(program.operands ?? "read") || /=(read|list)/.test(flags);
  if (options.anyFlag && takesFiles && program.does !== "changes") {
    const why = "one of its words is known only when it runs, and could be any flag or file";
    analysis.unknown(why, flags.includes("=run") ? undefined : riskyFlags ? "file_write" : "file_read");
  }
  const given = use.files.filter(({ only }) => only !== "guess");
  const onlyReads =
    options.onlyReads && !(options.anyFlag && riskyFlags) && !given.some(({ role }) => role === "write");
  if (onlyReads && program.does !== "changes")
    use.kind = program.does === "reads" || given.length > 0 ? "read-only" : "inert";

  if (
    program.prints === "number" &&
    use.kind === "inert" &&
    words.every((word) => /^(-[clmw]+|[\d\uFDD3]+)$/.test(word))
  )
    use.output = NUMBER;
  const wholeLines =
    program.prints === "lines" &&
    use.kind === "inert" &&
    words.every((word) => /^(-[ruv]|-\d+|-n\d+|[^-].*)$/.test(word));
  if (wholeLines && input !== undefined && (input === NAME || input.startsWith(FILES))) use.output = input;
  if (program.prints === "input" && words.length === 0) use.output = input;
  program.refine?.(use, options, invocation);
  return use;
}
