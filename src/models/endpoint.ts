import type { Environment } from "../core/environment.ts";
import { ModelError, type ModelRequest } from "../core/model.ts";
import type { HttpProxy } from "../workspace/proxy.ts";
import type { Failure } from "./failure.ts";
import { type Address, addressOf, postForEvents } from "./http.ts";
import { proxyTo } from "./proxy.ts";
import type { ReplyBuilder } from "./reply.ts";
import type { Adapter } from "./retry.ts";

/** Where a model is served, and how to prove who is asking. */
export interface Endpoint {
  /** The dialect's path is added to it. */
  base: URL;
  /** No proxy could reach it. */
  direct?: boolean;
  cures: Adapter["cures"];
  secrets: readonly string[];
  /** Called for each attempt, since tokens expire. */
  authorize(): Record<string, string> | Promise<Record<string, string>>;
  /** After a refusal: whether a newer credential is at hand. */
  renew?(): boolean;
}

/** What one API's requests and events look like. */
export interface Dialect {
  readonly path: string;
  readonly headers?: Record<string, string>;
  readonly stallMs: number;
  body(request: ModelRequest): Promise<Buffer[]>;
  /** Gives a function that takes each event's data, and returns true for the last. */
  reader(reply: ReplyBuilder): (data: string) => boolean;
  adapt(failure: Failure): string | undefined;
}

export interface DialectOptions {
  model: string;
  origin: string;
  /** Snowflake speaks both dialects, with limits of its own. */
  snowflake?: boolean;
}

export const SNOWFLAKE_OUTPUT_CAP = 16_384;

export class WireAdapter implements Adapter {
  readonly cures: Adapter["cures"];
  readonly secrets: readonly string[];
  readonly stallMs: number;
  readonly #endpoint: Endpoint;
  readonly #dialect: Dialect;
  readonly #env: Environment;
  #route: { address: Address; proxy: HttpProxy | undefined } | undefined;

  constructor(endpoint: Endpoint, dialect: Dialect, env: Environment) {
    this.cures = endpoint.cures;
    this.secrets = endpoint.secrets;
    this.stallMs = dialect.stallMs;
    this.#endpoint = endpoint;
    this.#dialect = dialect;
    this.#env = env;
  }

  async attempt(request: ModelRequest, reply: ReplyBuilder, stallMs: number): Promise<void> {
    const dialect = this.#dialect;
    const { base, direct } = this.#endpoint;
    const address = this.#route?.address ?? addressOf(base, dialect.path);
    this.#route ??= { address, proxy: direct ? undefined : await proxyTo(address.url, this.#env) };
    const headers = Object.assign({}, dialect.headers, await this.#endpoint.authorize());
    const { signal } = request;
    const onData = dialect.reader(reply);
    return postForEvents({
      address,
      proxy: this.#route.proxy,
      headers,
      body: await dialect.body(request),
      signal,
      stallMs,
      onData,
    });
  }

  adapt(failure: Failure): string | undefined {
    if (failure.kind === "invalid_request") return this.#dialect.adapt(failure);
    const renewed = failure.kind === "authentication_failed" && this.#endpoint.renew?.();
    return renewed ? "Trying again with a newer token." : undefined;
  }
}

/** `source` names the setting. The value is not shown, as it may hold a password. */
export function baseUrl(text: string, source: string): URL {
  const url = URL.parse(text.trim());
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new ModelError("invalid_request", `${source} must be a URL that starts with http:// or https://.`);
}

export function cleanKey(key: string, source: string): string {
  const trimmed = key.trim();
  if (/^[ -~]+$/.test(trimmed)) return trimmed;
  throw new ModelError("authentication_failed", `${source} is blank or has a character that no key has. Set it again.`);
}
