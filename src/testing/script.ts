import { messageOf } from "../core/errors.ts";
import type { Arguments, Message, Usage } from "../core/messages.ts";
import type { ModelReply } from "../core/model.ts";
import { didYouMean } from "../core/nearest.ts";
import { problemIn } from "./history.ts";

export interface ScriptedRequest {
  system: string;
  /** The names of the tools on offer. */
  tools: string[];
  messages: Message[];
}

export interface HttpFailure {
  status: number;
  headers?: Record<string, string>;
  body?: string | object;
}

export interface Reply {
  /** A list is streamed as one delta for each item. */
  text?: string | string[];
  thinking?: string | string[];
  /** A string as `input` is sent as it is, so it need not be valid JSON. */
  calls?: { name: string; input: Arguments | string; id?: string }[];
  usage?: Partial<Usage>;
  stop?: "max_tokens" | "refusal";
  /**
   * `drop`, `stall` and `overloaded` break the stream after the content; `cut_off` ends the last call
   * halfway; `too_long` and an HTTP failure refuse the request.
   */
  fail?: "drop" | "stall" | "overloaded" | "cut_off" | "too_long" | HttpFailure;
}

export type StepFunction = (request: ScriptedRequest) => Step | Promise<Step>;
export type Step = string | Reply | StepFunction;
/** A list is played once, in order. A function answers every request. */
export type Script = readonly Step[] | StepFunction;

/** A step that makes one tool call. */
export function call(name: string, input: Arguments = {}): Reply {
  return { calls: [{ name, input }] };
}

/** A step with nothing left to choose, ready for any dialect. */
export interface Performance {
  id: string;
  thinking: string[];
  text: string[];
  calls: { id: string; name: string; json: string }[];
  usage: Usage;
  stop: ModelReply["stop"];
  breaks: "drop" | "stall" | "overloaded" | undefined;
}

export type Refusal = Required<HttpFailure> & { body: string };

export const OVERLOADED = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
export const SIGNATURE = "scripted-signature";

export function refusal({ status, headers = {}, body = `Scripted failure ${status}` }: HttpFailure): Refusal {
  const json = typeof body === "string" ? { type: "error", error: { message: body } } : body;
  return { status, headers, body: JSON.stringify(json) };
}

/** Gives the function that answers each request. A mistake in the script or the history is never retried. */
export function player(script: Script): (request: ScriptedRequest) => Promise<Performance | Refusal> {
  let played = 0;
  return async (request) => {
    const problem = problemIn(request.messages);
    if (problem) return refusal({ status: 400, body: `Invalid history: ${problem}` });
    let step = typeof script === "function" ? script : script[played++];
    if (step === undefined) {
      return refusal({
        status: 400,
        body: `The script ran out: it has ${script.length} step${script.length === 1 ? "" : "s"}, and this is request ${played}.`,
      });
    }
    try {
      while (typeof step === "function") step = await step(request);
      if (!step && step !== "") throw new Error("it returned no step");
      return perform(typeof step === "string" ? { text: step } : step);
    } catch (error) {
      return refusal({ status: 400, body: `A step of the script failed: ${messageOf(error)}` });
    }
  };
}

/** Random, since one session may meet several scripts, in several processes. */
const uniqueId = (prefix: string): string => `${prefix}_${Math.random().toString(36).slice(2)}`;

const FIELDS = ["text", "thinking", "calls", "usage", "stop", "fail"];

function perform({ text = [], thinking = [], calls = [], usage, stop, fail, ...rest }: Reply): Performance | Refusal {
  const [unknown] = Object.keys(rest);
  if (unknown) throw new Error(`a step has no field "${unknown}".${didYouMean(unknown, FIELDS)}`);
  if (typeof fail === "object") return refusal(fail);
  if (fail === "too_long") return refusal({ status: 400, body: "prompt is too long for this model's context" });
  const cutOff = fail === "cut_off";
  return {
    id: uniqueId("msg"),
    thinking: [thinking].flat(),
    text: [text].flat(),
    calls: calls.map(({ id = uniqueId("call"), name, input }, index) => {
      const json = typeof input === "string" ? input : JSON.stringify(input);
      return { id, name, json: cutOff && index === calls.length - 1 ? json.slice(0, json.length / 2) : json };
    }),
    usage: { input_tokens: 10, output_tokens: 5, cache_read_input_tokens: 0, cache_creation_input_tokens: 0, ...usage },
    stop: stop ?? (cutOff ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn"),
    breaks: cutOff ? undefined : fail,
  };
}

export const totalInput = (usage: Usage): number =>
  usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
