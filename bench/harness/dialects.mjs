// A reply, `{deltas}` or `{calls}`, in each wire format.
let replies = 0;

/** Renders each distinct delta once, or a long reply would time the model. */
function renderDeltas(deltas, render) {
  const rendered = new Map([...new Set(deltas)].map((text) => [text, render(text)]));
  return deltas.map((text) => rendered.get(text)).join("");
}

const event = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
const delta = (index, fields) => event("content_block_delta", { index, delta: fields });
const block = (index, content_block, deltas) =>
  event("content_block_start", { index, content_block }) + deltas + event("content_block_stop", { index });
const stop = (calls) => ({ stop_reason: calls ? "tool_use" : "end_turn", stop_sequence: null });
const message = (fields) => ({
  id: `msg_${replies++}`,
  type: "message",
  role: "assistant",
  model: "claude-sonnet-4-6",
  usage: { input_tokens: 10, output_tokens: 1 },
  ...fields,
});

export const messages = {
  whole: ({ deltas, calls }) =>
    message({
      content: calls?.map((call) => ({ type: "tool_use", ...call })) ?? [{ type: "text", text: deltas.join("") }],
      ...stop(calls),
    }),
  stream({ deltas, calls }) {
    const callBlock = ({ input, ...call }, index) =>
      block(
        index,
        { type: "tool_use", ...call, input: {} },
        delta(index, { type: "input_json_delta", partial_json: JSON.stringify(input) }),
      );
    const textDelta = (text) => delta(0, { type: "text_delta", text });
    return (
      event("message_start", { message: message({ content: [] }) }) +
      (calls?.map(callBlock).join("") ?? block(0, { type: "text", text: "" }, renderDeltas(deltas, textDelta))) +
      event("message_delta", { delta: stop(calls), usage: { output_tokens: 10 } }) +
      event("message_stop")
    );
  },
};

const usage = { prompt_tokens: 10, completion_tokens: 10, total_tokens: 20 };
const completion = (object) => ({ id: `chatcmpl-${replies++}`, object, created: 1, model: "gpt-4.1" });
const finish = (calls) => ({ index: 0, finish_reason: calls ? "tool_calls" : "stop" });
const toolCalls = (calls) =>
  calls?.map(({ id, name, input }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));

export const chat = {
  whole({ deltas, calls }) {
    const reply = { role: "assistant", content: deltas?.join("") ?? null, tool_calls: toolCalls(calls) };
    return { ...completion("chat.completion"), choices: [{ ...finish(calls), message: reply }], usage };
  },
  stream({ deltas, calls }) {
    const head = completion("chat.completion.chunk");
    const chunk = (choice, rest) => `data: ${JSON.stringify({ ...head, choices: [choice], ...rest })}\n\n`;
    const part = (fields) => chunk({ index: 0, delta: fields, finish_reason: null });
    const parts = calls ? part({ tool_calls: toolCalls(calls) }) : renderDeltas(deltas, (content) => part({ content }));
    return `${parts}${chunk({ ...finish(calls), delta: {} }, { usage })}data: [DONE]\n\n`;
  },
};
