#!/usr/bin/env node
import { messageOf } from "../core/errors.ts";
import { commandFirst, parseArguments, UsageError } from "./arguments.ts";
import { AGENT, COMMANDS } from "./commands.ts";
import { EXIT, relay, warn } from "./output.ts";

const argv = commandFirst(process.argv.slice(2), COMMANDS);
const name = Object.keys(COMMANDS).find((known) => known === argv[0]);

async function main(): Promise<number> {
  const command = (name && COMMANDS[name]) || AGENT;
  const args = parseArguments(argv.slice(name ? 1 : 0), { ...command.flags, help: { short: "h" } });
  if (args.has("help")) return (await import("./help.ts")).showHelp(name);
  return (await command.load()).run(args);
}

function report(error: unknown): number {
  // Known by name, since its class would bring the prompt library along.
  if (error instanceof Error && error.name === "Interrupted") return EXIT.interrupted;
  if (error instanceof UsageError) warn(`assent: ${error.message}\nSee: assent ${name ? `${name} ` : ""}--help`);
  else relay(`assent: ${messageOf(error)}`);
  return EXIT.failed;
}

for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    // A reader such as `head` has left. What is still written goes nowhere.
    if (error.code === "EPIPE") return;
    if (stream === process.stdout) process.stderr.write(`assent: cannot write the output: ${error.message}\n`);
    process.exit(EXIT.failed);
  });
}

process.exitCode = await main().catch(report);
