import type { AssistantBlock, MediaBlock, Message, PromptBlock, TextBlock, ToolResultBlock } from "../core/messages.ts";

/** Neighbouring messages of one role as one, since many servers want the roles to alternate. */
export type Turn =
  | { role: "user"; results: ToolResultBlock[]; prompt: PromptBlock[] }
  | { role: "assistant"; content: AssistantBlock[] };

const text = (words: string): TextBlock => ({ type: "text", text: words });
const isBlank = (block: { type: string; text?: string }): boolean => block.type === "text" && !block.text?.trim();

/** A history as `origin` may be shown it: nothing blank, and none of another model's thinking or provider fields. */
export function turnsOf(messages: readonly Message[], origin: string): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    let turn = turns.at(-1);
    if (message.role === "assistant") {
      if (turn?.role !== "assistant") {
        turn = { role: "assistant", content: [] };
        turns.push(turn);
      }
      const blocks = message.origin === origin ? message.content : portable(message.content);
      for (const block of blocks) if (!isBlank(block)) turn.content.push(block);
      continue;
    }
    if (turn?.role !== "user") {
      turn = { role: "user", results: [], prompt: [] };
      turns.push(turn);
    }
    for (const block of message.content) {
      if (block.type === "tool_result") turn.results.push(withOutput(block));
      else if (!isBlank(block)) turn.prompt.push(block);
    }
  }
  for (const turn of turns) {
    if (turn.role === "user" && turn.results.length + turn.prompt.length === 0) turn.prompt.push(text("(empty)"));
    if (turn.role === "assistant" && turn.content.every(({ type }) => type === "thinking")) {
      turn.content = [text("(no reply)")];
    }
  }
  return turns;
}

function portable(blocks: AssistantBlock[]): AssistantBlock[] {
  return blocks.flatMap(({ provider: _, ...block }) => (block.type === "thinking" ? [] : block));
}

function withOutput(result: ToolResultBlock): ToolResultBlock {
  if (typeof result.content === "string" && result.content.trim()) return result;
  const blocks = typeof result.content === "string" ? [] : result.content.filter((block) => !isBlank(block));
  return { ...result, content: blocks.length > 0 ? blocks : "(no output)" };
}

const isMedia = (block: { type: string }): block is MediaBlock => block.type === "image" || block.type === "document";

/** For APIs whose tool results hold only text: their images and documents move to the user's message. */
export function liftMedia(turn: Turn & { role: "user" }): Turn & { role: "user" } {
  const lifted: PromptBlock[] = [];
  const results = turn.results.map((result) => {
    if (typeof result.content === "string" || !result.content.some(isMedia)) return result;
    lifted.push(text(`From the result of tool call ${result.tool_use_id}:`), ...result.content.filter(isMedia));
    const content = result.content.map((block) => (isMedia(block) ? text(`(The ${block.type} follows.)`) : block));
    return { ...result, content };
  });
  return { role: "user", results, prompt: [...lifted, ...turn.prompt] };
}

/** The same message if it has no thinking. */
export function withoutThinking(message: Message): Message {
  if (message.role === "user" || !message.content.some(({ type }) => type === "thinking")) return message;
  return { ...message, content: portable(message.content) };
}

/** The same message if it has no images or documents. */
export function withoutMedia(message: Message): Message {
  if (message.role === "assistant") return message;
  let found = false;
  const replace = (block: PromptBlock): PromptBlock => {
    if (!isMedia(block)) return block;
    found = true;
    return text(`(The ${block.type} was left out: this model could not take it.)`);
  };
  const content = message.content.map((block) => {
    if (block.type !== "tool_result") return replace(block);
    return typeof block.content === "string" ? block : { ...block, content: block.content.map(replace) };
  });
  return found ? { role: "user", content } : message;
}

/** Another provider's call id may not fit this one's `pattern`. Nine letters and digits fit them all. */
export function fittingId(id: string, pattern: RegExp): string {
  if (pattern.test(id)) return id;
  const digest = process.getBuiltinModule("crypto").createHash("sha256").update(id).digest("base64");
  return digest.replace(/\W/g, "").slice(0, 9);
}

/** A model may have called a tool by a name that no API takes back. */
export const fittingName = (name: string): string => name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";

export const decodedText = (base64: string): string => Buffer.from(base64, "base64").toString();
