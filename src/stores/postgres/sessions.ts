import { AssentError } from "../../core/errors.ts";
import { isStoreId, type Lease, type SessionInfo, type Store, type StoredEntry } from "../../core/store.ts";
import { checkNewId, sessionExists, sessionHeld, sessionNotFound } from "../errors.ts";
import type { Database } from "./database.ts";
import { PostgresLease } from "./lease.ts";
import type { Line } from "./line.ts";

async function withNewLease<Result>(
  database: Database,
  line: Line,
  id: string,
  take: (lease: PostgresLease) => Promise<Result>,
): Promise<Result> {
  const lease = new PostgresLease(database, line, id);
  try {
    await line.open();
    return await take(lease);
  } catch (error) {
    if (error instanceof AssentError && error.code === "store_failed") lease.freeLater();
    else await lease.release();
    throw error;
  }
}

export async function createSession(
  database: Database,
  line: Line,
  { id, cwd, tenant, createdAt }: Omit<SessionInfo, "updatedAt">,
  entries: readonly StoredEntry[],
): Promise<Lease> {
  checkNewId(id);
  const text = JSON.stringify(entries);
  return withNewLease(database, line, id, async (lease) => {
    const created = await database.prepared(
      `with held as (
         insert into assent_sessions as stored (id, cwd, tenant, created_at, holder, lease)
         values ($1, $2, $3, $4, $5, $6)
         on conflict (id) do update set lease = $6 where stored.lease = $6 returning id
       ), written as (insert into assent_log select id, 0, $7 from held on conflict do nothing)
       select from held`,
      [id, cwd, tenant, createdAt, line.key, lease.token, text],
    );
    if (created.length === 0) throw sessionExists(id);
    lease.position = 1;
    return lease;
  });
}

export async function openSession(database: Database, line: Line, id: string): ReturnType<Store["open"]> {
  if (!isStoreId(id)) throw sessionNotFound(id);
  return withNewLease(database, line, id, async (lease) => {
    // The holder's advisory lock can be had only if the holder is gone.
    const [row] = await database.prepared<{ taken: boolean; ours: boolean }>(
      `with taken as (
         update assent_sessions set holder = $2, lease = $3
         where id = $1 and (holder is null or lease = $3 or (holder <> $2 and pg_try_advisory_xact_lock_shared(holder)))
         returning id
       ) select exists (select from taken) as taken, holder = $2 as ours from assent_sessions where id = $1`,
      [id, line.key, lease.token],
    );
    if (!row) throw sessionNotFound(id);
    if (!row.taken) throw sessionHeld(id, row.ours ? "this process" : "another process");
    const { entries, next } = await readLog(database, id);
    lease.position = next;
    return { lease, entries };
  });
}

export async function readLog(database: Database, id: string): Promise<{ entries: StoredEntry[]; next: number }> {
  const text = "select position, entries from assent_log where session_id = $1 order by position";
  const rows = isStoreId(id) ? await database.prepared<{ position: number; entries: string }>(text, [id]) : [];
  const last = rows.at(-1);
  if (!last) throw sessionNotFound(id);
  const entries = rows.flatMap(({ position, entries }): StoredEntry[] => {
    try {
      return JSON.parse(entries);
    } catch {
      const place = `row ${position} of session ${id} in assent_log`;
      throw new AssentError("log_damaged", `The session log is damaged at ${place}. Restore it from a backup.`);
    }
  });
  return { entries, next: last.position + 1 };
}

export async function listSessions(
  database: Database,
  filter: Parameters<Store["sessions"]>[0],
): Promise<SessionInfo[]> {
  const rows = await database.query<{
    id: string;
    cwd: string;
    tenant: string | null;
    created: number;
    updated: number;
  }>(
    `select id, cwd, tenant, created_at::float8 as created, floor(extract(epoch from updated_at) * 1000)::float8 as updated
     from assent_sessions
     where ($1::text is null or (left(cwd, 500) = left($1, 500) and cwd = $1)) and ($2::text is null or tenant = $2)
     order by updated_at desc limit $3`,
    [filter.cwd, filter.tenant, filter.limit],
  );
  return rows.map(({ id, cwd, tenant, created, updated }) => ({
    id,
    cwd,
    ...(tenant !== null && { tenant }),
    createdAt: created,
    updatedAt: updated,
  }));
}
