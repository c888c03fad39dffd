import type { LanguageModelV3CallOptions, LanguageModelV3Message, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import type {
  Arguments,
  AssistantBlock,
  Message,
  PromptBlock,
  ToolContent,
  ToolResultBlock,
} from "../core/messages.ts";
import type { AiSdkModel } from "../core/model.ts";
import { addMessage, mediaBlock, ORIGIN } from "./history.ts";
import {
  OVERLOADED,
  type Performance,
  player,
  type Script,
  type ScriptedRequest,
  SIGNATURE,
  totalInput,
} from "./script.ts";

export interface ScriptedModel extends AiSdkModel {
  /** Every request so far, oldest first. */
  readonly requests: ScriptedRequest[];
}

/** A `model` option that plays a script in this process. It is an AI SDK model. */
export function scriptedModel(script: Script): ScriptedModel {
  const play = player(script);
  const requests: ScriptedRequest[] = [];
  return {
    specificationVersion: "v3",
    provider: "assent",
    modelId: "scripted",
    requests,
    async doStream(options: LanguageModelV3CallOptions) {
      const request = readRequest(options);
      requests.push(request);
      const outcome = await play(request);
      if (!("status" in outcome)) return { stream: streamOf(outcome) };
      const { status, headers, body } = outcome;
      throw Object.assign(new Error(body), { statusCode: status, responseHeaders: headers, responseBody: body });
    },
  };
}

function streamOf(performance: Performance): ReadableStream<LanguageModelV3StreamPart> {
  const parts = partsOf(performance);
  return new ReadableStream({
    pull(controller) {
      const { done, value } = parts.next();
      if (!done) controller.enqueue(value);
      else if (performance.breaks !== "stall") controller.close();
    },
  });
}

const FINISH = { end_turn: "stop", tool_use: "tool-calls", max_tokens: "length", refusal: "content-filter" } as const;

function* partsOf({
  id,
  thinking,
  text,
  calls,
  usage,
  stop,
  breaks,
}: Performance): Generator<LanguageModelV3StreamPart> {
  yield { type: "response-metadata", id };
  if (thinking.length > 0) {
    yield { type: "reasoning-start", id };
    for (const delta of thinking) yield { type: "reasoning-delta", id, delta };
    yield { type: "reasoning-end", id, providerMetadata: { anthropic: { signature: SIGNATURE } } };
  }
  if (text.length > 0) {
    yield { type: "text-start", id };
    for (const delta of text) yield { type: "text-delta", id, delta };
    yield { type: "text-end", id };
  }
  for (const call of calls) yield { type: "tool-call", toolCallId: call.id, toolName: call.name, input: call.json };
  if (breaks === "overloaded") yield { type: "error", error: OVERLOADED };
  if (breaks) return;
  yield {
    type: "finish",
    finishReason: { unified: FINISH[stop], raw: stop },
    usage: {
      inputTokens: {
        total: totalInput(usage),
        noCache: usage.input_tokens,
        cacheRead: usage.cache_read_input_tokens,
        cacheWrite: usage.cache_creation_input_tokens,
      },
      outputTokens: { total: usage.output_tokens, text: undefined, reasoning: undefined },
    },
  };
}

function readRequest({ prompt, tools = [] }: LanguageModelV3CallOptions): ScriptedRequest {
  const request: ScriptedRequest = { system: "", tools: tools.map(({ name }) => name), messages: [] };
  for (const message of prompt) {
    if (message.role === "system") request.system = message.content;
    else addMessage(request.messages, readMessage(message));
  }
  return request;
}

function readMessage({ role, content }: LanguageModelV3Message & { content: object[] }): Message {
  const parts: Arguments[] = content;
  if (role === "assistant") return { role, content: parts.map(assistantBlock), origin: ORIGIN };
  return { role: "user", content: role === "tool" ? parts.map(resultBlock) : parts.map(promptBlock) };
}

function assistantBlock(part: Arguments): AssistantBlock {
  if (part.type === "tool-call")
    return { type: "tool_use", id: part.toolCallId, name: part.toolName, input: part.input };
  if (part.type === "text") return { type: "text", text: part.text };
  return { type: "thinking", thinking: part.text, signature: part.providerOptions?.anthropic?.signature ?? "" };
}

function promptBlock(part: Arguments): PromptBlock {
  if (part.type === "text") return { type: "text", text: part.text };
  return mediaBlock(part.mediaType ?? part.type.replace("-", "/"), part.data ?? new URL(part.url));
}

function resultBlock({ toolCallId, output }: Arguments): ToolResultBlock {
  const { type, value } = output as { type: string; value: string | Arguments[] };
  const content: ToolContent = Array.isArray(value) ? value.map(promptBlock) : value;
  return { type: "tool_result", tool_use_id: toolCallId, content, ...(type === "error-text" && { is_error: true }) };
}
