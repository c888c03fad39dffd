import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Place } from "../core/rules.ts";
import type { RunContext, ToolOutput } from "../core/tool.ts";
import { statOf } from "../workspace/files.ts";
import { notAFile } from "./file-access.ts";
import { globMatcher } from "./glob-pattern.ts";
import { eachRecord, patternArguments, ripgrep } from "./ripgrep.ts";
import { DEFAULT_MATCHES, type GrepInput } from "./search.ts";
import { counted } from "./spec.ts";

const MAX_FILES = 200;
const MAX_MATCHES = 1000;
const MAX_CHARS = 50_000;
const MAX_COLUMNS = 500;

const PATH = /(?:\.\/)?([^\0]*)\0/;
const PATH_AND_LINE = /(?:\.\/)?([^\0]*)\0([^\n]*)\n/;

/** The first few paths in order, out of any number in any order. */
class FirstPaths {
  readonly #limit: number;
  #paths: string[] = [];
  #last: string | undefined;

  constructor(limit: number) {
    this.#limit = limit;
  }

  isTooLate(path: string): boolean {
    return this.#last !== undefined && path > this.#last;
  }

  add(path: string): void {
    if (this.isTooLate(path)) return;
    if (this.#paths.push(path) >= 2 * this.#limit) this.#last = this.sorted().at(-1);
  }

  sorted(): string[] {
    this.#paths = this.#paths.sort().slice(0, this.#limit);
    return this.#paths;
  }
}

function inRepository(folder: string): boolean {
  return existsSync(join(folder, ".git")) || (dirname(folder) !== folder && inRepository(dirname(folder)));
}

const withSlash = (folder: string): string => (folder.endsWith("/") ? folder : `${folder}/`);

/** A folder, as ripgrep walks it. No link is followed, so a file's real path lies under the folder's. */
function searchIn(folder: Place, context: RunContext) {
  const { signal, rules } = context;
  const [prefix, realPrefix, cwd] = [
    withSlash(folder.path),
    withSlash(folder.realPath),
    withSlash(rules.places.cwd.path),
  ];
  // Inside a repository that flag would also bring in the ignore files of the folders above it.
  const walk = ["--hidden", "--glob=!.git", ...(inRepository(folder.realPath) ? [] : ["--no-require-git"])];
  const run = (args: string[]): Promise<Buffer[]> =>
    ripgrep(["--null", ...args], { cwd: folder.realPath, home: rules.places.home.path, signal });
  return {
    run,
    walk: (args: string[]) => run([...walk, ...args, "."]),
    mayRead: (path: string) => context.mayRead({ path: prefix + path, realPath: realPrefix + path }),
    shown: (path: string) => (prefix.startsWith(cwd) ? prefix.slice(cwd.length) : prefix) + path,
  };
}

/** Lets ripgrep skip files by their ending. Its `--glob` is of no use: that brings ignored files back. */
function endingFilter(glob: string): string[] {
  const ending = /^[^!].*?(\.(\w+|\{\w+(,\w+)*\}))$/s.exec(glob)?.[1];
  return ending ? ["--type-add", `wanted:*${ending}`, "--type=wanted"] : [];
}

function leftOutNote(count: number): string[] {
  return count === 0 ? [] : [`(${counted(count, "file")} left out, which you may not read.)`];
}

export async function findFiles(folder: Place, glob: string, context: RunContext): Promise<ToolOutput> {
  const stats = statOf(folder.realPath);
  if (!stats) return { content: `No files found: the folder ${folder.path} does not exist.` };
  if (!stats.isDirectory()) throw new Error(`${folder.path} is not a folder. Give a folder as path, or Read the file.`);
  const search = searchIn(folder, context);
  const isWanted = globMatcher(glob);
  const found = new FirstPaths(MAX_FILES);
  let total = 0;
  let leftOut = 0;
  await eachRecord(await search.walk(["--files", ...endingFilter(glob)]), PATH, context.signal, (path) => {
    if (!isWanted(path)) return;
    total++;
    // Judging is most of the work in a large tree, so it is kept for files that could be shown.
    if (found.isTooLate(path)) return;
    if (search.mayRead(path)) found.add(path);
    else leftOut++;
  });
  const lines = total === leftOut ? ["No files found."] : found.sorted().map(search.shown);
  const isCut = total - leftOut > MAX_FILES;
  const notes = isCut ? [`(The first ${MAX_FILES} of ${total} files. Narrow the pattern.)`] : leftOutNote(leftOut);
  return { content: [...lines, ...notes].join("\n") };
}

type Search = ReturnType<typeof searchIn>;

interface Tally {
  /** Matching lines in each file that may be read. */
  counts: Map<string, number>;
  leftOut: number;
}

/**
 * Files are judged from a listing, not from the matches: a count of the forbidden files that match
 * would tell what they hold.
 */
async function tallyFolder(search: Search, { pattern, include }: GrepInput, signal: AbortSignal): Promise<Tally> {
  const isWanted = include ? globMatcher(include) : () => true;
  const filter = include ? endingFilter(include) : [];
  const readable = new Set<string>();
  let leftOut = 0;
  const judge = (path: string): void => {
    if (!isWanted(path)) return;
    if (search.mayRead(path)) readable.add(path);
    else leftOut++;
  };
  const [matching] = await Promise.all([
    search.walk(["--count", ...filter, ...patternArguments(pattern)]),
    search.walk(["--files", ...filter]).then((listing) => eachRecord(listing, PATH, signal, judge)),
  ]);
  const counts = new Map<string, number>();
  await eachRecord(matching, PATH_AND_LINE, signal, (path, count) => {
    if (readable.has(path)) counts.set(path, Number(count));
  });
  return { counts, leftOut };
}

async function tallyFile(search: Search, name: string, pattern: string, signal: AbortSignal): Promise<Tally> {
  const counts = new Map<string, number>();
  const matching = await search.run(["--count", "--with-filename", ...patternArguments(pattern), `./${name}`]);
  await eachRecord(matching, PATH_AND_LINE, signal, (path, count) => counts.set(path, Number(count)));
  return { counts, leftOut: 0 };
}

/** Counts the matches first, then fetches only the lines that are shown: in order, and in bounded memory. */
export async function findLines(input: GrepInput, target: Place, context: RunContext): Promise<ToolOutput> {
  const { signal } = context;
  const stats = statOf(target.realPath);
  if (!stats?.isFile() && !stats?.isDirectory()) throw new Error(notAFile(target.path, stats));
  const isFile = stats.isFile();
  const search = searchIn(
    isFile ? { path: dirname(target.path), realPath: dirname(target.realPath) } : target,
    context,
  );
  const { counts, leftOut } = isFile
    ? await tallyFile(search, basename(target.realPath), input.pattern, signal)
    : await tallyFolder(search, input, signal);
  if (counts.size === 0) return { content: ["No matches.", ...leftOutNote(leftOut)].join("\n") };

  const limit = Math.min((input.head_limit ?? DEFAULT_MATCHES) || MAX_MATCHES, MAX_MATCHES);
  const first = new FirstPaths(limit);
  let total = 0;
  for (const [path, count] of counts) {
    first.add(path);
    total += count;
  }
  const files: string[] = [];
  let covered = 0;
  for (const path of first.sorted()) {
    if (covered >= limit) break;
    files.push(`./${path}`);
    covered += counts.get(path) ?? 0;
  }

  const format = ["--threads=1", "--text", "--with-filename", "--line-number", `--max-count=${limit}`];
  const clip = [`--max-columns=${MAX_COLUMNS}`, "--max-columns-preview"];
  const lines: string[] = [];
  let chars = 0;
  const output = await search.run([...format, ...clip, ...patternArguments(input.pattern), ...files]);
  await eachRecord(output, PATH_AND_LINE, signal, (path, match) => {
    if (lines.length >= limit || chars >= MAX_CHARS) return;
    const line = `${search.shown(isFile ? basename(target.path) : path)}:${match.replace(/\r$/, "")}`;
    lines.push(line);
    chars += line.length;
  });
  if (total > lines.length) {
    const all = `${total} matching lines in ${counted(counts.size, "file")}`;
    lines.push(`(The first ${lines.length} of ${all}. Narrow the search, or raise head_limit.)`);
  }
  return { content: [...lines, ...leftOutNote(leftOut)].join("\n") };
}
