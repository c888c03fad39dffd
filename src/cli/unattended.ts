import type { CortexCodeEvent, SDKResultMessage } from "../core/events.ts";
import type { ApprovalRequest } from "../core/permissions.ts";
import { visible } from "../core/visible.ts";
import type { SessionOptions } from "../index.ts";
import { UsageError } from "./arguments.ts";
import type { Setup } from "./defaults.ts";
import { Driver, type Start } from "./driver.ts";
import { print, printJson, relay, warn } from "./output.ts";
import { gistOf, nextStepFlags } from "./requests.ts";

export type Format = "text" | "json" | "stream-json" | "transcript";

function reportParked(sessionId: string, pending: ApprovalRequest[], options: SessionOptions): void {
  const flags = nextStepFlags(options);
  warn(
    [
      "Parked until these are answered:",
      ...pending.map((request) => `  ${request.id}  ${request.toolName}  ${gistOf(request)}`),
      `Review:  assent approvals show ID${flags}`,
      `Answer:  assent approvals allow|deny|answer ID${flags}`,
      `Go on:   assent resume ${sessionId}${flags}`,
    ].join("\n"),
  );
}

let lastRelayed: string | undefined;

/** What ends a turn may just have come as a warning. */
function relayOnce(text: string, label = ""): void {
  if (text.trim() !== lastRelayed) relay(`${label}${text}`);
  lastRelayed = text.trim();
}

function printAnswer(result: SDKResultMessage): void {
  if (result.is_error) relayOnce(result.errors.join("\n"), "assent: ");
  else if (result.structured_output !== undefined) printJson(result.structured_output);
  else if (result.subtype === "success") print(visible(result.result));
}

async function printerFor(format: Format, setup: Setup): Promise<(event: CortexCodeEvent) => void> {
  if (format === "transcript") {
    const transcript = new (await import("./transcript.ts")).Transcript(setup);
    return (event) => transcript.show(event);
  }
  if (setup.sandboxProblem) warn(`Commands are not confined (--no-sandbox silences this). ${setup.sandboxProblem}`);
  return (event) => {
    if (event.type === "stderr") relayOnce(event.data);
    else if (format === "stream-json" || (format === "json" && event.type === "result")) printJson(event);
    else if (event.type === "system_message") warn(event.content);
    else if (event.type === "result") printAnswer(event);
  };
}

/** Runs with nobody at the keyboard: a call that needs an answer fails, or with `defer` parks the turn. */
export async function runUnattended(
  setup: Setup,
  { format, defer }: { format: Format; defer: boolean },
  start: Start,
): Promise<number> {
  const { options } = setup;
  if (defer && options.persistSession === false) {
    throw new UsageError("--defer needs a saved session to come back to, so it cannot go with --private.");
  }
  const printEvent = await printerFor(format, setup);
  const show = (event: CortexCodeEvent): void => {
    printEvent(event);
    if (event.type === "result" && event.pending) reportParked(event.session_id, event.pending, options);
  };
  const deferring: SessionOptions = defer ? { canUseTool: () => ({ behavior: "defer" }) } : {};
  return Driver.open({ ...options, ...deferring }, show, (driver) => driver.run(start));
}
