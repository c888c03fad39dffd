// The caller's side of a turn, for the drivers in JavaScript. turn.py is its twin.
export const TOOL = {
  name: "proof",
  description: "Proves a call.",
  inputSchema: { type: "object", properties: { n: { type: "number" } }, required: ["n"] },
};

export function clientFor({ answers, toolPadding }) {
  const seen = { asked: 0, hooked: 0, deltas: 0, outputs: [] };
  return {
    seen,
    answer({ preview }) {
      seen.preview = preview;
      return answers[seen.asked++] ?? { behavior: "allow" };
    },
    hook() {
      seen.hooked++;
      return {};
    },
    tool: ({ n }) => ({ content: [{ type: "text", text: `content-${n}.${"x".repeat(toolPadding)}` }] }),
    hear({ type, event, message, result, errors, structured_output }) {
      if (type === "stream_event" && event.delta?.type === "text_delta") seen.deltas++;
      if (type === "user") seen.outputs.push(message.content[0].content);
      if (type === "result") Object.assign(seen, { result: result ?? `${errors}`, structured: structured_output });
    },
  };
}
