import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import {
  INTERNAL_ERROR,
  isJSONRPCRequest,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import type { Environment } from "../core/environment.ts";
import { type HttpProxy, proxyFor } from "../workspace/proxy.ts";
import type { Endpoint } from "./config.ts";
import { MAX_MESSAGE_BYTES } from "./connection.ts";

const WITHOUT_BODY = [204, 205, 304];
const FAREWELL_MS = 1000;

function limit(response: http.IncomingMessage): void {
  let size = 0;
  response.on("data", (chunk: Buffer) => {
    size += chunk.length;
    if (size > MAX_MESSAGE_BYTES) response.destroy(new Error("The server's answer is larger than 32 MB."));
  });
}

/**
 * The part of `fetch` that the MCP client uses, on sockets that do not keep Node alive. The built-in one
 * would hold the host for as long as a server keeps its event stream open, and cuts a quiet stream after 5 minutes.
 * The client follows redirects itself, within the server's origin.
 */
function unreferencedFetch(url: URL, init: RequestInit, proxy: HttpProxy | undefined): Promise<Response> {
  return new Promise((resolve, reject) => {
    const request = (url.protocol === "https:" ? https : http).request(url, {
      agent: proxy?.agent,
      method: init.method,
      headers: Object.fromEntries(new Headers(init.headers)),
    });
    // Passed as an option, the signal would also destroy a socket that has gone back to the pool.
    const abort = (): void => void request.destroy(init.signal?.reason);
    init.signal?.addEventListener("abort", abort);
    request.on("close", () => init.signal?.removeEventListener("abort", abort));
    request.on("socket", (socket) => socket.unref());
    request.on("error", (error) =>
      reject(proxy && !init.signal?.aborted ? new Error(`${error.message}, through the proxy ${proxy.host}`) : error),
    );
    request.on("response", (response) => {
      try {
        const { statusCode: status = 0, statusMessage: statusText, headersDistinct } = response;
        const headers = Object.entries(headersDistinct).map(([name, values]) => [name, values?.join(", ")]);
        const empty = WITHOUT_BODY.includes(status);
        if (empty) response.resume();
        if (init.method === "POST") limit(response);
        const body = empty ? null : (Readable.toWeb(response) as ReadableStream);
        resolve(new Response(body, { status, statusText, headers: headers as [string, string][] }));
      } catch (error) {
        request.destroy(error as Error);
      }
    });
    if (init.signal?.aborted) abort();
    else request.end(init.body as string | undefined);
  });
}

/** Fails a call whose stream ends for good with no answer. The client would wait out its whole timeout. */
class StreamableTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message) || message.method !== "tools/call") return super.send(message, options);
    const error = { code: INTERNAL_ERROR, message: "The connection was lost. The call may still have taken effect." };
    // After a real answer, the client ignores this one.
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }

  /** Ending the session is a courtesy, and not worth a long wait. */
  override async close(): Promise<void> {
    const impatience = setTimeout(() => super.close(), FAREWELL_MS);
    await this.terminateSession().catch(() => {});
    clearTimeout(impatience);
    await super.close();
  }
}

function reconnectionScheduler(reconnect: () => void, delay: number): () => void {
  const timer = setTimeout(reconnect, delay).unref();
  return () => clearTimeout(timer);
}

export function httpTransport({ type, url, headers }: Extract<Endpoint, { url: URL }>, env: Environment): Transport {
  const fetch = async (address: string | URL, init: RequestInit = {}): Promise<Response> =>
    unreferencedFetch(new URL(address), init, await proxyFor(url, env));
  const options = { fetch, requestInit: { headers }, reconnectionScheduler };
  return type === "sse" ? new SSEClientTransport(url, options) : new StreamableTransport(url, options);
}
