import { realpathSync } from "node:fs";
import { Environment } from "../core/environment.ts";
import { uuid } from "../core/ids.ts";
import type { Lease, Store } from "../core/store.ts";
import type { Entry, Fact } from "../log/entries.ts";
import { fold } from "../log/fold.ts";
import { forkEntries } from "../log/fork.ts";
import { pace } from "../workspace/pace.ts";
import { configOf, requireFolders } from "./config.ts";
import { Models } from "./models.ts";
import { checkMode, checkStoreOptions } from "./options.ts";
import { readEntries, storeOf } from "./stores.ts";
import type { ForkSessionResult, SessionOptions } from "./types.ts";

/** What a session starts from. With no `lease` its log is not stored yet. */
export interface History {
  entries: Entry[];
  lease?: Lease;
}

export async function findHistory(options: SessionOptions, store: Store): Promise<History | undefined> {
  const id = options.resume ?? (options.continue ? await latestSession(options, store) : undefined);
  if (id === undefined) return undefined;
  if (options.forkSession || options.persistSession === false) {
    const copyId = options.sessionId ?? (options.forkSession ? uuid() : id);
    const entries = forkEntries(await readEntries(id, options), copyId, options.resumeSessionAt);
    await pace();
    return { entries };
  }
  // Before the lease is touched, which would tell another tenant that the session exists.
  if (options.tenant !== undefined) await readEntries(id, options);
  return store.open(id) as Promise<History>;
}

async function latestSession(options: SessionOptions, store: Store): Promise<string | undefined> {
  const { tenant } = options;
  const config = configOf(options);
  requireFolders(config);
  const sessions = await store.sessions({ cwd: realpathSync.native(config.cwd), tenant, limit: 100 });
  for (const session of sessions) {
    // One that was only opened, say to list its tools, is no conversation to continue.
    if (session.tenant === tenant && (await store.read(session.id)).some(({ type }) => type === "turn"))
      return session.id;
  }
  return undefined;
}

/** Copies a stored session to a new id, with no model call. The source is left as it is. */
export async function forkSession(
  id: string,
  given: SessionOptions & { upToMessageId?: string | undefined } = {},
): Promise<ForkSessionResult> {
  const options = checkStoreOptions(given, ["upToMessageId"]);
  const sessionId = options.sessionId ?? uuid();
  const entries = forkEntries(await readEntries(id, options), sessionId, options.upToMessageId);
  // Copying, folding and storing each go through the whole log.
  await pace();
  const stored = fold(entries);
  await pace();
  const createdAt = Date.now();
  const config = configOf(options, stored.config);
  requireFolders(config);
  const info = { id: sessionId, cwd: realpathSync.native(config.cwd), tenant: stored.tenant, createdAt };
  const { permissionMode: mode, model } = options;
  if (mode) checkMode(mode, options.allowDangerouslySkipPermissions);
  const facts: Fact[] = [
    { type: "config", config },
    ...(mode ? [{ type: "queued" as const, item: { id: uuid(), kind: "mode" as const, mode } }] : []),
    ...(model
      ? [
          {
            type: "model" as const,
            model: await new Models(new Environment(options.env), config.connection).choose(model),
          },
        ]
      : []),
  ];
  const lease = await (await storeOf(options)).create(info, [
    ...entries,
    ...facts.map((fact) => ({ ...fact, at: createdAt })),
  ]);
  await lease.release();
  return { sessionId };
}
