import type { Arguments } from "../core/messages.ts";
import type { ModelErrorKind } from "../core/model.ts";

/** For faults that seldom pass, or that take long to show. */
export const FEW_RETRIES = 2;
const MAX_DETAIL = 2000;

interface FailureTraits {
  /** How many retries this kind of fault deserves, within the request's budget. */
  retries?: number;
  retryAfterMs?: number | undefined;
  tooLong?: boolean;
  status?: number | undefined;
}

/** One attempt's fault. The retry loop turns the last one into a `ModelError`. */
export class Failure extends Error {
  readonly kind: ModelErrorKind;
  readonly traits: FailureTraits;

  constructor(kind: ModelErrorKind, message: string, traits: FailureTraits = {}) {
    super(message);
    this.kind = kind;
    this.traits = traits;
  }
}

export const transient = (message: string, retries = Infinity): Failure =>
  new Failure("server_error", message, { retries });

const TOO_LONG = new RegExp(
  [
    "(prompt|input|request|conversation)( is)? too (long|large)",
    "context[_ ](length|window|size|limit)[_ ](has been |is |was )?exceeded",
    "exceed(s|ed)?[_ ].{0,40}context",
    "maximum (context|prompt|model) length",
    "(greater|longer|larger) than .{0,30}context",
    "input token count.{0,40} exceeds",
    "prompt token count .{0,20} exceeds",
    "max tokens of \\d+ exceeded",
    "reduce the length of the messages",
    "exceeded model token limit",
    "request_too_large",
    "too large for model",
    "range of input length",
    "context overflow",
  ].join("|"),
  "i",
);
const SPENT = new RegExp(
  [
    "insufficient(_quota| balance| credits)",
    "billing_(error|hard_limit|not_active)",
    "credit[_ ]balance(_exhausted| is too low)",
    "reached your (\\w+ ){0,2}API usage limits",
    "spend_limit",
    "usage_limit_exceeded",
  ].join("|"),
  "i",
);
const THROTTLED = /rate.?limit|too many requests|throttl/i;

/** An error inside a stream has a type and no status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  permission_error: 403,
  not_found_error: 404,
};

type Headers = Record<string, string | string[] | undefined>;

/** Reads a provider's error: a body as text or JSON, with the status and headers if it had any. */
export function providerFailure(body: unknown, httpStatus?: number, headers: Headers = {}): Failure {
  const error = errorIn(body);
  const code = Number(error.code);
  const status = httpStatus ?? (code >= 400 && code < 600 ? code : STATUS_OF_TYPE[error.type]);
  const detail = (typeof error.message === "string" ? error.message : JSON.stringify(error)).trim();
  const words = `${error.type} ${error.code} ${error.details?.error_code} ${detail.slice(0, 10 * MAX_DETAIL)}`;
  const message = `${httpStatus ? `HTTP ${httpStatus}: ` : ""}${shortened(detail) || "no reason given"}`;
  // The official clients let this header overrule the status.
  const advice = headers["x-should-retry"];
  const retry = { status, retries: advice === "false" ? 0 : Infinity, retryAfterMs: retryAfter(headers) };

  // Snowflake reports an expired token with status 200.
  if (status === 401 || status === 403 || code === 390112) {
    return new Failure("authentication_failed", message, { status: status ?? 401 });
  }
  if (status === 402 || SPENT.test(words)) return new Failure("billing_error", message);
  if (status === 413 || TOO_LONG.test(words)) return new Failure("invalid_request", message, { tooLong: true });
  if (status === 429 || THROTTLED.test(words)) return new Failure("rate_limit", message, retry);
  if (status && status < 500 && status !== 408 && status !== 409 && advice !== "true") {
    return new Failure("invalid_request", message, { status });
  }
  return new Failure("server_error", message, retry);
}

/** Cut at a space, so that no part of a key is left where masking would miss it. */
function shortened(text: string): string {
  return text.length > MAX_DETAIL ? `${text.slice(0, Math.max(0, text.lastIndexOf(" ", MAX_DETAIL)))}…` : text;
}

function errorIn(body: unknown): Arguments {
  const value = typeof body === "string" ? (parseJson(body) ?? body) : body;
  const outer: Arguments | undefined = Array.isArray(value) ? value[0] : (value as Arguments);
  const error = outer?.error ?? outer;
  if (typeof error !== "object" || error === null) return { message: String(error ?? "") };
  return { ...error, message: error.message ?? error.detail };
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function retryAfter(headers: Headers): number | undefined {
  const value = String(headers["retry-after"]);
  const readings = [Number(headers["retry-after-ms"]), Number(value) * 1000, Date.parse(value) - Date.now()];
  const wait = readings.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

export function networkFailure(error: NodeJS.ErrnoException, place: string): Failure {
  const code = error.code ?? "";
  const message = `the connection to ${place} failed (${error.message || code})`;
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    return new Failure("invalid_request", `${message}. To trust a private authority, set NODE_EXTRA_CA_CERTS`);
  }
  const absent = /^(ECONNREFUSED|ENOTFOUND|EPROTO)$/.test(code);
  return absent ? new Failure("server_error", message, { retries: FEW_RETRIES, status: 404 }) : transient(message);
}
