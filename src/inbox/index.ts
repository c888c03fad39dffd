import type { CanUseTool } from "../core/permissions.ts";
import type { Handler } from "./handler.ts";
import { checkInboxOptions, checkServeOptions } from "./options.ts";
import type { Inbox, InboxOptions, InboxServer, ServeInboxOptions } from "./types.ts";

export type * from "./types.ts";

/**
 * A `canUseTool` that leaves each request to the inbox. The request is stored already, and the first answer from any
 * process aborts the signal, so there is nothing to do but wait.
 */
export const waitForInbox: CanUseTool = (_toolName, _input, { signal }) =>
  new Promise((resolve) => {
    const stopWaiting = (): void => resolve({ behavior: "defer" });
    if (signal.aborted) stopWaiting();
    else signal.addEventListener("abort", stopWaiting, { once: true });
  });

/** The inbox as a fetch handler, to mount at any path of your own server. */
export function createInbox(options: InboxOptions): Inbox {
  checkInboxOptions(options);
  let loading: Promise<Handler> | undefined;
  const handler = (): Promise<Handler> => {
    loading ??= import("./handler.ts").then(({ Handler }) => new Handler(options));
    return loading;
  };
  const fetch = async (request: Request): Promise<Response> => (await handler()).respond(request);
  const members: Pick<Inbox, keyof Inbox> = {
    fetch,
    async node(incoming, outgoing) {
      const [inbox, { respondOnNode }] = await Promise.all([handler(), import("./node.ts")]);
      await respondOnNode((request) => inbox.respond(request, incoming), incoming, outgoing);
    },
    close: async () => (await handler()).close(),
  };
  return Object.assign(fetch, members);
}

/** The inbox on a server of its own, behind a secret. */
export async function serveInbox(options: ServeInboxOptions = {}): Promise<InboxServer> {
  checkServeOptions(options);
  return (await import("./serve.ts")).serve(options);
}
