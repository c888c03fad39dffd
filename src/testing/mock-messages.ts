import type Anthropic from "@anthropic-ai/sdk";
import { type Arguments, type Message, textOf } from "../core/messages.ts";
import { ORIGIN } from "./history.ts";
import { OVERLOADED, type Performance, type ScriptedRequest, SIGNATURE } from "./script.ts";

export function readRequest(body: Arguments): ScriptedRequest {
  const { system = "", tools = [], messages } = body as Anthropic.MessageCreateParams;
  return {
    system: textOf(system),
    tools: tools.flatMap((tool) => ("name" in tool ? tool.name : [])),
    messages: messages.map(({ role, content }) => {
      const blocks: Arguments[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
      const unmarked = blocks.map(({ cache_control: _, ...block }) => block);
      return { role, content: unmarked, ...(role === "assistant" && { origin: ORIGIN }) } as Message;
    }),
  };
}

const event = (data: Arguments): string => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;

export function* events(performance: Performance, model: string): Generator<string> {
  const { id, thinking, text, calls, usage, stop, breaks } = performance;
  let index = 0;
  function* block(start: object, deltas: Anthropic.RawContentBlockDelta[]): Generator<string> {
    yield event({ type: "content_block_start", index, content_block: start });
    for (const delta of deltas) yield event({ type: "content_block_delta", index, delta });
    yield event({ type: "content_block_stop", index: index++ });
  }

  const message = {
    id,
    type: "message",
    role: "assistant",
    model,
    content: [],
    stop_reason: null,
    stop_sequence: null,
  };
  yield event({ type: "message_start", message: { ...message, usage: { ...usage, output_tokens: 0 } } });
  if (thinking.length > 0) {
    yield* block({ type: "thinking", thinking: "", signature: "" }, [
      ...thinking.map((piece) => ({ type: "thinking_delta", thinking: piece }) as const),
      { type: "signature_delta", signature: SIGNATURE },
    ]);
  }
  if (text.length > 0) {
    const deltas = text.map((piece) => ({ type: "text_delta", text: piece }) as const);
    yield* block({ type: "text", text: "" }, deltas);
  }
  for (const { json, ...call } of calls) {
    yield* block({ type: "tool_use", ...call, input: {} }, [{ type: "input_json_delta", partial_json: json }]);
  }
  if (breaks === "overloaded") yield event(OVERLOADED);
  if (breaks) return;
  const delta = { stop_reason: stop, stop_sequence: null };
  yield event({ type: "message_delta", delta, usage: { output_tokens: usage.output_tokens } });
  yield event({ type: "message_stop" });
}
