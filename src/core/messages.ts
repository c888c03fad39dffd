// biome-ignore lint/suspicious/noExplicitAny: callers read a tool's arguments without casts
export type Arguments = Record<string, any>;

export type JsonSchema = Record<string, unknown>;

/** Fields that only the provider understands. They are stored and sent back untouched. */
interface ProviderFields {
  provider?: Record<string, unknown>;
}

export interface TextBlock extends ProviderFields {
  type: "text";
  text: string;
}

export interface ThinkingBlock extends ProviderFields {
  type: "thinking";
  thinking: string;
  signature: string;
}

export interface ToolUseBlock extends ProviderFields {
  type: "tool_use";
  id: string;
  name: string;
  input: Arguments;
  /** Why the arguments could not be read (cut off, not JSON). Such a call never runs. */
  invalid?: string;
}

export interface MediaBlock {
  type: "image" | "document";
  source: { type: "base64"; media_type: string; data: string } | { type: "url"; url: string };
}

export type ToolContent = string | (TextBlock | MediaBlock)[];

export interface ToolResultBlock {
  type: "tool_result";
  tool_use_id: string;
  content: ToolContent;
  is_error?: boolean;
}

export type ContentBlock = TextBlock | ThinkingBlock | ToolUseBlock | ToolResultBlock;
export type PromptBlock = TextBlock | MediaBlock;
export type AssistantBlock = TextBlock | ThinkingBlock | ToolUseBlock;

/**
 * One item of a history. It never changes once made, so an adapter may cache its serialised form
 * by identity. Two user messages may follow each other. Tool results come first in their message.
 */
export type Message =
  | { role: "user"; content: (PromptBlock | ToolResultBlock)[] }
  /** `origin` is the `Model.origin` that wrote it: thinking and provider fields go back only there. */
  | { role: "assistant"; content: AssistantBlock[]; origin: string };

export interface Usage {
  /** Input that was neither read from the cache nor written to it. */
  input_tokens: number;
  output_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
}

export function textOf(content: string | readonly { type: string; text?: string }[]): string {
  if (typeof content === "string") return content;
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}
