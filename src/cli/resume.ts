import type { CortexCodeSession } from "../index.ts";
import { mayAsk, OUTPUT_FORMATS } from "./agent.ts";
import { type Arguments, UsageError } from "./arguments.ts";
import { setUpResumed } from "./defaults.ts";
import { sessionOptionsOf } from "./flags.ts";
import { latestSessionId } from "./session-id.ts";

export async function run(args: Arguments): Promise<number> {
  const [named] = args.atMost(1, 'To add a prompt to a conversation: assent --resume SESSION "TASK"');
  const flags = sessionOptionsOf(args);
  const resume = named === "last" ? await latestSessionId(flags) : named;
  if (resume === undefined) throw new UsageError("Name the session. assent sessions --all lists them.");
  const format = args.choice("output-format", OUTPUT_FORMATS) ?? "text";
  const setup = await setUpResumed({ ...flags, resume }, mayAsk(args));
  const carryOn = (session: CortexCodeSession): Promise<void> => session.resumeTurn();
  if (mayAsk(args)) return (await import("./conversation.ts")).work(setup, carryOn);
  const defer = args.has("defer") || !args.has("permission-prompt-tool");
  return (await import("./unattended.ts")).runUnattended(setup, { format, defer }, carryOn);
}
