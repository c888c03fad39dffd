import { randomBytes } from "node:crypto";
import { lookup } from "node:dns/promises";
import { once, setMaxListeners } from "node:events";
import { connect, type Socket } from "node:net";
import type { HostAccess } from "../core/access.ts";
import type { Authorize } from "../core/tool.ts";
import { hostAccess, hostnameOf, isPrivateAddress, pinnedTo } from "../workspace/web-address.ts";
import { type Localhost, listeningAt } from "./localhost.ts";

/** Each may be a question for a person. */
const MAX_HOSTS = 200;

const LOOPBACK = /^(127(\.\d+){3}|0\.0\.0\.0|::1|localhost)$/;

export class Refused extends Error {}
export class NobodyListens extends Error {}

/** One command's way out. Each host and port passes the gate once. */
export class Passage {
  readonly token = randomBytes(16).toString("hex");
  /** For the model, by host and port. */
  readonly refusals = new Map<string, string>();
  readonly #authorize: Authorize;
  readonly #localhost: Localhost | undefined;
  readonly #verdicts = new Map<string, Promise<void>>();
  readonly #sockets = new Set<Socket>();
  readonly #ended = new AbortController();

  constructor(authorize: Authorize, localhost: Localhost | undefined) {
    setMaxListeners(MAX_HOSTS, this.#ended.signal);
    this.#authorize = authorize;
    this.#localhost = localhost;
  }

  async connect(url: URL): Promise<Socket> {
    const access = hostAccess(new URL(url.origin));
    const socket = (await this.#inside(url, access)) ?? (await this.#outside(url, access));
    this.#sockets.add(socket.unref().on("close", () => this.#sockets.delete(socket)));
    if (this.#ended.signal.aborted) socket.destroy(this.#ended.signal.reason);
    await once(socket, "connect");
    return socket;
  }

  /** A loopback port is the session's own if one of its commands serves it, and otherwise the host's. */
  async #inside(url: URL, { host, port }: HostAccess): Promise<Socket | undefined> {
    if (!this.#localhost || !LOOPBACK.test(host)) return undefined;
    const socket = await this.#localhost.reach(url.hostname, port);
    // A script that waits for its own server to start should not make a question of it.
    if (!socket && !(await listeningAt(process.pid, port))) throw new NobodyListens();
    return socket;
  }

  /** No name is looked up before it is allowed, since a look-up can carry data too. */
  async #outside(url: URL, access: HostAccess): Promise<Socket> {
    await this.#demand(access);
    const addresses = await lookup(hostnameOf(url), { all: true });
    if (!access.private && addresses.some(({ address }) => isPrivateAddress(address))) {
      await this.#demand({ ...access, private: true });
    }
    this.#ended.signal.throwIfAborted();
    return connect({ host: hostnameOf(url), port: access.port, lookup: pinnedTo(addresses), allowHalfOpen: true });
  }

  #demand(access: HostAccess): Promise<void> {
    const target = `${access.host}:${access.port}`;
    const key = `${target} ${access.private}`;
    if (!this.#verdicts.has(key)) {
      if (this.#verdicts.size >= MAX_HOSTS) throw this.#refuse("more hosts", `A command may try ${MAX_HOSTS}.`);
      const verdict = this.#authorize(access, this.#ended.signal).then((refusal) => {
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
    this.#ended.abort(new Error("The command ended before anyone answered."));
    for (const socket of this.#sockets) socket.destroy();
  }
}
