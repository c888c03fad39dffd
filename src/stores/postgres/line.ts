import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import type pg from "pg";
import { clientLike, type Database } from "./database.ts";

export const CHANNEL = "assent";
const RECONNECT_MS = 100;

type Client = pg.Client & { ref(): void; unref(): void };

/**
 * The one lasting connection of a store, however many sessions it holds. It hears notices, and it holds the advisory
 * lock `key`, by which others see that this process lives. Postgres drops the lock when the process dies, or when it
 * has been silent for `silenceMs`.
 *
 * Events: "notice" with a request's id, "connected" when notices may have been missed, and "beat".
 */
export class Line extends EventEmitter {
  readonly key = randomBytes(8).readBigInt64BE().toString();
  readonly #database: Database;
  readonly #silenceMs: number;
  #opening: Promise<void> | undefined;
  #client: Client | undefined;
  #timer: NodeJS.Timeout | undefined;
  #users = 0;

  constructor(database: Database, silenceMs: number) {
    super();
    this.setMaxListeners(0);
    this.#database = database;
    this.#silenceMs = silenceMs;
  }

  /** Until the returned function is called, a broken connection is made again. */
  use(): () => void {
    this.#users++;
    return () => {
      this.#users--;
    };
  }

  open(): Promise<void> {
    return this.#database.retrying((pool) => this.#openOnce(pool));
  }

  /** Hangs up, unless it is in use. */
  async rest(): Promise<void> {
    const client = this.#client;
    if (!client || this.#users > 0) return;
    client.ref();
    await this.#hangUp(client);
  }

  #openOnce(pool: pg.Pool): Promise<void> {
    this.#opening ??= this.#connect(pool).catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  async #connect(pool: pg.Pool): Promise<void> {
    const client = (await clientLike(pool)) as Client;
    client.on("error", () => this.#hangUp(client));
    client.on("end", () => this.#reconnect(pool));
    client.on("notification", ({ payload }) => this.emit("notice", payload));
    try {
      await client.connect();
      // The second timeout is for a frozen listener whose unread notices have blocked the server's side.
      await client.query(
        `set idle_session_timeout = ${this.#silenceMs}; set tcp_user_timeout = ${this.#silenceMs}; listen ${CHANNEL}`,
      );
      this.#client = client;
      await this.#beat(client);
    } catch (error) {
      this.#client = undefined;
      void client.end();
      throw error;
    }
    client.unref();
    this.emit("connected");
  }

  async #beat(client: Client): Promise<void> {
    // A reply that never comes is the only sign of a network that has gone dark.
    const query = {
      text: "select pg_try_advisory_lock($1) as held",
      values: [this.key],
      query_timeout: this.#silenceMs,
    };
    const { rows } = await client.query(query);
    if (client !== this.#client) return;
    // Our own earlier connection may still have the lock, for a moment.
    const pause = rows[0].held ? this.#silenceMs / 3 : RECONNECT_MS;
    this.#timer = setTimeout(() => this.#beat(client).catch(() => this.#hangUp(client)), pause).unref();
    this.emit("beat");
  }

  async #hangUp(client: Client): Promise<void> {
    if (client !== this.#client) return;
    clearTimeout(this.#timer);
    this.#client = undefined;
    this.#opening = undefined;
    await client.end();
  }

  /** On a timer that keeps nothing alive. An attempt that fails ends its client, and so schedules the next. */
  #reconnect(pool: pg.Pool): void {
    setTimeout(() => this.#users > 0 && this.#openOnce(pool).catch(() => {}), RECONNECT_MS).unref();
  }
}
