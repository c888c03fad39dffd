import { listSessions, readSession } from "../index.ts";
import type { Arguments } from "./arguments.ts";
import { storeOptionsOf } from "./flags.ts";
import { ago, EXIT, glimpse, print, printJson, printTable } from "./output.ts";
import { fullSessionId } from "./session-id.ts";
import { Transcript } from "./transcript.ts";

async function show(id: string, args: Arguments): Promise<void> {
  const where = storeOptionsOf(args);
  const events = await readSession(await fullSessionId(id, where), where);
  if (args.has("json")) return printJson(events, 2);
  const transcript = new Transcript({ options: {} });
  for (const event of events) transcript.show(event);
}

async function list(args: Arguments): Promise<void> {
  const all = args.has("all");
  const cwd = all ? undefined : (args.text("workdir") ?? process.cwd());
  const sessions = await listSessions({ ...storeOptionsOf(args), cwd, limit: args.count("limit") });
  if (args.has("json")) return printJson(sessions, 2);
  if (sessions.length === 0)
    return print(all ? "No sessions." : "No sessions in this folder. --all lists every folder's.");
  printTable(
    ["SESSION", "UPDATED", "STATUS", ...(all ? ["FOLDER"] : []), "TASK"],
    sessions.map(({ id, updatedAt, status, cwd, task }) => [
      id,
      ago(updatedAt),
      status,
      ...(all ? [cwd] : []),
      glimpse(task, 50),
    ]),
  );
}

export async function run(args: Arguments): Promise<number> {
  const [id = "list"] = args.atMost(1);
  await (id === "list" ? list(args) : show(id, args));
  return EXIT.done;
}
