import type { Arguments, JsonSchema } from "../core/messages.ts";
import { didYouMean } from "../core/nearest.ts";
import { problemsWith } from "../core/schema.ts";
import type { SDKUserMessage } from "../index.ts";

export type RequestId = string | number;

export interface Reply {
  subtype: "success" | "error";
  request_id: string;
  response?: Arguments | null;
  error?: string;
}

export type ClientMessage =
  | SDKUserMessage
  | { type: "control_request"; request_id: RequestId; request: Arguments & { subtype: string } }
  | { type: "control_response"; response: Reply }
  | { type: "control_cancel_request"; request_id: RequestId }
  | { type: "keep_alive" };

export const TEXT = { type: "string" };
export const OBJECT = { type: "object" };
const orNull = (schema: JsonSchema): JsonSchema => ({ ...schema, type: [schema.type, "null"] });
export const listOf = (items: JsonSchema): JsonSchema => ({ type: "array", items });
export const mapOf = (values: JsonSchema): JsonSchema => ({ type: "object", additionalProperties: values });

/** An object with these fields. An optional one may be null, and further ones are let through. */
export function fields(required: Record<string, JsonSchema>, optional: Record<string, JsonSchema> = {}): JsonSchema {
  const nullable = Object.entries(optional).map(([name, schema]) => [name, orNull(schema)]);
  return {
    type: "object",
    required: Object.keys(required),
    properties: { ...required, ...Object.fromEntries(nullable) },
  };
}

export function assertShape(what: string, value: unknown, schema: JsonSchema): void {
  const problems = problemsWith(value, schema);
  if (problems) throw new Error(`Invalid ${what}. ${problems}`);
}

/** The entry of a table that a client asked for by name. */
export function entryOf<Entry>(table: Record<string, Entry>, what: string, name: string): Entry {
  if (Object.hasOwn(table, name)) return table[name] as Entry;
  const shown = name.slice(0, 100);
  throw new Error(`Unknown ${what} ${JSON.stringify(shown)}.${didYouMean(shown, Object.keys(table))}`);
}

/** Clients in other languages write null for a field that they leave out. */
export function withoutNulls(value: Arguments): Arguments {
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null && field !== undefined));
}

const ID = { type: ["string", "number"] };
const ENVELOPE = fields({ type: TEXT });
const SHAPES: Record<ClientMessage["type"], JsonSchema> = {
  user: fields({ message: fields({ content: { type: ["string", "array"] } }) }, { uuid: TEXT }),
  control_request: fields({ request_id: ID, request: fields({ subtype: TEXT }) }),
  control_response: fields({
    response: fields({ subtype: { enum: ["success", "error"] }, request_id: TEXT }, { response: OBJECT, error: TEXT }),
  }),
  control_cancel_request: fields({ request_id: ID }),
  keep_alive: OBJECT,
};

export function assertMessage(value: unknown): asserts value is ClientMessage {
  assertShape("message", value, ENVELOPE);
  const { type } = value as ClientMessage;
  assertShape(`"${type}" message`, value, entryOf(SHAPES, "message type", type));
}
