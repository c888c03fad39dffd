import { randomBytes } from "node:crypto";
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { type AddressInfo, connect, type Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { messageOf } from "../core/errors.ts";
import type { Authorize } from "../core/tool.ts";
import { hostAccess, hostnameOf, isPrivateAddress, pinnedTo } from "../workspace/web-address.ts";

/** Each may be a question for a person. */
const MAX_HOSTS = 200;

class Refused extends Error {}

/** One command's way out. Each host and port passes the gate once. */
export class Passage {
  readonly token = randomBytes(16).toString("hex");
  /** For the model, by host and port. */
  readonly refusals = new Map<string, string>();
  readonly #authorize: Authorize;
  readonly #verdicts = new Map<string, Promise<void>>();
  readonly #sockets = new Set<Duplex>();
  #closed = false;

  constructor(authorize: Authorize) {
    this.#authorize = authorize;
  }

  /** No name is looked up before it is allowed, since a look-up can carry data too. */
  async connect(url: URL): Promise<Socket> {
    const access = hostAccess(new URL(url.origin));
    await this.#demand(access);
    const addresses: LookupAddress[] = await lookup(hostnameOf(url), { all: true });
    if (!access.private && addresses.some(({ address }) => isPrivateAddress(address))) {
      await this.#demand({ ...access, private: true });
    }
    if (this.#closed) throw new Error("the command has ended");
    const socket = connect({
      host: hostnameOf(url),
      port: access.port,
      lookup: pinnedTo(addresses),
      allowHalfOpen: true,
    });
    this.#sockets.add(socket.unref().on("close", () => this.#sockets.delete(socket)));
    await once(socket, "connect");
    return socket;
  }

  #demand(access: ReturnType<typeof hostAccess>): Promise<void> {
    const target = `${access.host}:${access.port}`;
    const key = `${target} ${access.private}`;
    if (!this.#verdicts.has(key)) {
      if (this.#verdicts.size >= MAX_HOSTS) throw this.#refuse("more hosts", `A command may try ${MAX_HOSTS}.`);
      const verdict = this.#authorize(access).then((refusal) => {
        if (refusal !== undefined) throw this.#refuse(target, refusal);
      });
      this.#verdicts.set(key, verdict);
    }
    return this.#verdicts.get(key) as Promise<void>;
  }

  #refuse(target: string, why: string): Refused {
    const text = `The sandbox refused a connection to ${target}. ${why}`;
    this.refusals.set(target, text);
    return new Refused(text);
  }

  close(): void {
    this.#closed = true;
    for (const socket of this.#sockets) socket.destroy();
  }
}

const CHALLENGE = 'Basic realm="assent"';
const statusOf = (error: unknown): number => (error instanceof Refused ? 403 : 502);

/**
 * The only thing that a confined command can connect to. The runtime's own proxy cannot say which command a
 * connection is from, and so whose rules apply; here each command has a password of its own.
 */
export class GateProxy {
  readonly #passages = new Map<string, Passage>();
  // A request may wait for a person.
  readonly #server = createServer({ requestTimeout: 0 }, (incoming, reply) => this.#forward(incoming, reply))
    .on("connect", (incoming, client, head) => this.#tunnel(incoming, client, head))
    .on("connection", (socket) => socket.unref())
    .unref();

  async listen(): Promise<number> {
    // The relay shuts its side once a client has nothing more to send, which is no reason to drop the reply.
    Object.assign(this.#server, { httpAllowHalfOpen: true });
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return (this.#server.address() as AddressInfo).port;
  }

  admit(passage: Passage): void {
    this.#passages.set(`Basic ${btoa(`assent:${passage.token}`)}`, passage);
  }

  dismiss(passage: Passage): void {
    this.#passages.delete(`Basic ${btoa(`assent:${passage.token}`)}`);
    passage.close();
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #tunnel({ headers, url }: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    client.on("error", () => {});
    const answer = (status: string): void => void client.end(`HTTP/1.1 ${status}\r\nConnection: close\r\n\r\n`);
    const passage = this.#passages.get(headers["proxy-authorization"] ?? "");
    if (!passage) return answer(`407 Proxy Authentication Required\r\nProxy-Authenticate: ${CHALLENGE}`);
    try {
      const server = await passage.connect(new URL(`https://${url}`));
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      server.write(head);
      pipeline(client, server, client, () => {});
    } catch (error) {
      answer(`${statusOf(error)} Not Connected`);
    }
  }

  async #forward(incoming: IncomingMessage, reply: ServerResponse): Promise<void> {
    const { "proxy-authorization": password = "", "proxy-connection": _, ...headers } = incoming.headers;
    const passage = this.#passages.get(password);
    if (!passage) return void reply.writeHead(407, { "proxy-authenticate": CHALLENGE }).end();
    const fail = (error: unknown): void => {
      if (reply.headersSent) reply.destroy();
      else reply.writeHead(statusOf(error), { "content-type": "text/plain" }).end(`${messageOf(error)}\n`);
    };
    try {
      const url = new URL(incoming.url ?? "");
      if (url.protocol !== "http:") throw new Error("Only http: is forwarded. Anything else needs CONNECT.");
      const server = await passage.connect(url);
      const outgoing = request(url, {
        method: incoming.method,
        headers: { ...headers, host: url.host, connection: "close" },
        createConnection: () => server,
      });
      outgoing.on("error", fail).on("response", (response) => {
        try {
          pipeline(response, reply.writeHead(response.statusCode ?? 502, response.rawHeaders), () => {});
        } catch (error) {
          fail(error);
        }
      });
      reply.on("close", () => server.destroy());
      incoming.pipe(outgoing);
    } catch (error) {
      fail(error);
    }
  }
}
