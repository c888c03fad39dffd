import type Anthropic from "@anthropic-ai/sdk";
import type { AssistantBlock, PromptBlock, ToolResultBlock } from "../core/messages.ts";
import type { ModelReply, ModelRequest } from "../core/model.ts";
import { type BodyFormat, CLOSE_BODY, openBody, toJson, toolSerialiser } from "./body.ts";
import { claudeSettings } from "./catalog.ts";
import { type Dialect, type DialectOptions, SNOWFLAKE_OUTPUT_CAP } from "./endpoint.ts";
import { type Failure, FEW_RETRIES, providerFailure, transient } from "./failure.ts";
import { decodedText, fittingId, fittingName } from "./history.ts";
import { asCount, asText, type Draft, type ReplyBuilder } from "./reply.ts";
import { acceptedSchema } from "./tool-schema.ts";

const CALL_ID = /^[\w-]{1,64}$/;
const CACHE = { type: "ephemeral" } as const;
/** A user message ends by closing its last block, its content and itself. */
const MESSAGE_END = "}]}";
const CLOSE_BODY_MARKED = Buffer.from(`,"cache_control":${toJson(CACHE)}${MESSAGE_END}]}`);
/** The version that Snowflake and every gateway take. The requests are valid under 2026-10-21 too. */
const HEADERS = { "anthropic-version": "2023-06-01" };
const EFFORT_REFUSED = /output_config|\beffort\b|adaptive thinking|thinking(\.(type|adaptive|enabled)|: Extra)/;
const OUTPUT_CAP = /max_tokens: \d+ > (\d+)/;

/** Anthropic Messages. */
export class MessagesDialect implements Dialect {
  readonly path = "/v1/messages";
  readonly headers = HEADERS;
  /** The API sends pings, so a long silence is a dead stream. */
  readonly stallMs = 120_000;
  readonly #options: DialectOptions;
  /** Not every server can place the cache mark by itself. */
  #marksLastBlock: boolean;
  #takesEffort = true;
  #outputCap: number;

  constructor(options: DialectOptions) {
    this.#options = options;
    this.#marksLastBlock = options.snowflake ?? false;
    this.#outputCap = options.snowflake ? SNOWFLAKE_OUTPUT_CAP : Infinity;
  }

  async body({ system, tools, messages, effort: wanted, signal }: ModelRequest): Promise<Buffer[]> {
    const { model, origin } = this.#options;
    const { maxTokens, thinking, effort } = claudeSettings(
      model,
      this.#takesEffort ? wanted : undefined,
      this.#outputCap,
    );
    const settings: Omit<Anthropic.MessageCreateParamsStreaming, "messages"> = {
      model,
      max_tokens: maxTokens,
      stream: true,
      thinking,
      output_config: effort && { effort },
      cache_control: this.#marksLastBlock ? undefined : CACHE,
    };
    const marked = this.#marksLastBlock && messages.at(-1)?.role === "user";
    const [opening, history] = await openBody({ origin, settings, system, tools, messages, signal }, FORMAT);
    return marked
      ? [opening, history.subarray(0, -MESSAGE_END.length), CLOSE_BODY_MARKED]
      : [opening, history, CLOSE_BODY];
  }

  reader(reply: ReplyBuilder): (data: string) => boolean {
    return eventReader(reply);
  }

  adapt({ message }: Failure): string | undefined {
    if (!this.#marksLastBlock && message.includes("cache_control")) {
      this.#marksLastBlock = true;
      return "Marking the cache in the last message instead.";
    }
    if (this.#takesEffort && EFFORT_REFUSED.test(message)) {
      this.#takesEffort = false;
      return "Going on with the model's own effort.";
    }
    const cap = Number(OUTPUT_CAP.exec(message)?.[1]);
    if (cap < this.#outputCap) {
      this.#outputCap = cap;
      return `Going on with replies of at most ${cap} tokens.`;
    }
    return undefined;
  }
}

const toolsMember = toolSerialiser(
  ({ name, description, inputSchema }): Anthropic.Tool => ({
    name,
    description,
    input_schema: acceptedSchema(inputSchema),
  }),
);

const FORMAT: BodyFormat = {
  opening(system, tools) {
    // This mark lets a new session start from the tools and prompt that another one cached.
    const blocks: Anthropic.TextBlockParam[] = [{ type: "text", text: system, cache_control: CACHE }];
    return `${toolsMember(tools)}${system.trim() ? `"system":${toJson(blocks)},` : ""}"messages":[`;
  },
  turn(turn): Anthropic.MessageParam[] {
    if (turn.role === "assistant") return [{ role: "assistant", content: turn.content.map(assistantBlock) }];
    return [{ role: "user", content: [...turn.results.map(resultBlock), ...turn.prompt.map(promptBlock)] }];
  },
};

