import { createInterface } from "node:readline";
import { messageOf } from "../core/errors.ts";
import type { Arguments as ToolArguments } from "../core/messages.ts";
import { didYouMean } from "../core/nearest.ts";
import type { Behavior } from "../core/rules.ts";
import { BUILT_IN_TOOLS, builtInName } from "../core/tool-names.ts";
import { visible, visibleLine } from "../core/visible.ts";
import { createPolicy, type Policy, type PolicyCheck } from "../index.ts";
import { describeAccess } from "../terminal/access.ts";
import { type Arguments, UsageError } from "./arguments.ts";
import { setUp } from "./defaults.ts";
import { sessionOptionsOf } from "./flags.ts";
import { EXIT, paint, print, printJson, relay, warn } from "./output.ts";

const EXIT_CODES: Record<Behavior, number> = { allow: 0, ask: 2, deny: 3 };
const COLOURS = { allow: paint.green, ask: paint.yellow, deny: paint.red };

/** A whole input from the one argument that rules look at. The fillers never bear on a verdict. */
const FROM_TEXT: Record<string, (text: string) => ToolArguments> = {
  Bash: (command) => ({ command }),
  Read: (file_path) => ({ file_path }),
  Write: (file_path) => ({ file_path, content: "" }),
  Edit: (file_path) => ({ file_path, old_string: "old", new_string: "new" }),
  Glob: (path) => ({ path, pattern: "*" }),
  Grep: (path) => ({ path, pattern: "." }),
  WebFetch: (url) => ({ url }),
  Task: (subagent_type) => ({ subagent_type, description: "check", prompt: "check" }),
};

function toolNamed(name: string): string {
  const tool = name.startsWith("mcp__") ? name : builtInName(name);
  if (tool === undefined) throw new UsageError(`Unknown tool "${name}".${didYouMean(name, BUILT_IN_TOOLS)}`);
  return tool;
}

/** `text` is the tool's main argument, its input as JSON, or `{"tool", "input"}`. */
function callOf(tool: string, text: string): { tool: string; input: ToolArguments } {
  // The shell's own `{` is followed by a space and a command, never by a quoted name and a colon.
  if (/^\s*\{\s*("[^"]*"\s*:|\}\s*$)/.test(text)) {
    const json = JSON.parse(text);
    const whole = typeof json.tool === "string" && typeof json.input === "object";
    return whole ? { tool: toolNamed(json.tool), input: json.input } : { tool, input: json };
  }
  const input = FROM_TEXT[tool]?.(text);
  if (input === undefined) throw new UsageError(`Give the input of ${tool} as JSON, such as '{}'.`);
  return { tool, input };
}

const verdictOf = ({ behavior }: PolicyCheck): string => COLOURS[behavior](paint.bold(behavior.padEnd(5)));

function explain(check: PolicyCheck): void {
  print(`${verdictOf(check)}  ${visible(check.reason)}`);
  for (const access of check.accesses) print(`  ${describeAccess(access, paint)}`);
  for (const rule of check.suggestions) print(`  ${paint.dim("would be allowed by")} ${visibleLine(rule)}`);
}

/** A line that cannot be judged is reported, and the rest go on. The exit code is that of the strictest verdict. */
async function checkLines(policy: Policy, tool: string, json: boolean): Promise<number> {
  let code: number = EXIT.done;
  let failed = false;
  let number = 0;
  for await (const raw of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })) {
    number++;
    const line = raw.replace(/^\uFEFF/, "");
    if (process.stdout.errored) break;
    if (line.trim() === "") continue;
    try {
      const call = callOf(tool, line);
      const check = await policy.check(call.tool, call.input);
      code = Math.max(code, EXIT_CODES[check.behavior]);
      if (json) printJson({ ...call, ...check });
      else print(`${verdictOf(check)}  ${visibleLine(line)}`);
    } catch (error) {
      failed = true;
      warn(`assent: line ${number}: ${messageOf(error)}`);
    }
  }
  process.stdin.destroy();
  return failed ? EXIT.failed : code;
}

/** In `--ask-tools Bash Read .env`, "Read" may be a second rule or the tool. A guess could judge the wrong call. */
function refuseDoubtfulTool({ takenAsRule = "", words: [subject = ""] }: Arguments): void {
  if (!BUILT_IN_TOOLS.includes(takenAsRule) || takenAsRule === "Bash" || !/^(\S+|\{.*)$/s.test(subject)) return;
  throw new UsageError(
    `"${takenAsRule}" could be one more rule, or the tool to judge. Say which: --tool ${takenAsRule}, or --tool Bash.`,
  );
}

export async function run(args: Arguments): Promise<number> {
  const [first = ""] = args.words;
  const namesTool = !args.has("tool") && (BUILT_IN_TOOLS.includes(first) || /^mcp__\S+$/.test(first));
  if (!namesTool && !args.has("tool")) refuseDoubtfulTool(args);
  const tool = toolNamed((namesTool ? args.words.shift() : args.text("tool")) ?? "Bash");
  const [given] = args.atMost(1, "Put the whole command in quotes.");
  const text = given ?? (Object.hasOwn(FROM_TEXT, tool) ? undefined : "{}");
  if (text === undefined && process.stdin.isTTY) {
    throw new UsageError("Name what to check, as in assent check 'npm test && git push', or pipe in lines.");
  }

  const policy = await createPolicy((await setUp(sessionOptionsOf(args), false)).options);
  policy.warnings.forEach(relay);
  if (text === undefined || text === "-") return checkLines(policy, tool, args.has("json"));
  const call = callOf(tool, text);
  const check = await policy.check(call.tool, call.input);
  if (args.has("json")) printJson({ ...call, ...check });
  else explain(check);
  return EXIT_CODES[check.behavior];
}
