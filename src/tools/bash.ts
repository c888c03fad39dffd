import type { Access } from "../core/access.ts";
import type { Tool } from "../core/tool.ts";
import { startInBackground } from "./background.ts";
import { MAX_TIMEOUT_MS, report, startJob } from "./job.ts";
import { objectSchema } from "./spec.ts";

const DEFAULT_TIMEOUT_MS = 120_000;
/** Timers overflow past this. */
const MAX_BACKGROUND_MS = 2 ** 31 - 1;

interface BashInput {
  command: string;
  description?: string;
  timeout_ms?: number;
  timeout?: number;
  run_in_background?: boolean;
  outside_sandbox?: boolean;
}

const COMMAND = { command: { type: "string", minLength: 1 } };
const OPTIONS = {
  description: { type: "string", description: "What it does, in a few words, for whoever approves it" },
  timeout_ms: { type: "number", minimum: 1, description: `Default ${DEFAULT_TIMEOUT_MS}, at most ${MAX_TIMEOUT_MS}` },
  timeout: { type: "number", minimum: 1, description: "Same as timeout_ms" },
  run_in_background: { type: "boolean", description: "For servers and long jobs: returns an id for BashOutput" },
};

let analysis: typeof import("../workspace/shell-accesses.ts") | undefined;

export const bashTool: Tool<BashInput> = {
  name: "Bash",
  description:
    "Run a bash command: tests, builds, git. Each call is a fresh shell in the working directory, with no input " +
    "and no terminal, so cd and variables do not carry over. Long output is saved to a file. Simple commands are " +
    "approved sooner. To read, find or change files, use Read, Glob, Grep and Edit instead.",
  inputSchema: objectSchema(COMMAND, OPTIONS),
  action: "execute_command",
  resourceArgument: "command",
  readOnly: false,

  async prepare({ command, outside_sandbox }, { rules, env, signal }) {
    if (command.includes("\0")) throw new Error("A command cannot hold a NUL character. Write it as \\0 for printf.");
    analysis ??= await import("../workspace/shell-accesses.ts");
    const accesses: Access[] = await analysis.shellAccesses(command, rules, env, signal);
    if (!outside_sandbox) return { resource: command, accesses };
    return { resource: command, accesses: [...accesses, { action: "leave_sandbox", resource: command }] };
  },

  async run({ command, timeout_ms, timeout, run_in_background, outside_sandbox }, _prepared, context) {
    const given = timeout_ms ?? timeout;
    if (run_in_background) {
      const timeoutMs = given && Math.min(given, MAX_BACKGROUND_MS);
      const id = await startInBackground(context.session, () =>
        startJob(command, { timeoutMs, background: true, outsideSandbox: outside_sandbox }, context),
      );
      return { content: `Started in the background as ${id}. Use BashOutput to read it and KillShell to stop it.` };
    }
    const timeoutMs = Math.min(given ?? DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS);
    const job = await startJob(command, { timeoutMs, background: false, outsideSandbox: outside_sandbox }, context);
    await job.done;
    const output = job.output.take();
    if (job.ending?.failed) return { content: report(output, job.ending.text), isError: true };
    return { content: output.trim() ? output.replace(/\n$/, "") : "(no output)" };
  },
};

export const sandboxedBashTool: Tool<BashInput> = {
  ...bashTool,
  description: `${bashTool.description} Commands run in a sandbox that limits writes and the network.`,
  inputSchema: objectSchema(COMMAND, {
    ...OPTIONS,
    outside_sandbox: { type: "boolean", description: "Ask to run unconfined. Only after the sandbox has blocked it" },
  }),
};
