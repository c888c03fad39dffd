import type OpenAI from "openai";
import { type AssistantBlock, type PromptBlock, type ToolUseBlock, textOf } from "../core/messages.ts";
import type { ModelRequest } from "../core/model.ts";
import { type BodyFormat, CLOSE_BODY, openBody, toJson, toolSerialiser } from "./body.ts";
import { isOpenAiModel, reasoningEffort } from "./catalog.ts";
import { type Dialect, type DialectOptions, SNOWFLAKE_OUTPUT_CAP } from "./endpoint.ts";
import type { Failure } from "./failure.ts";
import { decodedText, fittingId, fittingName, liftMedia, type Turn } from "./history.ts";
import { ChunkReader } from "./openai-stream.ts";
import { asText, type ReplyBuilder } from "./reply.ts";
import { acceptedSchema } from "./tool-schema.ts";

/** OpenAI Chat Completions, and the many servers that speak it. */
export class ChatDialect implements Dialect {
  readonly path = "/chat/completions";
  /** A reasoning model, or a local one that is reading its prompt, is silent for minutes. */
  readonly stallMs = 300_000;
  readonly #options: DialectOptions;
  readonly #format: BodyFormat;
  #effort: "as asked" | "none" | "unsaid" = "as asked";
  #asksForUsage = true;

  constructor(options: DialectOptions) {
    this.#options = options;
    const callId = callIdPattern(options.model);
    this.#format = { opening, turn: (turn) => wireMessages(turn, callId) };
  }

  async body({ system, tools, messages, effort, signal }: ModelRequest): Promise<Buffer[]> {
    const { model, origin, snowflake } = this.#options;
    const efforts = { "as asked": reasoningEffort(model, effort), none: "none", unsaid: undefined } as const;
    const settings: Omit<OpenAI.ChatCompletionCreateParamsStreaming, "messages"> = {
      model,
      stream: true,
      stream_options: this.#asksForUsage ? { include_usage: true } : undefined,
      max_completion_tokens: snowflake ? SNOWFLAKE_OUTPUT_CAP : undefined,
      reasoning_effort: efforts[this.#effort],
    };
    return [...(await openBody({ origin, settings, system, tools, messages, signal }, this.#format)), CLOSE_BODY];
  }

  reader(reply: ReplyBuilder): (data: string) => boolean {
    const reader = new ChunkReader(reply);
    return (data) => reader.read(data);
  }

  adapt({ message }: Failure): string | undefined {
    if (this.#asksForUsage && message.includes("stream_options")) {
      this.#asksForUsage = false;
      return "Going on without asking for token counts.";
    }
    // From GPT-5.4 on, this API takes tools only with reasoning off.
    if (this.#effort === "as asked" && /reasoning_effort to 'none'/.test(message)) {
      this.#effort = "none";
      return "Going on with reasoning off. An AI SDK model on the Responses API can have both.";
    }
    if (this.#effort !== "unsaid" && /reasoning[_ .]?effort|does not support thinking/i.test(message)) {
      this.#effort = "unsaid";
      return "Going on with the model's own effort.";
    }
    return undefined;
  }
}

function callIdPattern(model: string): RegExp {
  if (/stral/i.test(model)) return /^[a-zA-Z0-9]{9}$/;
  if (model.includes("claude")) return /^[\w-]{1,64}$/;
  // Others get their own ids back as they were: some gateways keep a signature in them.
  return isOpenAiModel(model) ? /^.{1,40}$/ : /./;
}

const toolsMember = toolSerialiser(
  ({ name, description, inputSchema }): OpenAI.ChatCompletionFunctionTool => ({
    type: "function",
    function: { name, description, parameters: acceptedSchema(inputSchema) },
  }),
);

const opening: BodyFormat["opening"] = (system, tools) => {
  const message: OpenAI.ChatCompletionSystemMessageParam = { role: "system", content: system };
  return `${toolsMember(tools)}"messages":[${system.trim() ? `${toJson(message)},` : ""}`;
};

function wireMessages(turn: Turn, callId: RegExp): OpenAI.ChatCompletionMessageParam[] {
  if (turn.role === "assistant") return [assistantMessage(turn.content, callId)];
  const { results, prompt } = liftMedia(turn);
  const messages = results.map(
    ({ tool_use_id, content }): OpenAI.ChatCompletionMessageParam => ({
      role: "tool",
      tool_call_id: fittingId(tool_use_id, callId),
      content: textOf(content),
    }),
  );
  if (prompt.length === 0) return messages;
  // Text-only servers take a string and no list of parts.
  const content = prompt.every(({ type }) => type === "text") ? textOf(prompt) : prompt.map(contentPart);
  return [...messages, { role: "user", content }];
}

function assistantMessage(blocks: AssistantBlock[], callId: RegExp): OpenAI.ChatCompletionAssistantMessageParam {
  const calls = blocks.filter((block) => block.type === "tool_use");
  const toolCall = ({ id, name, input, provider }: ToolUseBlock): OpenAI.ChatCompletionMessageFunctionToolCall => ({
    id: fittingId(id, callId),
    type: "function",
    function: { name: fittingName(name), arguments: toJson(input) },
    ...provider,
  });
  return {
    role: "assistant",
    content: textOf(blocks),
    ...reasoningFields(blocks),
    tool_calls: calls.length > 0 ? calls.map(toolCall) : undefined,
  };
}

/** Reasoning goes back under the name that it came by: several servers need it to carry on after a tool call. */
function reasoningFields(blocks: AssistantBlock[]): Record<string, unknown> {
  const thoughts = blocks.filter((block) => block.type === "thinking");
  const field = asText(thoughts.find(({ provider }) => provider?.field)?.provider?.field);
  const details = thoughts.flatMap(({ provider }) => provider?.details ?? []);
  return {
    ...(field && { [field]: thoughts.map(({ thinking }) => thinking).join("") }),
    ...(details.length > 0 && { reasoning_details: details }),
  };
}

function contentPart(block: PromptBlock): OpenAI.ChatCompletionContentPart {
  if (block.type === "text") return { type: "text", text: block.text };
  const { source } = block;
  const url = source.type === "url" ? source.url : `data:${source.media_type};base64,${source.data}`;
  if (block.type === "image") return { type: "image_url", image_url: { url } };
  if (source.type === "url") return { type: "text", text: `(A document is at ${url})` };
  if (source.media_type.startsWith("text/")) return { type: "text", text: decodedText(source.data) };
  return { type: "file", file: { filename: "document.pdf", file_data: url } };
}
