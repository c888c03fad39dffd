import { resolve } from "node:path";
import { AssentError } from "../core/errors.ts";
import type { CortexCodeEvent } from "../core/events.ts";
import type { Grant } from "../core/permissions.ts";
import type { Project, SessionInfo, Store } from "../core/store.ts";
import { eventsOf } from "../log/events.ts";
import { fold } from "../log/fold.ts";
import { hasUnfinishedWork } from "../log/state.ts";
import { resolvePlace } from "../workspace/paths.ts";
import { storedConfig } from "./config.ts";
import { checkStoreOptions } from "./options.ts";
import { readEntries, storeOf } from "./stores.ts";
import type { SessionOptions, SessionSummary, StoreOptions } from "./types.ts";

type ProjectOptions = StoreOptions & { cwd?: string | undefined };

const DEFAULT_LIMIT = 100;

const realFolder = (cwd: string): string => resolvePlace(resolve(cwd), "/").realPath;

/** A session's past events, its prompts among them. It takes no lease, so the session may be running. */
export async function readSession(id: string, options: StoreOptions = {}): Promise<CortexCodeEvent[]> {
  const events: CortexCodeEvent[] = [];
  fold(await readEntries(id, checkStoreOptions(options)), (entry, state) => {
    const prompt = entry.type === "turn" ? state.queue.find((item) => item.id === entry.id) : undefined;
    if (prompt?.kind !== "prompt") events.push(...eventsOf(entry, state, ""));
    else
      events.push({
        type: "user",
        message: { role: "user", content: prompt.content },
        uuid: prompt.id,
        session_id: id,
        parent_tool_use_id: null,
      });
  });
  return events;
}

/** What a resume would restore. */
export async function sessionOptions(id: string, options: StoreOptions = {}): Promise<SessionOptions> {
  const state = fold(await readEntries(id, checkStoreOptions(options)));
  return { ...storedConfig(state), model: state.model?.id, permissionMode: state.mode, tenant: state.tenant };
}

/** The last written first; 100 unless `limit` says otherwise. */
export async function listSessions(
  given: ProjectOptions & { limit?: number | undefined } = {},
): Promise<SessionSummary[]> {
  const { cwd, tenant, limit = DEFAULT_LIMIT } = checkStoreOptions(given, ["limit"]);
  const store = await storeOf(given);
  const summaries: SessionSummary[] = [];
  for (const info of await store.sessions({ ...(cwd && { cwd: realFolder(cwd) }), tenant, limit }))
    summaries.push(await summarise(store, info));
  return summaries;
}

async function summarise(store: Store, info: SessionInfo): Promise<SessionSummary> {
  try {
    const state = fold(await store.read(info.id));
    const parked = state.turn?.parked || state.requests.size > 0;
    return { ...info, task: state.task, status: parked ? "parked" : hasUnfinishedWork(state) ? "unfinished" : "idle" };
  } catch (error) {
    if (error instanceof AssentError && error.code === "log_damaged")
      return { ...info, task: error.message, status: "damaged" };
    throw error;
  }
}

function projectOf(options: ProjectOptions): Project {
  const { cwd = ".", tenant } = checkStoreOptions(options);
  return { cwd: realFolder(cwd), tenant };
}

/** The grants that hold for every session in a folder. */
export async function listGrants(options: ProjectOptions = {}): Promise<Grant[]> {
  const project = projectOf(options);
  return structuredClone(await (await storeOf(options)).grants(project));
}

/** Running sessions lose it from their next step. Says whether it had been granted. */
export async function revokeGrant(rule: string, options: ProjectOptions = {}): Promise<boolean> {
  const project = projectOf(options);
  return (await storeOf(options)).revoke(project, rule);
}
