import { rgPath } from "@vscode/ripgrep";
import { pacer } from "../workspace/pace.ts";
import { startProcess } from "../workspace/processes.ts";
import { CappedOutput } from "./capped-output.ts";
import { lineFromBytes } from "./encoding.ts";

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 128 * 1024 * 1024;

/** Its messages about single files are off: they would name files that may not be read. */
const QUIET = ["--no-config", "--no-messages", "--no-ignore-messages", "--color=never"];

export const patternArguments = (pattern: string): string[] => ["--engine=auto", "--crlf", "--regexp", pattern];

interface Run {
  cwd: string;
  signal: AbortSignal;
  /** Where git's global ignore file is. */
  home?: string;
  input?: string;
}

export async function ripgrep(args: string[], { cwd, signal, home, input }: Run): Promise<Buffer[]> {
  signal.throwIfAborted();
  const chunks: Buffer[] = [];
  const errors = new CappedOutput();
  let size = 0;
  let tooMuch = false;
  const giveUp = (): void => {
    tooMuch = true;
    running.kill();
  };
  const running = startProcess({
    file: rgPath,
    args: [...QUIET, ...args],
    cwd,
    env: home ? { HOME: home } : {},
    input,
    onOutput(chunk) {
      size += chunk.length;
      if (size > MAX_OUTPUT_BYTES) giveUp();
      else chunks.push(chunk);
    },
    onErrorOutput: (chunk) => errors.add(chunk),
  });
  const timer = setTimeout(giveUp, TIMEOUT_MS);
  signal.addEventListener("abort", giveUp);
  const { code } = await running.exited;
  clearTimeout(timer);
  signal.removeEventListener("abort", giveUp);
  signal.throwIfAborted();
  if (tooMuch || code === null) throw new Error("The search was too large and was stopped. Search a smaller folder.");
  const complaint = errors.take().trim();
  if (code > 1 && complaint) {
    const cure = /regex/.test(complaint) ? "\nPut a backslash before ( ) [ ] { } . * + ? | to match it as text." : "";
    throw new Error(complaint + cure);
  }
  return chunks;
}

/** Calls `visit` with the two groups of each match of `record`, as text. */
export async function eachRecord(
  chunks: Buffer[],
  record: RegExp,
  signal: AbortSignal,
  visit: (path: string, rest: string) => void,
): Promise<void> {
  const pace = pacer(signal);
  const reader = new RegExp(record, "y");
  let text = "";
  let count = 0;
  for (const chunk of chunks) {
    text += chunk.toString("latin1");
    let end = 0;
    for (let match = reader.exec(text); match; match = reader.exec(text)) {
      end = reader.lastIndex;
      visit(lineFromBytes(match[1] ?? ""), match[2] ? lineFromBytes(match[2]) : "");
      if (++count % 64 === 0) await pace();
    }
    text = text.slice(end);
  }
}

/** In another process, where no pattern can stall the host. */
export async function matchingLines(text: string, pattern: string, signal: AbortSignal): Promise<string> {
  const chunks = await ripgrep([...patternArguments(pattern), "--text", "-"], { cwd: "/", signal, input: text });
  return Buffer.concat(chunks).toString();
}
