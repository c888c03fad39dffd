import type {
  LanguageModelV2StreamPart,
  LanguageModelV2Usage,
  LanguageModelV3StreamPart,
  LanguageModelV3Usage,
  LanguageModelV4StreamPart,
} from "@ai-sdk/provider";
import type { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import type { Arguments, ToolUseBlock } from "../core/messages.ts";
import { type AiSdkModel, type Model, ModelError, type ModelRequest } from "../core/model.ts";
import { callOptions } from "./ai-sdk-prompt.ts";
import { Failure, FEW_RETRIES, providerFailure, transient } from "./failure.ts";
import { asCount, type Draft, isObject, type ReplyBuilder } from "./reply.ts";
import { type Adapter, RetryingModel } from "./retry.ts";
import { type Watchdog, watch } from "./watchdog.ts";

type Part = LanguageModelV2StreamPart | LanguageModelV3StreamPart | LanguageModelV4StreamPart;

const PARTS_PER_TICK = 1000;
/** Any other reason, such as "interrupted", leaves the reply unfinished. */
const STOPS = new Map<unknown, ReplyBuilder["stop"]>([
  ["stop", "end_turn"],
  ["tool-calls", "end_turn"],
  ["other", "end_turn"],
  ["unknown", "end_turn"],
  ["length", "max_tokens"],
  ["content-filter", "refusal"],
]);
const CURES = { key: "the key that the AI SDK provider was given", address: "the provider's base URL" };

export function aiSdkModel(model: AiSdkModel, env: Environment): Model {
  if (typeof model?.doStream !== "function" || !/^v[234]$/.test(model.specificationVersion)) {
    const cure = "Pass a model's id, or a language model of AI SDK 5 or later (specification v2 to v4).";
    throw new ModelError("invalid_request", `The model option holds an object that cannot be used. ${cure}`);
  }
  const origin = `ai-sdk/${model.provider}/${model.modelId}`;
  const adapter: Adapter = {
    cures: CURES,
    secrets: [],
    stallMs: 300_000,
    attempt: (request, reply, stallMs) => attempt(model, callOptions(model, origin, request), request, reply, stallMs),
  };
  return new RetryingModel({ name: model.modelId, origin, keySource: "none" }, adapter, env);
}

/** Ends on an abort or a stall even if the provider ignores its signal. */
function attempt(
  model: AiSdkModel,
  options: object,
  { signal }: ModelRequest,
  reply: ReplyBuilder,
  stallMs: number,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    const watchdog = watch(signal, stallMs, fail);
    function fail(error: unknown): void {
      watchdog.stop();
      reject(asFailure(error));
      controller.abort();
    }
    stream(model, options, controller.signal, reply, watchdog).then(() => {
      watchdog.stop();
      resolve();
    }, fail);
  });
}

async function stream(
  model: AiSdkModel,
  options: object,
  abortSignal: AbortSignal,
  reply: ReplyBuilder,
  watchdog: Watchdog,
): Promise<void> {
  const reader = (await model.doStream({ ...options, abortSignal } as never)).stream.getReader();
  const cancel = (): void => void reader.cancel().catch(() => {});
  abortSignal.addEventListener("abort", cancel);
  const parts = new PartReader(reply);
  for (let count = 1; !reply.stop && !abortSignal.aborted; count++) {
    // Parts that are already at hand would otherwise keep every other session, and an interrupt, waiting.
    if (count % PARTS_PER_TICK === 0) await new Promise(setImmediate);
    const { done, value } = await reader.read();
    if (done || abortSignal.aborted) break;
    watchdog.feed();
    parts.read(value as Part);
  }
  cancel();
}

function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const { statusCode, responseBody, responseHeaders, isRetryable, name, cause }: Arguments = isObject(error)
    ? error
    : {};
  const message = messageOf(error);
  if (statusCode >= 400) return providerFailure(responseBody || message, statusCode, responseHeaders);
  if (name === "AI_LoadAPIKeyError") return new Failure("authentication_failed", message);
  const dropped = /^(UND_ERR|ECONN|EPIPE|ETIMEDOUT)/.test(cause?.code ?? cause?.cause?.code ?? "");
  return isRetryable || dropped || statusCode ? transient(message) : new Failure("unknown", message);
}

