import type { MediaBlock, Message } from "../core/messages.ts";

/** What a strict provider would refuse in this history. */
export function problemIn(messages: readonly Message[]): string | undefined {
  if (messages[0]?.role !== "user") return "it must start with a user message.";
  if (messages.at(-1)?.role !== "user") return "it must end with a user message.";
  const seen = new Set<string>();
  const open = new Set<string>();
  for (const [index, { role, content }] of messages.entries()) {
    const place = `message ${index}`;
    if (role === messages[index - 1]?.role) return `${place} has the same role as the one before it.`;
    if (content.length === 0) return `${place} is empty.`;
    for (const block of content) {
      if (block.type === "tool_result") {
        if (!open.delete(block.tool_use_id))
          return `${place} has a result for ${block.tool_use_id}, which awaits none.`;
      } else if (role === "user" && open.size > 0) {
        break;
      } else if (block.type === "text" && !block.text.trim()) {
        return `${place} has a blank text.`;
      } else if (block.type === "tool_use") {
        if (seen.has(block.id)) return `${place} uses the call id ${block.id} again.`;
        seen.add(block.id);
        open.add(block.id);
      }
    }
    if (role === "user" && open.size > 0) return `${place} must start with the result of ${[...open].join(", ")}.`;
  }
  return undefined;
}

/** Where an API has a role for tool results, they and the user message after them are one message of ours. */
export function addMessage(messages: Message[], message: Message): void {
  const last = messages.at(-1);
  if (message.role === "user" && last?.role === "user" && last.content.at(-1)?.type === "tool_result") {
    last.content.push(...message.content);
  } else {
    messages.push(message);
  }
}

export function mediaBlock(mediaType: string, data: string | URL): MediaBlock {
  return {
    type: mediaType.startsWith("image/") ? "image" : "document",
    source:
      typeof data === "string" ? { type: "base64", media_type: mediaType, data } : { type: "url", url: data.href },
  };
}

export const ORIGIN = "scripted";
