import type { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import type { HookCallback, HookEvent, HookOutput } from "../core/hooks.ts";
import { startProcess } from "../workspace/processes.ts";

const MAX_OUTPUT_BYTES = 1024 * 1024;
const MAX_TEXT = 10_000;
const BLOCKS = 2;

class Output {
  readonly #chunks: Buffer[] = [];
  #size = 0;

  readonly add = (chunk: Buffer): void => {
    if (!this.overflowed) this.#chunks.push(chunk);
    this.#size += chunk.length;
  };

  get overflowed(): boolean {
    return this.#size > MAX_OUTPUT_BYTES;
  }

  text(): string {
    return Buffer.concat(this.#chunks).toString().trim();
  }
}

function clipped(text: string): string {
  return text.length <= MAX_TEXT ? text : `${text.slice(0, MAX_TEXT).replace(/[\ud800-\udbff]$/, "")} [cut off]`;
}

function outputOf(event: HookEvent, stdout: string): HookOutput {
  // A verdict behind a stray line must not be taken for plain text, and so for consent.
  if (stdout.startsWith("{") || /"(permissionDecision|decision|continue)"\s*:/.test(stdout)) {
    try {
      return JSON.parse(stdout);
    } catch (error) {
      throw new Error(`Its output is not one JSON object (${messageOf(error)}). Send other text to standard error.`);
    }
  }
  const addsContext = stdout && (event === "UserPromptSubmit" || event === "SessionStart");
  return addsContext ? { hookSpecificOutput: { hookEventName: event, additionalContext: clipped(stdout) } } : {};
}

/** Stands in for a guard that cannot run here, since dropping it would let through what it was to stop. */
export const askInstead: HookCallback = () => ({
  hookSpecificOutput: {
    permissionDecision: "ask",
    permissionDecisionReason: "A hook in the settings guards this tool, but cannot run here.",
  },
});

/** A shell command as a hook: the input as JSON on stdin, the output as JSON on stdout, exit code 2 to block. */
export function commandHook(command: string, cwd: string, env: Environment): HookCallback {
  return async (input, _toolUseId, { signal }) => {
    signal.throwIfAborted();
    const [stdout, stderr] = [new Output(), new Output()];
    const running = startProcess({
      file: "bash",
      args: ["--norc", "-c", "--", command],
      cwd,
      env: { ...env.forChildren(), ASSENT_PROJECT_DIR: cwd, CLAUDE_PROJECT_DIR: cwd },
      input: `${JSON.stringify(input)}\n`,
      onOutput(chunk) {
        stdout.add(chunk);
        if (stdout.overflowed) running.kill();
      },
      onErrorOutput: stderr.add,
    });
    const kill = (): void => running.kill();
    signal.addEventListener("abort", kill);
    const exit = await running.exited;
    signal.removeEventListener("abort", kill);
    signal.throwIfAborted();

    if (stdout.overflowed) throw new Error("It printed more than 1 MB. Send its output to a file.");
    const complaint = clipped(stderr.text());
    if (exit.code === BLOCKS) return { decision: "block", reason: complaint || "A hook blocked this." };
    if (exit.code !== 0) throw new Error(`It exited with ${exit.signal ?? `code ${exit.code}`}. ${complaint}`.trim());
    return outputOf(input.hook_event_name, stdout.text());
  };
}