class PartReader {
  readonly #reply: ReplyBuilder;
  readonly #texts = { text: new Map<string, Draft>(), thinking: new Map<string, Draft>() };
  /** Calls that have begun to stream and are not whole yet. */
  readonly #begun = new Map<string, Draft<ToolUseBlock>>();

  constructor(reply: ReplyBuilder) {
    this.#reply = reply;
  }

  read(part: Part): void {
    switch (part.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
        this.#readText("text", part);
        break;
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end":
        this.#readText("thinking", part);
        break;
      case "tool-input-start":
        if (!part.providerExecuted) this.#begun.set(part.id, this.#reply.openCall(part.id, part.toolName));
        break;
      case "tool-call": {
        if (part.providerExecuted) break;
        const draft = this.#begun.get(part.toolCallId) ?? this.#reply.openCall(part.toolCallId, part.toolName);
        this.#begun.delete(part.toolCallId);
        this.#reply.write(draft, isObject(part.input) ? JSON.stringify(part.input) : part.input);
        this.#keep(draft, part.providerMetadata);
        this.#reply.close(draft);
        break;
      }
      case "response-metadata":
        this.#reply.start(part.id);
        break;
      case "finish":
        this.#finish(part);
        break;
      case "error": {
        const { error } = part;
        throw isObject(error) && error.statusCode ? asFailure(error) : providerFailure(error);
      }
    }
  }

  #readText(
    type: "text" | "thinking",
    part: { type: string; id: string; delta?: string; providerMetadata?: object },
  ): void {
    const drafts = this.#texts[type];
    let draft = drafts.get(part.id);
    if (!draft) {
      draft = this.#reply.openText(type);
      drafts.set(part.id, draft);
    }
    this.#reply.write(draft, part.delta);
    this.#keep(draft, part.providerMetadata);
    if (!part.type.endsWith("-end")) return;
    this.#reply.sign(draft, (draft.block.provider?.anthropic as Arguments | undefined)?.signature);
    this.#reply.close(draft);
    drafts.delete(part.id);
  }

  /** Metadata comes in pieces, each under its provider's name. */
  #keep(draft: Draft, metadata: object | undefined): void {
    if (!metadata) return;
    for (const [provider, fields] of Object.entries(metadata)) {
      this.#reply.attach(draft, { [provider]: { ...(draft.block.provider?.[provider] as object), ...fields } });
    }
  }

  #finish({ finishReason, usage }: Part & { type: "finish" }): void {
    const { unified, raw } = isObject(finishReason) ? finishReason : { unified: finishReason, raw: undefined };
    if (unified === "error") throw transient(`the provider ended the reply with an error${raw ? ` (${raw})` : ""}`);
    if (usage) Object.assign(this.#reply.usage, tokenCounts(usage));
    // Older providers report these when their stream merely ended.
    if (/^(other|unknown)$/.test(String(unified)) && !raw && this.#reply.usage.output_tokens === 0) return;
    if (!STOPS.has(unified)) {
      const cure = "If this server never gives a finish reason, name its model as openai/<id>";
      throw transient(`the provider did not say that the reply was complete (${unified}). ${cure}`, FEW_RETRIES);
    }
    for (const { block } of this.#begun.values()) block.invalid = "The arguments were never completed.";
    this.#reply.stop = STOPS.get(unified);
  }
}

function tokenCounts(usage: LanguageModelV2Usage | LanguageModelV3Usage): ReplyBuilder["usage"] {
  const { inputTokens: input, outputTokens: output } = usage;
  const read = asCount(isObject(input) ? input.cacheRead : (usage as LanguageModelV2Usage).cachedInputTokens);
  const written = asCount(isObject(input) && input.cacheWrite);
  const total = asCount(isObject(input) ? input.total : input);
  return {
    // In V2, some providers count cached tokens in the total and some do not.
    input_tokens: total >= read + written ? total - read - written : total,
    output_tokens: asCount(isObject(output) ? output.total : output),
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
  };
}
