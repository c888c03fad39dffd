import type { Pool } from "pg";
import { AssentError } from "../../core/errors.ts";
import type { Store } from "../../core/store.ts";
import { credentialVariables } from "./credentials.ts";
import { Database } from "./database.ts";
import { grantsIn } from "./grants.ts";
import { Line } from "./line.ts";
import { getRequest, outboxOf, pendingRequests, settleRequest } from "./requests.ts";
import { createSession, listSessions, openSession, readLog } from "./sessions.ts";
import { endingWatcher, watchRequests } from "./watch.ts";

export interface PostgresStoreOptions {
  /** How long a frozen or cut-off process keeps its sessions; 30 seconds by default. A dead one loses them at once. */
  leaseTimeoutMs?: number | undefined;
}

/** A store that many machines share. It connects, and creates or upgrades its tables, when first used. */
export function postgresStore(urlOrPool: string | Pool, { leaseTimeoutMs = 30_000 }: PostgresStoreOptions = {}): Store {
  if (typeof urlOrPool === "string" ? !/^postgres(ql)?:\/\//i.test(urlOrPool) : !urlOrPool?.options) {
    throw new AssentError("invalid_option", "postgresStore takes a postgres:// URL or a pg Pool.");
  }
  if (!Number.isInteger(leaseTimeoutMs) || leaseTimeoutMs < 1000 || leaseTimeoutMs > 86_400_000) {
    throw new AssentError("invalid_option", "leaseTimeoutMs must be a whole number from 1000 to 86400000.");
  }
  const database = new Database(urlOrPool);
  const line = new Line(database, leaseTimeoutMs);
  return {
    credentialVariables: credentialVariables(urlOrPool),
    outbox: outboxOf(database),
    create: (info, entries) => createSession(database, line, info, entries),
    open: (id) => openSession(database, line, id),
    read: async (id) => (await readLog(database, id)).entries,
    sessions: (filter) => listSessions(database, filter),

    request: (id) => getRequest(database, id),
    pending: (filter) => pendingRequests(database, filter),
    settle: (id, ending) => settleRequest(database, id, ending),
    onEnding: endingWatcher(database, line),
    watch: (listener) => watchRequests(database, line, listener),

    ...grantsIn(database),

    // Others in this process may share the store, so it ends only what nobody is using.
    async close() {
      await line.rest();
      await database.rest();
    },
  };
}
