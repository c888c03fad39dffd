import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import { AssentError } from "../../core/errors.ts";
import { digest } from "../digest.ts";
import { codeOf, isPassing, storeFailure } from "./failures.ts";
import { MIGRATE, SCHEMA_VERSION } from "./migrations.ts";

/** Long enough for a restart or a failover. */
const RETRY_FOR_MS = 30_000;
const UNDEFINED_TABLE = "42P01";

async function driver(): Promise<typeof pg> {
  try {
    return (await import("pg")).default;
  } catch (error) {
    if (codeOf(error) !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new AssentError("store_failed", "A Postgres store needs the pg package. Install it with `npm install pg`.");
  }
}

async function migrate(pool: pg.Pool): Promise<void> {
  // Looks first, so that a user who may not create tables can use ones that are up to date.
  const version = await pool.query("select max(version) as version from assent_migrations").then(
    ({ rows }) => Number(rows[0].version),
    (error) => (codeOf(error) === UNDEFINED_TABLE ? 0 : Promise.reject(error)),
  );
  if (version < SCHEMA_VERSION) await pool.query(MIGRATE);
  if (version <= SCHEMA_VERSION) return;
  throw new AssentError(
    "store_failed",
    `The Postgres store has schema version ${version}, and this Assent knows ${SCHEMA_VERSION}. Upgrade Assent.`,
  );
}

/** The pool, connected and migrated on first use. */
export class Database {
  readonly #source: string | pg.Pool;
  #pool: Promise<pg.Pool> | undefined;
  #working = 0;
  /** Until the server has answered once, a failure more likely means a wrong URL than a restart. */
  #reached = false;

  constructor(source: string | pg.Pool) {
    this.#source = source;
  }

  /** A statement is sent again if its reply is lost, so it must be safe to run twice. */
  query<Row extends pg.QueryResultRow>(text: string, values: unknown[] = []): Promise<Row[]> {
    return this.retrying(async (pool) => (await pool.query<Row>({ text, values })).rows);
  }

  /** `query`, planned once per connection. For statements whose best plan does not depend on their values. */
  prepared<Row extends pg.QueryResultRow>(text: string, values: unknown[]): Promise<Row[]> {
    const name = `assent_${digest(text)}`;
    return this.retrying(async (pool) => (await pool.query<Row>({ name, text, values })).rows);
  }

  async retrying<Result>(work: (pool: pg.Pool) => Promise<Result>): Promise<Result> {
    const deadline = Date.now() + RETRY_FOR_MS;
    this.#working++;
    try {
      for (let pause = 20; ; pause = Math.min(pause * 2, 500)) {
        try {
          this.#pool ??= this.#connect();
          return await work(await this.#pool);
        } catch (error) {
          const ended = typeof this.#source !== "string" && this.#source.ending;
          const hopeless = !this.#reached || ended || error instanceof AssentError || !isPassing(error);
          if (hopeless || Date.now() > deadline) throw storeFailure(error);
          await sleep(pause * (0.5 + Math.random()));
        }
      }
    } finally {
      this.#working--;
    }
  }

  /** Ends a pool of our own unless it is at work. The next statement opens another. */
  async rest(): Promise<void> {
    const pool = this.#pool;
    if (typeof this.#source !== "string" || this.#working > 0) return;
    this.#pool = undefined;
    await (await pool)?.end();
  }

  async #connect(): Promise<pg.Pool> {
    const { Pool } = await driver();
    const pool =
      typeof this.#source === "string"
        ? new Pool({
            connectionString: this.#source,
            allowExitOnIdle: true,
            connectionTimeoutMillis: 10_000,
            query_timeout: RETRY_FOR_MS,
            keepAlive: true,
          })
        : this.#source;
    // An idle connection that breaks is simply replaced, but an error that nobody hears ends the process.
    if (pool.listenerCount("error") === 0) pool.on("error", () => {});
    try {
      await migrate(pool);
    } catch (error) {
      this.#pool = undefined;
      if (pool !== this.#source) await pool.end();
      throw error;
    }
    this.#reached = true;
    return pool;
  }
}

/** A connection outside the pool, which could otherwise never end, or run dry. */
export async function clientLike(pool: pg.Pool): Promise<pg.Client> {
  return new (await driver()).Client(pool.options);
}
