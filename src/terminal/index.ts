import type { Readable, Writable } from "node:stream";
import type { Answer, CanUseTool } from "../core/permissions.ts";

export interface TerminalPrompterOptions {
  /** Where keys come from. By default standard input, which must then be a terminal. */
  input?: Readable | undefined;
  /** By default standard error, so that a program's own output can be piped. */
  output?: Writable | undefined;
}

const WITHDRAWN: Answer = { behavior: "deny", message: "The request was withdrawn." };

// One line of requests for each keyboard, however many sessions and prompters share it.
const lastInLine = new WeakMap<Readable, Promise<unknown>>();

/**
 * A `canUseTool` that asks the person at the terminal, one request at a time.
 *
 *     const session = await createSession({ canUseTool: terminalPrompter() });
 */
export function terminalPrompter(options: TerminalPrompterOptions = {}): CanUseTool {
  return async (toolName, toolInput, { signal, decisionReason, ...context }) => {
    const { input = process.stdin, output = process.stderr } = options;
    if (options.input === undefined && !process.stdin.isTTY) {
      throw new Error("Standard input is no terminal, so nobody can be asked. Allow the call by a rule, or defer it.");
    }
    const ask = async (): Promise<Answer> => {
      const { askPerson } = await import("./dialogs.ts");
      signal.throwIfAborted();
      return askPerson({ ...context, toolName, input: toolInput, reason: decisionReason }, { input, output, signal });
    };
    const answer = (lastInLine.get(input) ?? Promise.resolve()).then(ask, ask);
    lastInLine.set(input, answer);
    try {
      return await answer;
    } catch (error) {
      if (signal.aborted) return WITHDRAWN;
      throw error;
    }
  };
}
