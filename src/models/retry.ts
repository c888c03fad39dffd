import type { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import type { Message } from "../core/messages.ts";
import { type Model, ModelError, type ModelReply, type ModelRequest } from "../core/model.ts";
import { contextWindowOf } from "./catalog.ts";
import { Failure } from "./failure.ts";
import { withoutMedia, withoutThinking } from "./history.ts";
import { ReplyBuilder } from "./reply.ts";

const DEFAULT_RETRIES = 7;
const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 30_000;
const TOTAL_WAIT_MS = 300_000;

const HIDDEN = "[hidden]";
/** A shorter key is a stand-in for a local server, and likely an ordinary word. */
const SHORTEST_KEY = 8;
/** An AI SDK model does not show us its key. */
const LOOKS_LIKE_KEY = /\bsk-[\w-]{8,}|(?<=Bearer )[\w.~+/=-]{16,}/g;

/** One provider's part: a single attempt at a reply. */
export interface Adapter {
  /** What a person should set when the credential is refused, or when the model or server is not found. */
  readonly cures: { key: string; address: string };
  /** Kept out of errors. */
  readonly secrets: readonly string[];
  /** The silence that counts as a stall, unless the user sets another. */
  readonly stallMs: number;
  attempt(request: ModelRequest, reply: ReplyBuilder, stallMs: number): Promise<void>;
  /** Changes what later attempts send so as to avoid this failure, and says how. Each change is made once. */
  adapt?(failure: Failure): string | undefined;
}

export type Identity = Pick<Model, "name" | "id" | "origin" | "keySource"> & { contextWindow?: number | undefined };

/** Parts of a history that a provider may refuse. Left in, they would fail every later turn too. */
const THINKING = {
  refusal: /signature|thinking.{0,80}block|reasoning_content/i,
  strip: withoutThinking,
  what: "earlier thinking",
};
const ATTACHMENTS = {
  refusal: /image|\b(pdf|documents?|vision)\b|multi-?modal|media.?type/i,
  strip: withoutMedia,
  what: "attachments",
};

/** The history without what the failure blames. Few refusals of an attachment name it, so any other is tried so too. */
function lighten(
  { kind, message, traits }: Failure,
  messages: readonly Message[],
): { messages: Message[]; change: string } | undefined {
  // llama.cpp refuses an image with status 500.
  if (![400, 415, 422, 500].includes(traits.status ?? 0)) return undefined;
  const blamed = [THINKING, ATTACHMENTS].filter(({ refusal }) => refusal.test(message));
  for (const { strip, what } of kind === "invalid_request" ? [...blamed, ATTACHMENTS] : blamed) {
    const lighter = messages.map(strip);
    if (lighter.some((after, index) => after !== messages[index])) {
      return { messages: lighter, change: `Going on without the ${what}.` };
    }
  }
  return undefined;
}

/** Gives every adapter the same retry budget and the same errors. */
export class RetryingModel implements Model {
  readonly name: string;
  readonly id: string | undefined;
  readonly origin: string;
  readonly keySource: string;
  readonly contextWindow: number;
  readonly secrets: readonly string[];
  readonly #adapter: Adapter;
  readonly #env: Environment;
  readonly #maxRetries: number;
  readonly #stallMs: number;
  #stripped: WeakMap<Message, Message> | undefined;

  constructor(identity: Identity, adapter: Adapter, env: Environment) {
    this.name = identity.name;
    this.id = identity.id;
    this.origin = identity.origin;
    this.keySource = identity.keySource;
    this.contextWindow =
      wholeNumber(env, "ASSENT_CONTEXT_WINDOW", 1000) ?? identity.contextWindow ?? contextWindowOf(identity.origin);
    this.secrets = adapter.secrets;
    this.#adapter = adapter;
    this.#env = env;
    this.#maxRetries = wholeNumber(env, "ASSENT_MAX_RETRIES", 0) ?? DEFAULT_RETRIES;
    this.#stallMs = wholeNumber(env, "ASSENT_STALL_TIMEOUT_MS", 1) ?? adapter.stallMs;
  }

  async generate(request: ModelRequest): Promise<ModelReply> {
    const { signal } = request;
    const stripped = this.#stripped;
    let sent = stripped ? { ...request, messages: request.messages.map((m) => stripped.get(m) ?? m) } : request;
    for (let retries = 0, waited = 0; ;) {
      signal.throwIfAborted();
      const reply = new ReplyBuilder(this.name, request.onPartial);
      try {
        await this.#adapter.attempt(sent, reply, this.#stallMs);
        const finished = reply.finish();
        if (sent !== request) this.#remember(request.messages, sent.messages);
        return finished;
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof ModelError) throw error;
        const failure = error instanceof Failure ? error : new Failure("unknown", messageOf(error));
        const adapted = this.#adapter.adapt?.(failure);
        const lighter = adapted ? undefined : lighten(failure, sent.messages);
        if (lighter) sent = { ...request, messages: lighter.messages };
        const change = adapted ?? lighter?.change;
        if (change) {
          request.warn(`${this.#describe(failure)} ${change}`);
          continue;
        }
        const backoff = Math.min(FIRST_DELAY_MS * 2 ** retries, LONGEST_DELAY_MS) * (1 - Math.random() / 4);
        const delay = failure.traits.retryAfterMs ?? backoff;
        waited += delay;
        if (retries >= Math.min(failure.traits.retries ?? 0, this.#maxRetries) || waited > TOTAL_WAIT_MS) {
          const message = [this.#describe(failure), ...this.#advice(failure, retries)].join(" ");
          throw new ModelError(failure.kind, message, failure.traits.tooLong);
        }
        retries++;
        request.warn(`${this.#describe(failure)} Retry ${retries} in ${(delay / 1000).toFixed(1)} s.`);
        await process.getBuiltinModule("timers/promises").setTimeout(delay, undefined, { signal });
      }
    }
  }

  /** Only after a reply: a part stays in if leaving it out did not help. */
  #remember(originals: readonly Message[], sent: readonly Message[]): void {
    this.#stripped ??= new WeakMap();
    for (const [index, original] of originals.entries()) {
      if (sent[index] !== original) this.#stripped.set(original, sent[index] as Message);
    }
  }

  #describe({ message }: Failure): string {
    const secrets = [...this.secrets, ...this.#env.secrets()].filter((secret) => secret.length >= SHORTEST_KEY);
    const masked = secrets.reduce((text, key) => text.replaceAll(key, HIDDEN), message).replace(LOOKS_LIKE_KEY, HIDDEN);
    return `Model ${this.name}: ${masked}${/[.!?…]$/.test(masked) ? "" : "."}`;
  }

  *#advice({ kind, traits }: Failure, retries: number): Generator<string> {
    const { cures } = this.#adapter;
    if (retries > 0) yield `Gave up after ${retries + 1} attempts.`;
    if (traits.retryAfterMs) yield `The provider asks for a wait of ${Math.ceil(traits.retryAfterMs / 1000)} s.`;
    if (kind === "authentication_failed") yield `Check ${cures.key}.`;
    if (kind === "billing_error") yield `Add credit or raise the limit, or change ${cures.key}.`;
    if (traits.status === 404) yield `Check the model's name and ${cures.address}.`;
  }
}

function wholeNumber(env: Environment, name: string, least: number): number | undefined {
  const text = env.get(name);
  if (text === undefined) return undefined;
  const value = Number(text);
  if (Number.isInteger(value) && value >= least && value < 2 ** 31) return value;
  throw new ModelError("invalid_request", `${name} must be a whole number from ${least} to 2147483647, not "${text}".`);
}
