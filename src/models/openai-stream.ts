import type OpenAI from "openai";
import type { Arguments, ToolUseBlock } from "../core/messages.ts";
import { parseJson, providerFailure, transient } from "./failure.ts";
import { asCount, asText, type Draft, isObject, type ReplyBuilder } from "./reply.ts";

/** With what compatible servers add. */
type Chunk = OpenAI.ChatCompletionChunk & { error?: unknown; code?: unknown };
type Delta = OpenAI.ChatCompletionChunk.Choice.Delta & {
  reasoning_content?: string;
  reasoning?: string;
  reasoning_details?: Arguments[];
};
type CallDelta = OpenAI.ChatCompletionChunk.Choice.Delta.ToolCall & { extra_content?: unknown };

const isWhole = (json: string): boolean => json.endsWith("}") && parseJson(json) !== undefined;

/** Reads a Chat Completions stream. It marks no blocks, so each change of kind starts one. */
export class ChunkReader {
  readonly #reply: ReplyBuilder;
  /** The latest call at each index, with the id that the server gave it. */
  readonly #calls = new Map<number | undefined, { id: string; draft: Draft<ToolUseBlock> }>();
  #current: Draft | undefined;
  #thought: Draft | undefined;
  #refused = false;

  constructor(reply: ReplyBuilder) {
    this.#reply = reply;
  }

  /** Returns true for the last event. */
  read(data: string): boolean {
    if (data === "[DONE]") {
      this.#finish();
      return true;
    }
    const chunk: Chunk = JSON.parse(data);
    if (chunk.error || (chunk.code && !chunk.choices)) throw providerFailure(chunk);
    const choice = chunk.choices?.[0];
    if (choice) {
      this.#reply.start(chunk.id);
      if (choice.delta) this.#readDelta(choice.delta);
      if (choice.finish_reason) this.#finish(choice.finish_reason);
    }
    if (chunk.usage) {
      this.#readUsage(chunk.usage);
      // Counts with no choice come last, also from servers that give no reason for finishing.
      if (!choice && this.#current) this.#finish();
    }
    return false;
  }

  #finish(reason = ""): void {
    if (/error|abort|insufficient/.test(reason)) throw transient(`the server ended the reply with "${reason}"`);
    if (/length|max_tokens/.test(reason)) this.#reply.stop = "max_tokens";
    else if (reason === "content_filter" || this.#refused) this.#reply.stop = "refusal";
    else this.#reply.stop ??= "end_turn";
  }

  #readDelta(delta: Delta): void {
    const field = delta.reasoning_content ? "reasoning_content" : "reasoning";
    if (delta[field]) {
      const draft = this.#textDraft("thinking");
      if (!draft.block.provider?.field) this.#reply.attach(draft, { field });
      this.#reply.write(draft, delta[field]);
      this.#thought ??= draft;
    }
    for (const detail of delta.reasoning_details ?? []) this.#keepDetail(detail);
    if (delta.content) this.#reply.write(this.#textDraft("text"), delta.content);
    if (delta.refusal) {
      this.#refused = true;
      this.#reply.write(this.#textDraft("text"), delta.refusal);
    }
    for (const call of delta.tool_calls ?? []) this.#readCall(call);
  }

  #textDraft(type: "text" | "thinking"): Draft {
    if (this.#current?.block.type === type) return this.#current;
    this.#closeText();
    this.#current = this.#reply.openText(type);
    return this.#current;
  }

  /** Calls stay open to the end, since their pieces may interleave. */
  #closeText(): void {
    if (this.#current && this.#current.block.type !== "tool_use") this.#reply.close(this.#current);
  }

  /** OpenRouter streams signed reasoning in pieces, and wants each item back whole. */
  #keepDetail(detail: Arguments): void {
    this.#thought ??= this.#textDraft("thinking");
    const details = (this.#thought.block.provider?.details ?? []) as Arguments[];
    const last = details.at(-1);
    // Counts the piece against the reply's size.
    this.#reply.attach(this.#thought, { details: detail });
    if (last?.type === "reasoning.text" && detail.type === last.type && detail.index === last.index) {
      const signature = detail.signature || last.signature;
      Object.assign(last, detail, { text: asText(last.text) + asText(detail.text), signature });
    } else {
      details.push(detail);
    }
    Object.assign(this.#thought.block.provider ?? {}, { details });
  }

  #readCall({ index, id, function: piece, extra_content }: CallDelta): void {
    let call = this.#calls.get(index);
    // Some servers give every call the same index, or none, and some repeat the name or change the id in each piece.
    const another =
      call && piece?.name && (id && call.id ? id !== call.id : piece.arguments && isWhole(call.draft.json));
    if (!call || another) {
      this.#closeText();
      call = { id: asText(id), draft: this.#reply.openCall(id, piece?.name) };
      this.#calls.set(index, call);
      this.#current = call.draft;
    }
    call.draft.block.name ||= asText(piece?.name);
    const json = piece?.arguments;
    this.#reply.write(call.draft, isObject(json) ? JSON.stringify(json) : json);
    // Gemini keeps its thought signature here.
    if (extra_content) this.#reply.attach(call.draft, { extra_content });
  }

  #readUsage({ prompt_tokens, completion_tokens, prompt_tokens_details }: OpenAI.CompletionUsage): void {
    const { usage } = this.#reply;
    usage.cache_read_input_tokens = asCount(prompt_tokens_details?.cached_tokens);
    usage.cache_creation_input_tokens = asCount(prompt_tokens_details?.cache_write_tokens);
    usage.input_tokens = asCount(prompt_tokens - usage.cache_read_input_tokens - usage.cache_creation_input_tokens);
    usage.output_tokens = asCount(completion_tokens);
  }
}
