import type { Ending } from "../core/permissions.ts";
import { visibleLine } from "../core/visible.ts";
import { type AuditRecord, audit, type ReplayChange, replayAudit } from "../index.ts";
import { type Arguments, UsageError } from "./arguments.ts";
import { storeOptionsOf } from "./flags.ts";
import { EXIT, paint, plural, print, printJson } from "./output.ts";
import { aboutCall } from "./requests.ts";
import { fullSessionId } from "./session-id.ts";

const callOf = ({ toolName, input }: AuditRecord): string =>
  `${paint.bold(visibleLine(toolName))} ${visibleLine(aboutCall(input))}`;

function answerOf(ending: Ending | undefined): string {
  if (ending?.outcome !== "answered") return ending?.outcome ?? "waiting";
  const { answer, by = "the host's callback" } = ending;
  if (answer.behavior === "allow") return `allowed by ${by}`;
  return `denied by ${by}${answer.message ? `: ${answer.message}` : ""}`;
}

/** The call's verdict, then each host that it asked for while it ran. */
function decisionsOf({ verdict, rule, source, reason, requests }: AuditRecord): string[] {
  const why = rule ? `${rule} from ${source}` : reason;
  const ending = verdict === "ask" ? requests[0]?.ending : undefined;
  return [
    ending?.outcome === "answered"
      ? `asked, and ${answerOf(ending)}`
      : [verdict ?? "not judged", ending && `, ${ending.outcome}`, why && `: ${why}`].join(""),
    ...requests
      .slice(verdict === "ask" ? 1 : 0)
      .map(({ resource, ending }) => `reach ${resource}: ${answerOf(ending)}`),
  ];
}

function printRecords(records: AuditRecord[]): void {
  if (records.length === 0) print("No calls are on record.");
  let session: string | undefined;
  for (const record of records) {
    if (record.sessionId !== session) print(paint.dim(`${session ? "\n" : ""}Session ${record.sessionId}`));
    session = record.sessionId;
    const time = `${new Date(record.calledAt).toISOString().slice(0, 19)}Z`;
    const colour = { succeeded: paint.green, pending: paint.yellow }[record.outcome as string] ?? paint.red;
    print(`${time}  ${colour(record.outcome.padEnd(9))}  ${callOf(record)}`);
    for (const decision of decisionsOf(record)) print(`  ${paint.dim(visibleLine(decision))}`);
    if (record.changedInput)
      print(`  ${paint.yellow("changed to")} ${visibleLine(JSON.stringify(record.changedInput))}`);
  }
}

function printChanges(changes: ReplayChange[]): void {
  for (const { record, was, now } of changes) {
    print(`${paint.yellow(`${was} → ${now.behavior}`.padEnd(13))}  ${callOf(record)}`);
    print(`  ${paint.dim(`${visibleLine(now.reason)} (session ${record.sessionId})`)}`);
  }
  print(`${plural(changes.length, "verdict")} would change.`);
}

export async function run(args: Arguments): Promise<number> {
  const [id] = args.atMost(1);
  const where = storeOptionsOf(args);
  const scope = { ...where, sessionId: id && (await fullSessionId(id, where)) };
  const settings = args.all("settings");
  if (args.has("replay") !== (settings !== undefined))
    throw new UsageError("--replay and --settings FILE go together.");
  const report = <Items>(items: Items, printText: (items: Items) => void): void =>
    args.has("json") ? printJson(items, 2) : printText(items);
  if (settings) report(await replayAudit({ ...scope, settings }), printChanges);
  else report(await audit(scope), printRecords);
  return EXIT.done;
}
