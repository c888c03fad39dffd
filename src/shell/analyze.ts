import { Analysis, LimitError, tooDeep } from "./analysis.ts";
import type { Effect, Surroundings } from "./effects.ts";
import { callFunction } from "./functions.ts";
import { hasHole } from "./holes.ts";
import { enterScript, parseScript, runStatement, settle } from "./statements.ts";

/** In characters. Linux gives no program a longer argument. */
const MAX_COMMAND_LENGTH = 131_071;

function effectsOf(command: string, surroundings: Surroundings, patience: number): Effect[] {
  if (command.length > MAX_COMMAND_LENGTH) {
    throw new LimitError(`it is longer than ${MAX_COMMAND_LENGTH} characters; put long text in a file with Write`);
  }
  const analysis = new Analysis(command, surroundings, patience);
  if (hasHole(command) || command.includes("\0")) analysis.unknown("it holds characters that are no text");
  const script = parseScript(command);
  enterScript(analysis, script);
  for (const index of script.commands.keys()) settle(analysis, runStatement(analysis, script, index));
  // Something that we do not see may call a function, so each is judged even if the line never calls it.
  for (const [name, bodies] of analysis.functions) {
    if ([...bodies.keys()].some((body) => !analysis.called.has(body)))
      analysis.subshell(() => callFunction(analysis, name));
  }
  const { rearranged, reopened } = analysis.files.descriptors;
  if (rearranged && reopened) analysis.unknown("it writes to a descriptor that may be a file's", "file_write");
  if (!analysis.effects.some(({ action }) => action === "execute_command"))
    analysis.command({ words: [], kind: "inert" });
  return analysis.effects;
}

/**
 * All that a command line says it will run, read and write, and whatever cannot be told from it. Throws `LongAnalysis`
 * once it has done more work than `patience`.
 */
export function analyze(command: string, surroundings: Surroundings, patience = Infinity): Effect[] {
  try {
    return effectsOf(command, surroundings, patience);
  } catch (error) {
    // The parser runs out of stack on some nesting before it counts it.
    if (!(error instanceof LimitError || error instanceof RangeError)) throw error;
    const why = (error instanceof LimitError ? error : tooDeep()).message;
    return [{ action: "unknown", resource: command.slice(0, 200), why, limit: true }];
  }
}
