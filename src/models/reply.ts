import { nestsDeeper } from "../core/json.ts";
import type { Arguments, AssistantBlock, ToolUseBlock, Usage } from "../core/messages.ts";
import type { ModelReply, ModelRequest, PartialEvent } from "../core/model.ts";
import { Failure, FEW_RETRIES, parseJson, transient } from "./failure.ts";

const MAX_CHARACTERS = 128_000_000;
const MAX_BLOCKS = 2000;
/** A call is held, shown and logged several times over. */
const MAX_ARGUMENTS = 64_000_000;
const MAX_NESTING = 100;

/** A block that is still arriving. */
export interface Draft<Block extends AssistantBlock = AssistantBlock> {
  readonly index: number;
  readonly block: Block;
  /** Text or thinking so far. One string that grew by each would be a long chain for the collector to walk. */
  readonly pieces: string[];
  /** A call's arguments so far. */
  json: string;
  /** A call's arguments, where they came with its start. They count only if none follow. */
  whole?: string;
  closed: boolean;
}

/** Wire values are not trusted to have the types that their API promises. */
export const asText = (value: unknown): string => (typeof value === "string" ? value : "");
export const asCount = (value: unknown): number =>
  Number.isSafeInteger(value) && (value as number) > 0 ? (value as number) : 0;

const randomId = (prefix: string): string => `${prefix}_${Math.random().toString(36).slice(2)}`;

/** Gathers one attempt's stream into a reply, and reports partial events on the way. */
export class ReplyBuilder {
  /** Set once the provider has said that the reply is over. Without it, the stream was cut. */
  stop: ModelReply["stop"] | undefined;
  readonly usage: Usage = {
    input_tokens: 0,
    output_tokens: 0,
    cache_read_input_tokens: 0,
    cache_creation_input_tokens: 0,
  };
  readonly #drafts: Draft[] = [];
  readonly #model: string;
  readonly #report: ((event: PartialEvent) => void) | undefined;
  #id = "";
  #characters = 0;

  constructor(model: string, onPartial: ModelRequest["onPartial"]) {
    this.#model = model;
    this.#report = onPartial;
  }

  /** Only the first call counts. */
  start(id?: unknown): void {
    if (this.#id) return;
    this.#id = asText(id) || randomId("msg");
    this.#report?.({ type: "message_start", message: { id: this.#id, role: "assistant", model: this.#model } });
  }

  openText(type: "text" | "thinking"): Draft {
    return this.#open(type === "text" ? { type, text: "" } : { type, thinking: "", signature: "" });
  }

  /** Some servers give no id. */
  openCall(id: unknown, name: unknown): Draft<ToolUseBlock> {
    this.#count(asText(id).length + asText(name).length);
    return this.#open({ type: "tool_use", id: asText(id) || randomId("call"), name: asText(name), input: {} });
  }

  write(draft: Draft, text: unknown): void {
    if (typeof text !== "string" || !text) return;
    this.#count(text.length);
    const { block, index } = draft;
    if (block.type === "text") {
      draft.pieces.push(text);
      this.#report?.({ type: "content_block_delta", index, delta: { type: "text_delta", text } });
    } else if (block.type === "thinking") {
      draft.pieces.push(text);
      this.#report?.({ type: "content_block_delta", index, delta: { type: "thinking_delta", thinking: text } });
    } else {
      draft.json += text;
    }
  }

  sign({ block }: Draft, signature: unknown): void {
    this.#count(asText(signature).length);
    if (block.type === "thinking") block.signature += asText(signature);
  }

  /** Adds fields that only the provider understands. */
  attach({ block }: Draft, fields: Record<string, unknown>): void {
    this.#count(JSON.stringify(fields).length);
    block.provider = { ...block.provider, ...fields };
  }

  close(draft: Draft): void {
    if (draft.closed) return;
    draft.closed = true;
    this.#report?.({ type: "content_block_stop", index: draft.index });
  }

  finish(): ModelReply {
    if (!this.stop) throw transient("the stream ended before the reply did");
    const refused = this.stop === "refusal";
    const cut = refused || this.stop === "max_tokens";
    const lastCall = this.#drafts.findLast(({ block }) => block.type === "tool_use");
    for (const draft of this.#drafts) {
      this.close(draft);
      if (draft.block.type === "text") draft.block.text = draft.pieces.join("");
      if (draft.block.type === "thinking") draft.block.thinking = draft.pieces.join("");
      if (draft.block.type !== "tool_use") continue;
      // A server may mend cut-off JSON, so that it parses and yet says something else.
      readArguments(draft.block, draft.json || draft.whole || "", refused || (cut && draft === lastCall));
    }
    const content = this.#drafts.map(({ block }) => block).filter(hasSubstance);
    if (refused && !content.some(({ type }) => type === "text")) {
      throw new Failure("invalid_request", "the provider's safety filter refused this conversation");
    }
    if (!cut && content.every(({ type }) => type === "thinking")) throw transient("the reply was empty", FEW_RETRIES);
    this.start();
    this.#report?.({ type: "message_stop" });
    const natural = content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn";
    return { id: this.#id, content, stop: cut ? this.stop : natural, usage: this.usage };
  }

  #open<Block extends AssistantBlock>(block: Block): Draft<Block> {
    if (this.#drafts.length === MAX_BLOCKS) throw tooLarge(`${MAX_BLOCKS} blocks`);
    this.start();
    const draft = { index: this.#drafts.length, block, pieces: [], json: "", closed: false };
    this.#drafts.push(draft);
    this.#report?.({ type: "content_block_start", index: draft.index, content_block: { ...block } });
    return draft;
  }

  #count(characters: number): void {
    this.#characters += characters;
    if (this.#characters > MAX_CHARACTERS) throw tooLarge(`${MAX_CHARACTERS} characters`);
  }
}

export const tooLarge = (limit: string): Failure => new Failure("server_error", `the reply is larger than ${limit}`);

function hasSubstance(block: AssistantBlock): boolean {
  if (block.type === "thinking") return Boolean(block.thinking || block.signature || block.provider);
  return block.type !== "text" || block.text.trim() !== "";
}

function readArguments(call: ToolUseBlock, json: string, cutOff: boolean): void {
  if (json.length > MAX_ARGUMENTS) {
    call.invalid = `The arguments are longer than ${MAX_ARGUMENTS} characters. Send a smaller call.`;
    return;
  }
  const input = json.trim() ? parseJson(json) : {};
  if (cutOff) call.invalid = "The reply was cut off before the arguments were complete. Send a smaller call.";
  else if (input === undefined) call.invalid = `The arguments are not valid JSON: ${json.slice(0, 200)}`;
  else if (!isObject(input)) call.invalid = "The arguments must be a JSON object.";
  else if (nestsDeeper(input, MAX_NESTING)) call.invalid = `The arguments nest deeper than ${MAX_NESTING} levels.`;
  else call.input = input;
}

export function isObject(value: unknown): value is Arguments {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
