import { visibleLine } from "../core/visible.ts";
import { type AuditRecord, audit, type ReplayChange, replayAudit } from "../index.ts";
import { type Arguments, UsageError } from "./arguments.ts";
import { storeOptionsOf } from "./flags.ts";
import { EXIT, paint, plural, print, printJson } from "./output.ts";
import { subjectOf } from "./requests.ts";

const callOf = ({ toolName, input }: AuditRecord): string =>
  `${paint.bold(visibleLine(toolName))} ${visibleLine(subjectOf(input))}`;

function decisionOf({ verdict, rule, source, reason, requests, by }: AuditRecord): string {
  const why = rule ? `${rule} from ${source}` : reason;
  const ending = verdict === "ask" ? requests[0]?.ending : undefined;
  if (ending?.outcome !== "answered") {
    return [verdict ?? "not judged", ending && `, ${ending.outcome}`, why && `: ${why}`].join("");
  }
  const answer = ending.answer.behavior === "allow" ? "allowed" : "denied";
  return `asked, and ${answer} by ${by ?? "the host's callback"}`;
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
    print(`  ${paint.dim(visibleLine(decisionOf(record)))}`);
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
  const [sessionId] = args.atMost(1);
  const scope = { ...storeOptionsOf(args), sessionId };
  const settings = args.all("settings");
  if (args.has("replay") !== (settings !== undefined))
    throw new UsageError("--replay and --settings FILE go together.");
  const report = <Items>(items: Items, printText: (items: Items) => void): void =>
    args.has("json") ? printJson(items, 2) : printText(items);
  if (settings) report(await replayAudit({ ...scope, settings }), printChanges);
  else report(await audit(scope), printRecords);
  return EXIT.done;
}
