import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { serveInbox } from "assent-sdk/inbox";
import { check } from "./script.mjs";

/** Serves an inbox from this process, and gives the calls that its page makes. */
export async function openInbox() {
  const secret = "a-secret-for-the-benchmark-alone";
  const server = await serveInbox({ port: 0, secret });

  async function call(query, init) {
    const headers = { authorization: `Bearer ${secret}`, "content-type": "application/json" };
    const response = await fetch(new URL(`?${query}`, server.url), { headers, ...init });
    check(response.ok, `${query} gave ${response.status}`);
    return response;
  }

  async function* feed() {
    for await (const line of createInterface(Readable.fromWeb((await call("api=feed")).body))) {
      if (line) yield JSON.parse(line.slice("data: ".length));
    }
  }

  return { call, feed };
}
