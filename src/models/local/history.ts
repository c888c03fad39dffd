import { type Message, textOf } from "../../core/messages.ts";
import { turnsOf, withoutMedia } from "../history.ts";
import type { ChatItem, ResponsePart } from "./protocol.ts";

/** In node-llama-cpp a call holds its result, and one response runs on until the user next speaks. */
export function chatHistory(system: string, messages: readonly Message[], origin: string): ChatItem[] {
  const items: ChatItem[] = [{ type: "system", text: system }];
  const turns = turnsOf(messages.map(withoutMedia), origin);
  let response: ResponsePart[] = [];
  for (const [index, turn] of turns.entries()) {
    if (turn.role === "user") {
      if (turn.prompt.length === 0) continue;
      response = [];
      items.push({ type: "user", text: textOf(turn.prompt) }, { type: "model", response });
      continue;
    }
    const next = turns[index + 1];
    const results = new Map(next?.role === "user" ? next.results.map((one) => [one.tool_use_id, one.content]) : []);
    const firstCall = turn.content.find(({ type }) => type === "tool_use");
    for (const block of turn.content) {
      if (block.type === "text") response.push(block.text);
      else if (block.type === "thinking") {
        response.push({ type: "segment", segmentType: "thought", text: block.thinking, ended: true });
      } else {
        const { name, input: params } = block;
        const result = textOf(results.get(block.id) ?? "");
        response.push({ type: "functionCall", name, params, result, startsNewChunk: block === firstCall });
      }
    }
  }
  return items;
}
