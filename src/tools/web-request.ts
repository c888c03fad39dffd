import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { HostAccess } from "../core/access.ts";
import { messageOf } from "../core/errors.ts";
import type { RunContext } from "../core/tool.ts";
import { hostAccess, hostnameOf, isPrivateAddress, pinnedTo, webUrl } from "../workspace/web-address.ts";

export const MAX_BODY_BYTES = 5 * 1024 * 1024;
const TIMEOUT_MS = 30_000;
const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

const HEADERS = {
  "user-agent": "Assent (coding agent)",
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
  "accept-encoding": "gzip, br",
};
const DECOMPRESSORS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

export interface Download {
  url: URL;
  status: number;
  contentType: string;
  body: Buffer;
  /** The body went on past the limit. */
  cut: boolean;
}

/** Follows redirects. Each of them, and each name that proves private, is a new access. */
export async function download(start: URL, { authorize, signal }: RunContext): Promise<Download> {
  let url = start;
  // Only the network's time counts, not that of a person who is asked on the way.
  let remainingMs = TIMEOUT_MS;
  const timed = async <T>(step: (deadline: AbortSignal) => Promise<T>): Promise<T> => {
    signal.throwIfAborted();
    const began = Date.now();
    const deadline = new AbortController();
    const abort = (): void => deadline.abort();
    const timer = setTimeout(abort, remainingMs);
    signal.addEventListener("abort", abort);
    try {
      return await Promise.race([step(deadline.signal), once(deadline.signal, "abort").then(() => Promise.reject())]);
    } catch (error) {
      signal.throwIfAborted();
      const cause = deadline.signal.aborted ? `no full answer in ${TIMEOUT_MS / 1000} seconds` : causeOf(error);
      throw new Error(`Could not fetch ${url.href}: ${cause}.`);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
      remainingMs -= Date.now() - began;
    }
  };
  const demand = async (access: HostAccess, what: string): Promise<void> => {
    const refusal = await authorize(access);
    if (refusal !== undefined) throw new Error(`${what}, which was not fetched. ${refusal}`);
  };

  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const access = hostAccess(url);
    if (redirects > 0) await demand(access, `${start.href} redirects to ${url.href}`);
    const addresses = await timed(() => lookup(hostnameOf(url), { all: true }));
    if (!access.private && addresses.some(({ address }) => isPrivateAddress(address))) {
      await demand({ ...access, private: true }, `${access.host} is a name for a private address`);
    }
    const outcome = await timed((deadline) => get(url, addresses, deadline));
    if (typeof outcome !== "string") return outcome;
    url = webUrl(outcome, url);
  }
  throw new Error(`${start.href} redirects more than ${MAX_REDIRECTS} times.`);
}

function causeOf(error: unknown): string {
  return messageOf(error instanceof AggregateError ? error.errors[0] : error);
}

/** Gives the page, or where it redirects to. */
async function get(url: URL, addresses: LookupAddress[], signal: AbortSignal): Promise<Download | string> {
  const client = url.protocol === "https:" ? https : http;
  const request = client.get(url, { headers: HEADERS, agent: false, lookup: pinnedTo(addresses), signal });
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request.on("response", resolve).on("error", reject);
    });
    const { statusCode: status = 0, headers } = response;
    if (REDIRECTS.has(status) && headers.location) return headers.location;
    return { url, status, contentType: headers["content-type"] ?? "", ...(await bodyOf(response)) };
  } finally {
    request.destroy();
  }
}

async function bodyOf(response: IncomingMessage): Promise<{ body: Buffer; cut: boolean }> {
  const decompressor = DECOMPRESSORS.get(response.headers["content-encoding"]?.toLowerCase() ?? "");
  // A failure reaches the loop below.
  const stream: Readable = decompressor ? pipeline(response, decompressor(), () => {}) : response;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BODY_BYTES) break;
  }
  return { body: Buffer.concat(chunks, Math.min(size, MAX_BODY_BYTES)), cut: size > MAX_BODY_BYTES };
}
