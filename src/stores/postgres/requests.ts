import { randomUUID } from "node:crypto";
import type { ApprovalRequest, Ending } from "../../core/permissions.ts";
import { isStoreId, type Outbox, type RequestFilter, type Settlement, type StoredRequest } from "../../core/store.ts";
import { requestNotFound } from "../errors.ts";
import type { Database } from "./database.ts";
import { CHANNEL } from "./line.ts";

export interface RequestRow {
  request: string;
  ending: string | null;
}

export const storedRequest = ({ request, ending }: RequestRow): StoredRequest => ({
  request: JSON.parse(request),
  ...(ending !== null && { ending: JSON.parse(ending) }),
});

export async function getRequest(database: Database, id: string): Promise<StoredRequest | undefined> {
  if (!isStoreId(id)) return undefined;
  const [row] = await database.prepared<RequestRow>("select request, ending from assent_requests where id = $1", [id]);
  return row && storedRequest(row);
}

export async function pendingRequests(database: Database, filter: RequestFilter): Promise<ApprovalRequest[]> {
  if (filter.sessionId !== undefined && !isStoreId(filter.sessionId)) return [];
  const rows = await database.query<Pick<RequestRow, "request">>(
    `select request from assent_requests
     where ending is null and id > $1 and ($2::text is null or session_id = $2) and ($3::text is null or tenant = $3)
     order by id limit $4`,
    [filter.after ?? "", filter.sessionId, filter.tenant, filter.limit],
  );
  return rows.map(({ request }) => JSON.parse(request));
}

/** Ends request $1 with $2. `attempt`, $3, lets a caller whose reply was lost find out that it had won. */
export const endRequest = (wakeAt: "now()" | "null", condition = "true"): string => `
  update assent_requests set ending = $2, attempt = $3, changed_in = pg_current_xact_id(), wake_at = ${wakeAt}
  where id = $1 and ending is null and ${condition}
  returning pg_notify('${CHANNEL}', id)`;

/** `tryToEnd` runs `endRequest` with the values it is given, and says whether that changed the row. */
export async function settleWith(
  database: Database,
  id: string,
  ending: Ending,
  tryToEnd: (values: unknown[]) => Promise<boolean>,
): Promise<Settlement> {
  if (!isStoreId(id)) throw requestNotFound(id);
  const attempt = randomUUID();
  if (await tryToEnd([id, JSON.stringify(ending), attempt])) return { won: true, ending };
  const [row] = await database.prepared<{ ending: string; attempt: string }>(
    "select ending, attempt from assent_requests where id = $1 and ending is not null",
    [id],
  );
  if (!row) throw requestNotFound(id);
  return { won: row.attempt === attempt, ending: JSON.parse(row.ending) };
}

export const settleRequest = (database: Database, id: string, ending: Ending): Promise<Settlement> =>
  settleWith(database, id, ending, async (values) => (await database.prepared(endRequest("now()"), values)).length > 0);

export function outboxOf(database: Database): Outbox {
  return {
    async take(limit) {
      const rows = await database.query<{ id: string; session_id: string; tenant: string | null }>(
        `update assent_requests set wake_at = now() + interval '5 seconds'
         where id = any(array(
           select id from assent_requests where wake_at <= now() order by wake_at limit $1 for update skip locked
         ))
         returning id, session_id, tenant`,
        [limit],
      );
      return rows.map((row) => ({ requestId: row.id, sessionId: row.session_id, tenant: row.tenant ?? undefined }));
    },
    async clear(ids) {
      await database.query("update assent_requests set wake_at = null where id = any($1)", [ids]);
    },
  };
}