function assistantBlock(block: AssistantBlock): Anthropic.ContentBlockParam {
  if (block.type === "text") return { type: "text", text: block.text };
  if (block.type === "tool_use") {
    return { type: "tool_use", id: fittingId(block.id, CALL_ID), name: fittingName(block.name), input: block.input };
  }
  if (block.provider?.redacted) return { type: "redacted_thinking", data: asText(block.provider.redacted) };
  return { type: "thinking", thinking: block.thinking, signature: block.signature };
}

function resultBlock({ tool_use_id, content, is_error }: ToolResultBlock): Anthropic.ToolResultBlockParam {
  return {
    type: "tool_result",
    tool_use_id: fittingId(tool_use_id, CALL_ID),
    content: typeof content === "string" ? content : content.map(promptBlock),
    is_error: is_error || undefined,
  };
}

function promptBlock(
  block: PromptBlock,
): Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam {
  if (block.type === "text") return { type: "text", text: block.text };
  const { type, source } = block;
  if (source.type === "base64" && source.media_type.startsWith("text/")) {
    return { type: "document", source: { type: "text", media_type: "text/plain", data: decodedText(source.data) } };
  }
  return { type, source } as Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam;
}

const STOPS = new Map<Anthropic.StopReason, ModelReply["stop"]>([
  ["max_tokens", "max_tokens"],
  ["model_context_window_exceeded", "max_tokens"],
  ["refusal", "refusal"],
]);

function eventReader(reply: ReplyBuilder): (data: string) => boolean {
  const drafts = new Map<number, Draft | undefined>();
  return (data) => {
    if (data === "[DONE]") return true;
    const event: Anthropic.RawMessageStreamEvent = JSON.parse(data);
    switch (event.type) {
      case "content_block_delta": {
        if (!drafts.has(event.index)) throw new Error("a delta came before its block");
        const draft = drafts.get(event.index);
        if (draft) readDelta(reply, draft, event.delta);
        break;
      }
      case "content_block_start":
        drafts.set(event.index, openBlock(reply, event.content_block));
        break;
      case "content_block_stop": {
        const draft = drafts.get(event.index);
        if (draft) reply.close(draft);
        break;
      }
      case "message_start":
        reply.start(event.message.id);
        readUsage(reply, event.message.usage);
        break;
      case "message_delta":
        if (event.delta.stop_reason === "schema_enforcement_failed") {
          throw transient("the provider rejected the reply for breaking its schema", FEW_RETRIES);
        }
        if (event.delta.stop_reason) reply.stop = STOPS.get(event.delta.stop_reason) ?? "end_turn";
        readUsage(reply, event.usage);
        break;
      case "message_stop":
        reply.stop ??= "end_turn";
        return true;
      default:
        // Pings, and kinds of event that are newer than this code, are passed over.
        if ("error" in event || "code" in event) throw providerFailure(event);
    }
    return false;
  };
}

function openBlock(reply: ReplyBuilder, block: Anthropic.ContentBlock): Draft | undefined {
  if (block.type === "tool_use") {
    const draft = reply.openCall(block.id, block.name);
    // A gateway may give the whole input here, and no deltas.
    if (block.input && Object.keys(block.input).length > 0) draft.whole = JSON.stringify(block.input);
    return draft;
  }
  if (block.type === "text") {
    const draft = reply.openText("text");
    reply.write(draft, block.text);
    return draft;
  }
  if (block.type !== "thinking" && block.type !== "redacted_thinking") return undefined;
  const draft = reply.openText("thinking");
  if (block.type === "thinking") {
    reply.write(draft, block.thinking);
    reply.sign(draft, block.signature);
  } else {
    reply.attach(draft, { redacted: asText(block.data) });
  }
  return draft;
}

function readDelta(reply: ReplyBuilder, draft: Draft, delta: Anthropic.RawContentBlockDelta): void {
  if (delta.type === "text_delta") reply.write(draft, delta.text);
  else if (delta.type === "input_json_delta") reply.write(draft, delta.partial_json);
  else if (delta.type === "thinking_delta") reply.write(draft, delta.thinking);
  else if (delta.type === "signature_delta") reply.sign(draft, delta.signature);
}

/** The counts are running totals, and a later event may leave some out. */
function readUsage({ usage }: ReplyBuilder, counts: Anthropic.Usage | Anthropic.MessageDeltaUsage | undefined): void {
  for (const name of Object.keys(usage) as (keyof typeof usage)[]) usage[name] = asCount(counts?.[name]) || usage[name];
}
