import { didYouMean } from "../core/nearest.ts";
import { type Arguments, type Flags, UsageError } from "./arguments.ts";
import { AGENT, COMMANDS } from "./commands.ts";
import { columns, EXIT, paint, print } from "./output.ts";

const OVERVIEW = `Assent is a coding agent that does nothing without assent: a rule, a mode or your answer.

${paint.bold("Usage")}
  assent "TASK"       Do one task, asking before it acts
  assent              Hold a conversation
  assent -p "TASK"    Never ask; the task may also come on standard input
  assent COMMAND      One of the commands below; each takes --help`;

const EXIT_CODES = "0 done   1 failed   2 a request that nobody could answer   3 parked (--defer)   130 interrupted";

function section(title: string, lines: string[]): void {
  if (lines.length > 0) print(`\n${paint.bold(title)}\n${lines.map((line) => `  ${line}`).join("\n")}`);
}

function flagLines(flags: Flags): string[] {
  return columns(
    Object.entries(flags).flatMap(([name, { short, value, help }]) =>
      help ? [[`${short ? `-${short},` : "   "} --${name} ${value ?? ""}`, help]] : [],
    ),
  );
}

export function showHelp(name: string | undefined): number {
  const command = name === undefined ? undefined : COMMANDS[name];
  if (command?.summary) {
    print(`${command.summary}.`);
    section(
      "Usage",
      command.usage.map((usage) => `assent ${name} ${usage}`.trim()),
    );
    section("Flags", flagLines(command.flags));
    return EXIT.done;
  }
  print(OVERVIEW);
  section(
    "Commands",
    columns(Object.entries(COMMANDS).flatMap(([name, { summary }]) => (summary ? [[name, summary]] : []))),
  );
  section("Flags", flagLines(AGENT.flags));
  section("Exit codes", [EXIT_CODES]);
  return EXIT.done;
}

export async function run(args: Arguments): Promise<number> {
  const [name] = args.atMost(1);
  if (name !== undefined && !Object.hasOwn(COMMANDS, name)) {
    throw new UsageError(`Unknown command "${name}".${didYouMean(name, Object.keys(COMMANDS))}`);
  }
  return showHelp(name);
}
