import { createParser } from "eventsource-parser";
import { useEffect, useState } from "preact/hooks";
import { type FeedEvent, HEARTBEAT_MS, type Row } from "../protocol.ts";
import { ApiError, call } from "./api.ts";

const RETRY_MS = 1000;
const REDRAW_MS = 50;
/** A list that was cut short is fetched again once it is down to this. */
const REFILL_AT = 1000;

export interface Feed {
  status: "connecting" | "live" | "offline" | "refused";
  /** Oldest first. */
  rows: Row[];
  /** More are waiting than are listed. */
  more: boolean;
  by?: string;
  tenant?: string | undefined;
  refusal?: string;
}

/** Reads one connection to its end. The first is drawn as it comes; a later one replaces the list once it is whole. */
async function follow(update: (change: Partial<Feed>) => void, first: boolean): Promise<void> {
  const connection = new AbortController();
  const rows = new Map<string, Row>();
  let listed: Partial<Feed> | undefined;
  let redraw: number | undefined;
  let silence: number | undefined;

  function draw(): void {
    redraw = undefined;
    update({ ...listed, status: "live", rows: [...rows.values()].sort((a, b) => (a.id < b.id ? -1 : 1)) });
    if (listed?.more && rows.size < REFILL_AT) connection.abort();
  }

  function apply(event: FeedEvent): void {
    if (event.type === "rows") for (const row of event.rows) rows.set(row.id, row);
    else if (event.type === "settled") rows.delete(event.id);
    else if (event.type === "listed") listed = { by: event.by, tenant: event.tenant, more: event.more };
    else for (const { id, expiresAt } of rows.values()) if (expiresAt && expiresAt <= event.now) rows.delete(id);
    if (listed || (first && rows.size > 0)) redraw ??= window.setTimeout(draw, REDRAW_MS);
  }

  // A connection can die without a word, as when a laptop sleeps.
  function expectHeartbeat(): void {
    clearTimeout(silence);
    silence = window.setTimeout(() => connection.abort(), 3 * HEARTBEAT_MS);
  }

  const parser = createParser({ onEvent: ({ data }) => apply(JSON.parse(data)) });
  try {
    expectHeartbeat();
    const { body } = await call("feed", undefined, { signal: connection.signal });
    const write = (text: string): void => {
      expectHeartbeat();
      parser.feed(text);
    };
    await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
  } finally {
    clearTimeout(redraw);
    clearTimeout(silence);
  }
}

export function useFeed(): Feed {
  const [feed, setFeed] = useState<Feed>({ status: "connecting", rows: [], more: false });
  useEffect(() => {
    const update = (change: Partial<Feed>): void => setFeed((before) => ({ ...before, ...change }));
    async function connect(first: boolean): Promise<void> {
      const error = await follow(update, first).catch((error: unknown) => error);
      if (error instanceof ApiError && (error.status === 401 || error.status === 403)) {
        return update({ status: "refused", refusal: error.message, rows: [] });
      }
      update({ status: "offline" });
      setTimeout(() => connect(false), RETRY_MS);
    }
    connect(true);
  }, []);
  return feed;
}
