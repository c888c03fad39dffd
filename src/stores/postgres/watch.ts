import type { ApprovalEvent } from "../../core/permissions.ts";
import { isStoreId, type Store } from "../../core/store.ts";
import { Waiters } from "../waiters.ts";
import type { Database } from "./database.ts";
import type { Line } from "./line.ts";
import { type RequestRow, storedRequest } from "./requests.ts";

const RETRY_MS = 500;

interface Follower {
  /** Has `look` run soon. Calls that come while it runs share one more run. */
  poke(): void;
  stop(): void;
}

/**
 * Notices are only hints to look at the table, so one that a dropped connection lost costs nothing: `onHint` is also
 * called, with no id, after each reconnection. Keeps Node alive until stopped.
 */
function follow(line: Line, onHint: (id?: string) => void, look: () => Promise<void>): Follower {
  let wanted = false;
  let running = false;
  let stopped = false;

  async function run(): Promise<void> {
    if (running) return;
    running = true;
    try {
      while (wanted && !stopped) {
        await line.open();
        wanted = false;
        await look();
      }
    } catch {
      // Nobody is there to tell, and the timer tries again.
      wanted = true;
    }
    running = false;
  }

  const timer = setInterval(run, RETRY_MS);
  const leaveLine = line.use();
  line.on("notice", onHint).on("connected", onHint);
  return {
    poke() {
      wanted = true;
      void run();
    },
    stop() {
      if (stopped) return;
      stopped = true;
      clearInterval(timer);
      leaveLine();
      line.off("notice", onHint).off("connected", onHint);
    },
  };
}

export function endingWatcher(database: Database, line: Line): Store["onEnding"] {
  const unchecked = new Set<string>();
  let follower: Follower | undefined;

  function onHint(id?: string): void {
    const ids = id === undefined ? waiters.ids() : [id].filter((id) => waiters.has(id));
    for (const id of ids.filter(isStoreId)) unchecked.add(id);
    if (unchecked.size > 0) follower?.poke();
  }

  async function look(): Promise<void> {
    const ids = [...unchecked];
    unchecked.clear();
    try {
      const text = "select id, ending from assent_requests where id = any($1) and ending is not null";
      const rows = await database.query<{ id: string; ending: string }>(text, [ids]);
      for (const { id, ending } of rows) waiters.end(id, JSON.parse(ending));
    } catch (error) {
      for (const id of ids) unchecked.add(id);
      throw error;
    }
  }

  const waiters: Waiters = new Waiters(() => {
    follower = follow(line, onHint, look);
    return follower.stop;
  });
  return (id, listener) => {
    const stop = waiters.add(id, listener);
    onHint(id);
    return stop;
  };
}

/**
 * What was committed after snapshot $1, and the snapshot to go on from. Times or sequence numbers would skip a
 * change that commits later than a younger one.
 */
const CHANGES = `
  select pg_current_snapshot()::text as snapshot, changes.* from (select) as always left join (
    select request, ending, not pg_visible_in_snapshot(requested_in, $1) as is_new, changed_in from assent_requests
    where changed_in = any(array(select pg_snapshot_xip($1)))
      or (changed_in >= pg_snapshot_xmax($1) and changed_in < pg_snapshot_xmax(pg_current_snapshot()))
  ) as changes on true order by changed_in`;

export async function watchRequests(
  database: Database,
  line: Line,
  listener: (event: ApprovalEvent) => void,
): Promise<() => void> {
  const [start] = await database.query<{ snapshot: string }>("select pg_current_snapshot()::text as snapshot");
  let seen = start?.snapshot;
  let stopped = false;
  const report = (event: ApprovalEvent): void => queueMicrotask(() => stopped || listener(event));

  async function look(): Promise<void> {
    for (const row of await database.query<RequestRow & { snapshot: string; is_new: boolean | null }>(CHANGES, [
      seen,
    ])) {
      seen = row.snapshot;
      if (row.is_new === null) continue;
      const { request, ending } = storedRequest(row);
      if (row.is_new) report({ type: "requested", request });
      if (ending) report({ type: "settled", request, ending });
    }
  }

  const follower: Follower = follow(line, () => follower.poke(), look);
  follower.poke();
  return () => {
    stopped = true;
    follower.stop();
  };
}
