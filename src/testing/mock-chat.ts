import type OpenAI from "openai";
import { type Arguments, type AssistantBlock, type Message, type PromptBlock, textOf } from "../core/messages.ts";
import { addMessage, mediaBlock, ORIGIN } from "./history.ts";
import { OVERLOADED, type Performance, type ScriptedRequest, totalInput } from "./script.ts";

export function readRequest(body: Arguments): ScriptedRequest {
  const { tools = [], messages } = body as OpenAI.ChatCompletionCreateParams;
  const names = tools.flatMap((tool) => (tool.type === "function" ? tool.function.name : []));
  const request: ScriptedRequest = { system: "", tools: names, messages: [] };
  for (const message of messages) {
    if (message.role === "system" || message.role === "developer") request.system = textOf(message.content);
    else addMessage(request.messages, readMessage(message));
  }
  return request;
}

function readMessage({ role, content, tool_call_id, tool_calls = [], reasoning_content }: Arguments): Message {
  if (role === "tool") return { role: "user", content: [{ type: "tool_result", tool_use_id: tool_call_id, content }] };
  if (role === "user") {
    return {
      role,
      content: typeof content === "string" ? [{ type: "text", text: content }] : content.map(promptBlock),
    };
  }
  const blocks: AssistantBlock[] = [];
  if (reasoning_content) blocks.push({ type: "thinking", thinking: reasoning_content, signature: "" });
  if (content) blocks.push({ type: "text", text: textOf(content) });
  for (const { id, function: call } of tool_calls) {
    blocks.push({ type: "tool_use", id, name: call.name, input: JSON.parse(call.arguments) });
  }
  return { role: "assistant", content: blocks, origin: ORIGIN };
}

function promptBlock(part: Arguments): PromptBlock {
  if (part.type === "text") return { type: "text", text: part.text };
  const url: string = part.image_url?.url ?? part.file.file_data;
  const [start, mediaType] = /^data:([^;]+);base64,/.exec(url) ?? [];
  return start && mediaType ? mediaBlock(mediaType, url.slice(start.length)) : mediaBlock("image/*", new URL(url));
}

const FINISH = { end_turn: "stop", tool_use: "tool_calls", max_tokens: "length", refusal: "content_filter" } as const;

const event = (data: object): string => `data: ${JSON.stringify(data)}\n\n`;

export function* events(performance: Performance, model: string): Generator<string> {
  const { id, thinking, text, calls, usage, stop, breaks } = performance;
  const chunk = (rest: object): string => event({ id, object: "chat.completion.chunk", created: 0, model, ...rest });
  const delta = (fields: object, reason: string | null = null): string =>
    chunk({ choices: [{ index: 0, delta: fields, finish_reason: reason }] });

  yield delta({ role: "assistant", content: "" });
  for (const piece of thinking) yield delta({ reasoning_content: piece });
  for (const piece of text) yield delta({ content: piece });
  for (const [index, call] of calls.entries()) {
    yield delta({
      tool_calls: [{ index, id: call.id, type: "function", function: { name: call.name, arguments: "" } }],
    });
    yield delta({ tool_calls: [{ index, function: { arguments: call.json } }] });
  }
  if (breaks === "overloaded") yield event(OVERLOADED);
  if (breaks) return;
  yield delta({}, FINISH[stop]);
  const counts: OpenAI.CompletionUsage = {
    prompt_tokens: totalInput(usage),
    completion_tokens: usage.output_tokens,
    total_tokens: totalInput(usage) + usage.output_tokens,
    prompt_tokens_details: {
      cached_tokens: usage.cache_read_input_tokens,
      cache_write_tokens: usage.cache_creation_input_tokens,
    },
  };
  yield chunk({ choices: [], usage: counts });
  yield "data: [DONE]\n\n";
}
