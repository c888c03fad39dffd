import type { SDKUserMessage } from "../core/events.ts";
import { uuid } from "../core/ids.ts";
import { MAX_JSON_DEPTH, nestsDeeper, tooDeep } from "../core/json.ts";
import type { PromptBlock } from "../core/messages.ts";
import { badOption } from "./options.ts";

const SHAPE =
  'A prompt is a string, or {type: "user", message: {role: "user", content}} with text, image or document blocks.';

export function readPrompt(prompt: string | SDKUserMessage): { id: string; content: PromptBlock[] } {
  const given = typeof prompt === "string" ? prompt : prompt?.message?.content;
  const blocks = typeof given === "string" ? [{ type: "text" as const, text: given }] : given;
  if (!Array.isArray(blocks)) throw badOption(SHAPE);
  const content = blocks.flatMap((block): PromptBlock[] => {
    if (block?.type === "text" && typeof block.text === "string")
      return block.text.trim() ? [{ type: "text", text: block.text }] : [];
    const isMedia = block?.type === "image" || block?.type === "document";
    if (isMedia && nestsDeeper(block.source, MAX_JSON_DEPTH)) throw badOption(tooDeep("A block's source"));
    if (isMedia && ["base64", "url"].includes(block.source?.type))
      return [{ type: block.type, source: { ...block.source } }];
    throw badOption(SHAPE);
  });
  if (content.length === 0) throw badOption("The prompt is empty. Say what the agent should do.");
  const id = (typeof prompt === "object" && prompt.uuid) || uuid();
  if (typeof id !== "string") throw badOption("A prompt's uuid must be a string.");
  return { id, content };
}
