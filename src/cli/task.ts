import { fstatSync } from "node:fs";
import { nearest } from "../core/nearest.ts";
import { type Arguments, UsageError } from "./arguments.ts";
import { COMMANDS } from "./commands.ts";
import { warn } from "./output.ts";

const MAX_INPUT_BYTES = 16 << 20;
const PIPE_WAIT_MS = 3000;
const SOCKET_WAIT_MS = 10;

/** The task on the command line. A slip of the fingers must not become a model call. */
export function taskArgument(args: Arguments): string | undefined {
  const [first, second] = args.words;
  if (first !== undefined && !args.literal && /^[\w-]+$/.test(first) && !(args.has("print") && second === undefined)) {
    const meant = nearest(first, [...Object.keys(COMMANDS), "version"]);
    if (meant === first && meant !== "version") throw new UsageError(`The command comes first: assent ${first} …`);
    if (meant !== undefined) {
      const spelling = meant === "version" ? "--version" : meant;
      throw new UsageError(
        `Unknown command "${first}". Did you mean "${spelling}"? To give it as a task: assent -- ${first}`,
      );
    }
  }
  const words = args.words.filter((word) => word !== "-");
  if (words.length > 1) throw new UsageError(`Unexpected argument "${words[1]}". Put the whole task in quotes.`);
  if (words[0]?.trim() === "") throw new UsageError("The task is empty.");
  return words[0];
}

/** All of standard input, or undefined if nothing has come within `patienceMs`. */
async function readInput(patienceMs?: number): Promise<string | undefined> {
  const { stdin } = process;
  const chunks: Buffer[] = [];
  let size = 0;
  const giveUp = (): unknown => setImmediate(() => size === 0 && stdin.destroy());
  const timer = patienceMs === undefined ? undefined : setTimeout(giveUp, patienceMs);
  try {
    await new Promise((resolve, reject) => {
      stdin.on("end", resolve).on("close", resolve).on("error", reject);
      stdin.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size <= MAX_INPUT_BYTES) return;
        stdin.destroy(new UsageError("Standard input is over 16 MB. Save it to a file, and name that in the task."));
      });
    });
  } finally {
    clearTimeout(timer);
  }
  return stdin.readableEnded ? new TextDecoder().decode(Buffer.concat(chunks)) : undefined;
}

/** What was piped in beside a task. A parent may leave the pipe open and never write, so the wait is bounded. */
async function inputBesideTask(): Promise<string | undefined> {
  const kind = fstatSync(0);
  if (kind.isFile()) return readInput();
  // Node gives its children sockets, and has written any input before they start.
  if (kind.isSocket()) return readInput(SOCKET_WAIT_MS);
  if (!kind.isFIFO()) return undefined;
  const text = await readInput(PIPE_WAIT_MS);
  if (text === undefined) warn('Nothing came on standard input in 3 s, so it is left out. Add "-" to wait for it.');
  return text;
}

/** The prompt for a run that asks nobody: the task, what was piped in, or the one followed by the other. */
export async function promptOf(task: string | undefined, args: Arguments): Promise<string> {
  const wait = args.words.includes("-") || (task === undefined && !process.stdin.isTTY);
  const piped = wait ? await readInput() : await inputBesideTask();
  const prompt = [task, piped].filter((part) => part?.trim()).join("\n\n");
  if (!prompt) throw new UsageError('No task. Give one in quotes, as in assent -p "explain this repo", or pipe it in.');
  return prompt;
}
