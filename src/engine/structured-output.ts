import { MAX_JSON_DEPTH, nestsDeeper, tooDeep } from "../core/json.ts";
import type { JsonSchema } from "../core/messages.ts";
import { schemaProblems } from "../workspace/long-jobs.ts";
import { pace } from "../workspace/pace.ts";

const MAX_CANDIDATES = 32;

interface Reading {
  value?: unknown;
  problem?: string;
}

/** By thread, the answer that was last checked, until the result takes it. */
const checked = new WeakMap<object, Reading & { text: string; schema: JsonSchema }>();

export async function problemWithAnswer(
  thread: object,
  text: string,
  schema: JsonSchema,
  signal: AbortSignal,
): Promise<string | undefined> {
  const reading = await readStructured(text, schema, signal);
  checked.set(thread, { text, schema, ...reading });
  return reading.problem;
}

export async function valueOfAnswer(
  thread: object,
  text: string,
  schema: JsonSchema,
  signal: AbortSignal,
): Promise<unknown> {
  const last = checked.get(thread);
  checked.delete(thread);
  return (last?.text === text && last.schema === schema ? last : await readStructured(text, schema, signal)).value;
}

/** The JSON in a final answer: all of it, or a fenced block, or a part between brackets; the last that fits. */
async function readStructured(text: string, schema: JsonSchema, signal: AbortSignal): Promise<Reading> {
  let problem: string | undefined;
  for (const candidate of [text, ...fenced(text), ...bracketed(text)].slice(0, MAX_CANDIDATES)) {
    let value: unknown;
    try {
      value = JSON.parse(candidate);
    } catch {
      continue;
    }
    if (nestsDeeper(value, MAX_JSON_DEPTH)) return { problem: tooDeep("The answer") };
    await pace();
    const found = await schemaProblems(value, schema, signal);
    if (found === undefined) return { value };
    problem ??= `The answer does not fit the schema. ${found}`;
    if (candidate === text) break;
  }
  return { problem: problem ?? "The answer holds no valid JSON." };
}

function fenced(text: string): string[] {
  const blocks = text.split("```").filter((_, index) => index % 2 === 1);
  return blocks.map((block) => block.replace(/^[a-z]*\r?\n/i, "")).reverse();
}

/** Outermost brackets only: a fitting part of an answer that does not fit is no answer. */
function bracketed(text: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (inString) {
      if (character === "\\") index++;
      else if (character === '"') inString = false;
    } else if (character === '"') inString = depth > 0;
    else if (character === "{" || character === "[") {
      if (depth++ === 0) start = index;
    } else if ((character === "}" || character === "]") && depth > 0 && --depth === 0)
      parts.push(text.slice(start, index + 1));
  }
  return parts.reverse();
}
