import type { Agent, ClientRequest, IncomingMessage, OutgoingHttpHeaders, RequestOptions } from "node:http";
import { urlToHttpOptions } from "node:url";
import { createParser } from "eventsource-parser";
import { messageOf } from "../core/errors.ts";
import { pace } from "../workspace/pace.ts";
import type { HttpProxy } from "../workspace/proxy.ts";
import { Failure, networkFailure, parseJson, providerFailure, transient } from "./failure.ts";
import { isObject, tooLarge } from "./reply.ts";
import { type Watchdog, watch } from "./watchdog.ts";

const MAX_STREAM = 256 * 2 ** 20;
const MAX_EVENT = 128 * 2 ** 20;
const MAX_ERROR_BODY = 64 * 2 ** 10;
/** How long to wait, after the last event, for the response to end and free its socket. */
const LINGER_MS = 250;

export interface Address {
  url: URL;
  /** Given the URL itself, Node would take it apart for every request, and copy all its parts three times. */
  target: RequestOptions;
}

export interface Post {
  address: Address;
  proxy: HttpProxy | undefined;
  headers: OutgoingHttpHeaders;
  body: Buffer[];
  signal: AbortSignal;
  stallMs: number;
  /** Takes each event's data, and returns true for the last. */
  onData(data: string): boolean;
}

/** Most sessions of a process go to the same place. */
let last: { base: string; path: string; address: Address } | undefined;

export function addressOf(base: URL, ending: string): Address {
  if (last?.base === base.href && last.path === ending) return last.address;
  const url = new URL(base);
  // The query stays, since Azure needs it.
  url.pathname = url.pathname.replace(/\/+$/, "") + ending;
  const { protocol, hostname, port, path, auth } = urlToHttpOptions(url);
  last = { base: base.href, path: ending, address: { url, target: { protocol, hostname, port, path, auth } } };
  return last.address;
}

const agents: Record<string, Agent> = {};

const clientFor = ({ protocol }: URL): typeof import("node:http") | typeof import("node:https") =>
  protocol === "https:" ? process.getBuiltinModule("https") : process.getBuiltinModule("http");

/** An agent's idle sockets do not keep Node alive. */
function agentFor({ address: { url }, proxy }: Post): Agent {
  if (proxy) return proxy.agent;
  const agent = agents[url.protocol] ?? new (clientFor(url).Agent)({ keepAlive: true, maxFreeSockets: 1024 });
  agents[url.protocol] = agent;
  return agent;
}

function open(post: Post): ClientRequest {
  const { address, body } = post;
  const length = body.reduce((sum, part) => sum + part.length, 0);
  const headers = {
    "content-type": "application/json",
    "user-agent": "assent-sdk",
    "content-length": length,
    ...post.headers,
  };
  const request = clientFor(address.url).request({ method: "POST", agent: agentFor(post), headers, ...address.target });
  for (const part of body.slice(0, -1)) request.write(part);
  return request.end(body.at(-1));
}

