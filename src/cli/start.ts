import { visible } from "../core/visible.ts";
import { diagnose } from "../index.ts";
import { run as runAgent } from "./agent.ts";
import type { Arguments } from "./arguments.ts";
import { AGENT } from "./commands.ts";
import { EXIT, hasTerminal, paint, print } from "./output.ts";

async function offer(): Promise<string | undefined> {
  const { Menus } = await import("../terminal/menus.ts");
  const choices = [
    { value: "tour", key: "1", label: "Take the tour: a scripted model, the real gate and tools, a sample project" },
    { value: "local", key: "2", label: "Run an open model on this machine (downloads 2.7 GB on first use)" },
    { value: "leave", key: "3", label: "Leave" },
  ];
  return Menus.open({ input: process.stdin, output: process.stdout }, (menus) => menus.one("What now?", choices));
}

export async function run(args: Arguments): Promise<number> {
  // Whoever gives a task or a flag wants the agent, or to hear why it cannot run.
  if (args.words.length > 0 || Object.keys(AGENT.flags).some((flag) => args.has(flag))) return runAgent(args);
  const { model } = await diagnose({});
  if (model.ok) return runAgent(args);

  print(`${paint.yellow(visible(model.detail))}\n`);
  const choice = hasTerminal() ? await offer() : "tour";
  if (choice === "tour") return (await import("./tour/tour.ts")).run(args);
  if (choice !== "local") return EXIT.done;
  args.add("model", "local");
  return runAgent(args);
}
