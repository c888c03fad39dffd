import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";

const WITHOUT_BODY = [204, 205, 304];

/**
 * The part of `fetch` that the MCP client uses, on sockets that do not keep Node alive. The built-in one
 * would hold the host for as long as a server keeps its event stream open, and cuts a quiet stream after 5 minutes.
 * The client follows redirects itself, within the server's origin.
 */
export function unreferencedFetch(address: string | URL, init: RequestInit = {}): Promise<Response> {
  return new Promise((resolve, reject) => {
    const url = new URL(address);
    const request = (url.protocol === "https:" ? https : http).request(url, {
      method: init.method,
      headers: Object.fromEntries(new Headers(init.headers)),
    });
    // Passed as an option, the signal would also destroy a socket that has gone back to the pool.
    const abort = (): void => void request.destroy(init.signal?.reason);
    init.signal?.addEventListener("abort", abort);
    request.on("close", () => init.signal?.removeEventListener("abort", abort));
    request.on("socket", (socket) => socket.unref());
    request.on("error", reject);
    request.on("response", (response) => {
      try {
        const { statusCode: status = 0, statusMessage: statusText, headersDistinct } = response;
        const headers = Object.entries(headersDistinct).map(([name, values]) => [name, values?.join(", ")]);
        const empty = WITHOUT_BODY.includes(status);
        if (empty) response.resume();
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