/** Posts JSON and reads server-sent events until the response ends. Rejects with a `Failure`, or on abort. */
export function postForEvents(post: Post): Promise<void> {
  return new Promise((resolve, reject) => {
    const { host } = post.address.url;
    const place = post.proxy ? `${host} through the proxy ${post.proxy.host}` : host;
    let linger: NodeJS.Timeout | undefined;
    let whole = false;
    let settled = false;
    let reopened = false;
    let watchdog: Watchdog | undefined;
    let request: ClientRequest;
    // Node writes the request in a tick between these two. An abort until then keeps it from leaving,
    // and afterwards the model works while the watchdog is set up.
    process.nextTick(() => request && post.signal.aborted && abandon(post.signal.reason));
    request = open(post);
    process.nextTick(() => {
      if (!settled) watchdog = watch(post.signal, post.stallMs, abandon);
    });

    function settle(failure?: unknown): void {
      settled = true;
      watchdog?.stop();
      clearTimeout(linger);
      // After the last event the reply is whole, whatever becomes of the connection.
      if (failure && !whole) reject(failure);
      else resolve();
    }

    function abandon(failure?: unknown): void {
      settle(failure);
      request.destroy();
    }

    function onRequestError(error: NodeJS.ErrnoException): void {
      if (settled) return;
      const closedWhileIdle = request.reusedSocket && (error.code === "ECONNRESET" || error.code === "EPIPE");
      if (!closedWhileIdle || reopened) {
        abandon(networkFailure(error, place));
        return;
      }
      reopened = true;
      // The other idle sockets are older still.
      for (const socket of Object.values(agentFor(post).freeSockets).flat()) socket?.destroy();
      request = open(post).on("error", onRequestError).on("response", onResponse);
    }

    function onResponse(response: IncomingMessage): void {
      const reader = new ResponseReader(response, post);

      function onDrop(error: Error): void {
        // What came during a pause may hold the last event.
        response.off("data", onChunk);
        for (let rest = response.read(); rest !== null; rest = response.read()) onChunk(rest);
        abandon(networkFailure(error, place));
      }

      function onChunk(chunk: string): void {
        if (settled || whole) return;
        watchdog?.feed();
        try {
          reader.feed(chunk);
          whole = reader.done;
          if (whole && !response.complete) linger = setTimeout(abandon, LINGER_MS);
          // Node would hand over up to 2 MB at one go.
          if (!whole && pace()?.then(() => response.resume())) response.pause();
        } catch (error) {
          abandon(error);
        }
      }

      request.off("error", onRequestError).on("error", onDrop);
      response.setEncoding("utf8").on("error", onDrop).on("data", onChunk);
      response.on("end", () => {
        try {
          if (!settled) reader.end();
          settle();
        } catch (error) {
          settle(error);
        }
      });
    }

    request.on("error", onRequestError).on("response", onResponse);
  });
}

/** Passes on a response's events, or explains why it had none. */
class ResponseReader {
  done = false;
  readonly #response: IncomingMessage;
  readonly #post: Post;
  readonly #parser = createParser({ onEvent: ({ data }) => this.#onEvent(data) });
  /** The body's start, kept until the first event. */
  #opening: string | undefined = "";
  #size = 0;
  #sizeAtLastEvent = 0;

  constructor(response: IncomingMessage, post: Post) {
    this.#response = response;
    this.#post = post;
  }

  feed(chunk: string): void {
    this.#size += chunk.length;
    if (this.#opening !== undefined && this.#opening.length < MAX_ERROR_BODY) this.#opening += chunk;
    if (this.#response.statusCode !== 200) {
      if (this.#size > MAX_ERROR_BODY) throw this.#explain();
      return;
    }
    if (this.#size > MAX_STREAM) throw tooLarge("256 MB on the wire");
    if (this.#size - this.#sizeAtLastEvent > MAX_EVENT) throw tooLarge("128 MB in one event");
    this.#parser.feed(chunk);
  }

  end(): void {
    // Some servers leave out the blank line after their last event.
    if (!this.done) this.feed("\n\n");
    if (this.#opening !== undefined) throw this.#explain();
  }

  #onEvent(data: string): void {
    this.#opening = undefined;
    this.#sizeAtLastEvent = this.#size;
    if (this.done || !data) return;
    try {
      this.done = this.#post.onData(data);
    } catch (error) {
      throw error instanceof Failure ? error : transient(`the stream was malformed (${messageOf(error)})`);
    }
  }

  #explain(): Failure {
    const { statusCode = 0, headers } = this.#response;
    const body = this.#opening?.trim() ?? "";
    const { proxy } = this.#post;
    if (statusCode === 407 && proxy) {
      const cure = "Put the user and password in its URL";
      return new Failure("invalid_request", `the proxy ${proxy.host} wants a login (HTTP 407). ${cure}`);
    }
    if (statusCode >= 400) return providerFailure(body, statusCode, headers);
    const json = parseJson(body);
    if (isObject(json) && (json.error || json.code)) return providerFailure(json, undefined, headers);
    const type = headers["content-type"] ?? "no content type";
    if (statusCode < 300 && (!body || type.includes("event-stream"))) return transient("the stream had no events");
    // A redirect is not followed: the key would go with it.
    const got = `HTTP ${statusCode} (${headers.location ? `a redirect to ${headers.location}` : type})`;
    return new Failure("invalid_request", `${this.#post.address.url.host} sent ${got}, not a stream`, { status: 404 });
  }
}
