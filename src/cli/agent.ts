import { type Arguments, UsageError } from "./arguments.ts";
import { sessionOptionsOf } from "./flags.ts";
import { EXIT, hasTerminal, print } from "./output.ts";
import { promptOf, taskArgument } from "./task.ts";

export const OUTPUT_FORMATS = ["text", "json", "stream-json"] as const;

/** Whether a person is there, and the flags let us ask them. */
export const mayAsk = (args: Arguments): boolean =>
  hasTerminal() && !["print", "defer", "output-format", "permission-prompt-tool"].some((flag) => args.has(flag));

async function serve(args: Arguments): Promise<number> {
  args.atMost(0, "With --input-format stream-json, prompts come on standard input.");
  if (args.text("output-format") !== "stream-json") {
    throw new UsageError("--input-format stream-json needs --output-format stream-json.");
  }
  if (args.has("defer")) throw new UsageError("With --input-format stream-json, the client defers: leave out --defer.");
  const { serveWire } = await import("../wire/index.ts");
  return serveWire(sessionOptionsOf(args), { askClient: args.text("permission-prompt-tool") === "stdio" });
}

export async function run(args: Arguments): Promise<number> {
  if (args.has("version") || args.has("V")) {
    print((await import("../../package.json", { with: { type: "json" } })).default.version);
    return EXIT.done;
  }
  if (args.choice("input-format", ["text", "stream-json"]) === "stream-json") return serve(args);
  if (args.text("permission-prompt-tool") === "stdio") {
    throw new UsageError("--permission-prompt-tool stdio needs --input-format stream-json.");
  }

  const task = taskArgument(args);
  const flags = sessionOptionsOf(args);
  const format = args.choice("output-format", OUTPUT_FORMATS) ?? (args.has("print") ? "text" : "transcript");
  const { setUp } = await import("./defaults.ts");
  if (mayAsk(args)) {
    const { converse, work } = await import("./conversation.ts");
    const setup = await setUp(flags, true);
    return task === undefined ? converse(setup) : work(setup, (session) => session.send(task));
  }
  const prompt = await promptOf(task, args);
  const { runUnattended } = await import("./unattended.ts");
  return runUnattended(await setUp(flags, false), { format, defer: args.has("defer") }, (session) =>
    session.send(prompt),
  );
}

/** `assent exec TASK` is `assent -p TASK`. */
export function exec(args: Arguments): Promise<number> {
  args.add("print", "");
  return run(args);
}
