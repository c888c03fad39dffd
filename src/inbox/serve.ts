import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIP, isIPv6 } from "node:net";
import { hostname } from "node:os";
import { accountName } from "../core/account.ts";
import { Environment } from "../core/environment.ts";
import { AssentError, messageOf } from "../core/errors.ts";
import { documentResponse } from "./document.ts";
import { Handler } from "./handler.ts";
import { json } from "./http.ts";
import { respondOnNode } from "./node.ts";
import { carriesSecret, keptSecret } from "./secret.ts";
import type { InboxServer, ServeInboxOptions } from "./types.ts";

const DEFAULT_PORT = 7465;
const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];

/** A site can point its own name at this machine, so only names that we know are served. Tunnels change the port. */
function hostCheck(address: string, everyAddress: boolean, origins: string[]): (name: string) => boolean {
  const names = new Set([...LOOPBACK_NAMES, address.toLowerCase(), ...origins.map((url) => new URL(url).hostname)]);
  if (!everyAddress) return (name) => names.has(name);
  names.add(hostname().toLowerCase());
  return (name) => names.has(name) || isIP(name.replace(/^\[|\]$/g, "")) !== 0;
}

async function listen(server: Server, host: string, port: number | undefined): Promise<number> {
  try {
    await once(server.listen(port ?? DEFAULT_PORT, host), "listening");
    return (server.address() as AddressInfo).port;
  } catch (error) {
    if (port === undefined && (error as NodeJS.ErrnoException).code === "EADDRINUSE") return listen(server, host, 0);
    const message = `The inbox cannot listen (${messageOf(error)}). Choose another port or host.`;
    throw new AssentError("invalid_option", message, { cause: error });
  }
}

export async function serve(options: ServeInboxOptions): Promise<InboxServer> {
  const { host = "127.0.0.1", port, secret: given, ...shared } = options;
  const environment = new Environment(options.env);
  const secret = given ?? environment.get("ASSENT_INBOX_SECRET") ?? keptSecret(environment.assentHome);
  const everyAddress = host === "0.0.0.0" || host === "::";
  const address = everyAddress ? "127.0.0.1" : isIPv6(host) ? `[${host}]` : host;
  const isOurs = hostCheck(address, everyAddress, options.origins ?? []);
  const by = `${accountName()} (inbox)`;

  function refuse(request: Request): Response {
    // The page takes the secret out of its address, so a reload comes without it and the page then supplies it.
    if (!new URL(request.url).searchParams.has("api")) return documentResponse(401);
    return json({ error: "This inbox needs its secret. Open the link that `assent inbox` printed." }, 401);
  }

  const handler = new Handler({
    ...shared,
    basePath: "/",
    authorize: (request) => (carriesSecret(request, secret) ? by : refuse(request)),
  });

  async function respond(request: Request): Promise<Response> {
    if (isOurs(new URL(request.url).hostname)) return handler.respond(request);
    return json({ error: 'The inbox does not answer to this host name. Behind a proxy, set its "origins".' }, 403);
  }

  const server = createServer((incoming, outgoing) => respondOnNode(respond, incoming, outgoing));
  async function close(): Promise<void> {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await Promise.all([closed, handler.close()]);
  }

  try {
    // A store that cannot be read should stop the start, not the first visitor.
    await (await handler.open()).list({ limit: 1 });
    const listening = await listen(server, host, port);
    return { url: `http://${address}:${listening}/?${new URLSearchParams({ secret })}`, close };
  } catch (error) {
    await close();
    throw error;
  }
}
