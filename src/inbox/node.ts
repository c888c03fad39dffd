import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";

/** What Express and its body parser leave on a request. */
type Handled = IncomingMessage & { originalUrl?: string; body?: unknown; rawBody?: Buffer };

export function respondOnNode(
  respond: (request: Request) => Promise<Response>,
  incoming: Handled,
  outgoing: ServerResponse,
): Promise<void> {
  incoming.url = incoming.originalUrl ?? incoming.url;
  // The parser has used up the stream. The adapter reads `rawBody` in its place.
  if (incoming.readableEnded && incoming.body !== undefined) {
    incoming.rawBody = Buffer.isBuffer(incoming.body) ? incoming.body : Buffer.from(JSON.stringify(incoming.body));
  }
  return getRequestListener(respond, { overrideGlobalObjects: false })(incoming, outgoing);
}
