import { randomUUID } from "node:crypto";
import type { ApprovalRequest, Ending } from "../../core/permissions.ts";
import type { Lease, Settlement, StoredEntry } from "../../core/store.ts";
import { checkNewId, leaseLost } from "../errors.ts";
import type { Database } from "./database.ts";
import { CHANNEL, type Line } from "./line.ts";
import { endRequest, settleWith } from "./requests.ts";

/** Locks the session's row if lease $5 still holds session $4, so that no takeover can slip in before the commit. */
const HELD = "held as (select id from assent_sessions where id = $4 and lease = $5 for share)";

/** Every write names its lease in the statement itself, so one that was taken over writes nothing. */
export class PostgresLease implements Lease {
  readonly path = "";
  readonly token = randomUUID();
  /** Of the next row in the log. A row holds the entries of one append. */
  position = 0;
  readonly #database: Database;
  readonly #line: Line;
  readonly #id: string;
  readonly #leaveLine: () => void;
  #last: Promise<unknown> = Promise.resolve();
  #over = false;

  constructor(database: Database, line: Line, id: string) {
    this.#database = database;
    this.#line = line;
    this.#id = id;
    this.#leaveLine = line.use();
  }

  async append(entries: readonly StoredEntry[]): Promise<void> {
    const text = JSON.stringify(entries);
    await this.#inTurn(async () => {
      // Two appends never share a position, even if the first failed: it may have been stored all the same.
      const position = this.position++;
      await this.#fenced(
        `with held as (
           update assent_sessions set updated_at = clock_timestamp() where id = $3 and lease = $4 returning id
         ), written as (insert into assent_log select id, $1, $2 from held on conflict do nothing)
         select from held`,
        [position, text],
      );
    });
  }

  async publish(request: ApprovalRequest): Promise<void> {
    checkNewId(request.id);
    const values = [request.id, request.tenant, JSON.stringify(request)];
    await this.#inTurn(() =>
      this.#fenced(
        `with ${HELD}, written as (
           insert into assent_requests (id, session_id, tenant, request) select $1, id, $2, $3 from held
           on conflict do nothing returning pg_notify('${CHANNEL}', id)
         ) select from held`,
        values,
      ),
    );
  }

  settle(requestId: string, ending: Ending): Promise<Settlement> {
    const text = `with ${HELD}, ended as (${endRequest("null", "exists (select from held)")})
      select exists (select from ended) as won from held`;
    return this.#inTurn(() =>
      settleWith(this.#database, requestId, ending, async (values) => (await this.#fenced(text, values)).won === true),
    );
  }

  async release(): Promise<void> {
    await this.#inTurn(async () => {
      this.#end();
      await this.#free().catch(() => this.freeLater());
    }).catch(() => {});
  }

  /** Gives up a lease that the database may believe in but cannot be told about just now. */
  freeLater(): void {
    this.#end();
    this.#line.once("beat", () => this.#free().catch(() => this.freeLater()));
  }

  #end(): void {
    if (!this.#over) this.#leaveLine();
    this.#over = true;
  }

  async #free(): Promise<void> {
    const text = "update assent_sessions set holder = null, lease = null where id = $1 and lease = $2";
    await this.#database.prepared(text, [this.#id, this.token]);
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#last.then(() => (this.#over ? Promise.reject(leaseLost(this.#id)) : work()));
    this.#last = result.catch(() => {});
    return result;
  }

  async #fenced(text: string, values: unknown[]): Promise<{ won?: boolean }> {
    const [row] = await this.#database.prepared(text, [...values, this.#id, this.token]);
    if (row) return row;
    this.#end();
    throw leaseLost(this.#id);
  }
}
