import type { AssistantBlock, JsonSchema, Message, Usage } from "./messages.ts";

export type Effort = "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonSchema;
}

/** Tool input is never streamed. A retry starts again from `message_start`. */
export type PartialEvent =
  | { type: "message_start"; message: { id: string; role: "assistant"; model: string } }
  | { type: "content_block_start"; index: number; content_block: AssistantBlock }
  | {
      type: "content_block_delta";
      index: number;
      delta: { type: "text_delta"; text: string } | { type: "thinking_delta"; thinking: string };
    }
  | { type: "content_block_stop"; index: number }
  | { type: "message_stop" };

export interface ModelRequest {
  system: string;
  /** Each spec keeps its identity, across sessions too, so its serialised form can be cached. */
  tools: readonly ToolSpec[];
  /** The same array from step to step, growing at its end, until a compaction replaces it. */
  messages: readonly Message[];
  effort?: Effort | undefined;
  signal: AbortSignal;
  onPartial?: ((event: PartialEvent) => void) | undefined;
  /** For the host's eyes: a retry, a download. */
  warn(text: string): void;
}

export interface ModelReply {
  id: string;
  content: AssistantBlock[];
  stop: "end_turn" | "tool_use" | "max_tokens" | "refusal";
  usage: Usage;
}

export interface Model {
  /** As events report it. */
  readonly name: string;
  /** Gives this model again when passed as `model`. Absent for a caller's own object. */
  readonly id?: string | undefined;
  /** Who can take this model's thinking and provider fields back. */
  readonly origin: string;
  readonly contextWindow: number;
  /** Where its credential comes from: a variable's name, `snowflake` or `none`. */
  readonly keySource: string;
  /** Credentials that did not come from the environment, to be kept out of the log. */
  readonly secrets?: readonly string[];
  /** Retries within its own budget, then throws a `ModelError`. Rejects promptly on abort. */
  generate(request: ModelRequest): Promise<ModelReply>;
}

/** An AI SDK language model, V2 to V4. */
export interface AiSdkModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ stream: ReadableStream<unknown> }>;
}

export type ModelErrorKind =
  "authentication_failed" | "billing_error" | "rate_limit" | "invalid_request" | "server_error" | "unknown";

export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly kind: ModelErrorKind;
  /** The history does not fit the model's context: compacting may help. */
  readonly tooLong: boolean;

  constructor(kind: ModelErrorKind, message: string, tooLong = false) {
    super(message);
    this.kind = kind;
    this.tooLong = tooLong;
  }
}
