const MAX_BODY_BYTES = 32 * 1024 * 1024;

export const HEADERS = {
  // `no-transform` also keeps compression middleware from holding back the live list.
  "cache-control": "no-store, no-transform",
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
};

/** A failure whose message the person may read. */
export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const json = (body: unknown, status = 200): Response => Response.json(body, { status, headers: HEADERS });

export async function readJson(request: Request): Promise<unknown> {
  // Another site can post a form unasked, but not JSON.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new HttpError(415, "Send the answer as application/json.");
  }
  const tooLarge = new HttpError(413, `An answer may hold ${MAX_BODY_BYTES / 1024 / 1024} MB at most.`);
  if (Number(request.headers.get("content-length")) > MAX_BODY_BYTES) throw tooLarge;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw tooLarge;
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new HttpError(400, "The answer is not valid JSON.");
  }
}

/** Whether a page of another origin, another port of this host included, made the browser send this. */
export function isCrossOrigin(request: Request, origins: readonly string[]): boolean {
  // The browser's own word holds behind any proxy. It sends none over plain HTTP, loopback aside.
  const site = request.headers.get("sec-fetch-site");
  if (site) return site !== "same-origin" && site !== "none";
  const origin = request.headers.get("origin");
  if (origin === null) return false;
  if (!URL.canParse(origin)) return true;
  const { host } = new URL(origin);
  return host !== new URL(request.url).host && !origins.some((known) => new URL(known).origin === origin);
}
