import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { messageOf } from "../core/errors.ts";
import { NobodyListens, type Passage, Refused } from "./passage.ts";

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

  accept(socket: Socket): void {
    this.#server.emit("connection", socket);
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
      // A reply would pass for that of a server which is not there yet.
      if (reply.headersSent || error instanceof NobodyListens) reply.destroy();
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
