// What passes between the host and assent-llama-worker.js. Histories and functions are in node-llama-cpp's own shapes.
import type { JsonSchema, Usage } from "../../core/messages.ts";

export type ResponsePart =
  | string
  | { type: "segment"; segmentType: "thought"; text: string; ended: true }
  | { type: "functionCall"; name: string; params: unknown; result: string; startsNewChunk: boolean };

export type ChatItem = { type: "system" | "user"; text: string } | { type: "model"; response: ResponsePart[] };

export type Functions = Record<string, { description: string; params: JsonSchema }>;

export interface Setup {
  /** The folder whose `node_modules` holds node-llama-cpp. */
  runtime: string;
  weights: string;
  /** An upper limit: the model's training and the free memory may allow less. */
  contextSize: number;
}

export interface Job {
  history: ChatItem[];
  /** The tools as the model reads them. */
  described: Functions;
  /** The tools as the grammar holds the model to them. */
  enforced: Functions;
  thoughtTokens: number;
}

/** Every job ends in one `done` or `failed`, an aborted one too. */
export type Report =
  | { type: "working" }
  | { type: "text"; text: string }
  | { type: "thinking"; text: string }
  | { type: "call"; name: string; params: unknown }
  | { type: "done"; cut: boolean; usage: Partial<Usage> }
  | { type: "failed"; message: string; tooLong: boolean };
