import { setImmediate as nextTurn } from "node:timers/promises";
import type { ApprovalRequest } from "../core/permissions.ts";
import { isConnection } from "../core/subject.ts";
import type { Approvals } from "../index.ts";
import { HEADERS } from "./http.ts";
import { type FeedEvent, HEARTBEAT_MS, type Row } from "./protocol.ts";
import { clip, titleOf } from "./titles.ts";
import type { Person } from "./types.ts";

/** A small first page shows something soon. */
const FIRST_PAGE = 100;
const PAGE = 450;
const MAX_LISTED = 10_000;
/** A reader this far behind is dropped. It lists afresh when it reconnects. */
const MAX_UNREAD_BYTES = 16 * 1024 * 1024;

interface Feed {
  approvals: Approvals;
  person: Person;
  /** Asked at each heartbeat, so that signing out also ends a list that is open. */
  stillAdmitted(): Promise<boolean>;
  /** Aborted by whoever ends the feed: the reader, the inbox or a failure. */
  ending: AbortController;
  report(error: unknown): void;
}

function rowOf({ id, toolName, input, task, cwd, createdAt, expiresAt }: ApprovalRequest): Row {
  const title = isConnection({ toolName, input })
    ? clip(`Reach ${input.resource}`, 200)
    : titleOf(toolName, input, cwd);
  return { id, toolName, title, task: clip(task, 120), cwd, createdAt, expiresAt };
}

async function listThenWatch({ approvals, person, ending }: Feed, send: (event: FeedEvent) => void): Promise<void> {
  const { by, tenant } = person;
  // Watching starts first, so nothing falls between the two. The page takes a repeated row in its stride.
  const changes = approvals.watch({ tenant, signal: ending.signal });
  let listed = 0;
  let after: string | undefined;
  do {
    const page = await approvals.list({ tenant, after, limit: after ? PAGE : FIRST_PAGE });
    send({ type: "rows", rows: page.map(rowOf) });
    listed += page.length;
    after = page.at(-1)?.id;
    await nextTurn();
  } while (after && listed < MAX_LISTED && !ending.signal.aborted);
  send({ type: "listed", by, tenant, more: after !== undefined });

  for await (const change of changes) {
    if (change.type === "requested") send({ type: "rows", rows: [rowOf(change.request)] });
    else send({ type: "settled", id: change.request.id });
  }
}

/** The pending requests and every change to them, as server-sent events. */
export function feedResponse(feed: Feed): Response {
  const { signal } = feed.ending;
  const end = (): void => feed.ending.abort();
  let cancelled = false;

  function start(stream: ReadableStreamDefaultController<Uint8Array>): void {
    const send = (event: FeedEvent): void => {
      if ((stream.desiredSize ?? 0) < 0) end();
      if (!signal.aborted) stream.enqueue(Buffer.from(`data: ${JSON.stringify(event)}\n\n`));
    };
    const heartbeat = setInterval(async () => {
      if (await feed.stillAdmitted()) send({ type: "heartbeat", now: Date.now() });
      else end();
    }, HEARTBEAT_MS);
    listThenWatch(feed, send)
      .catch((error) => signal.aborted || feed.report(error))
      .finally(() => {
        end();
        clearInterval(heartbeat);
        if (!cancelled) stream.close();
      });
  }

  function cancel(): void {
    cancelled = true;
    end();
  }

  const limit = new ByteLengthQueuingStrategy({ highWaterMark: MAX_UNREAD_BYTES });
  return new Response(new ReadableStream({ start, cancel }, limit), {
    headers: { ...HEADERS, "content-type": "text/event-stream", "x-accel-buffering": "no" },
  });
}
