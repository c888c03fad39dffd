// node-llama-cpp builds grammars from a subset of JSON Schema, in which every listed property is required.
import type { Arguments, JsonSchema } from "../../core/messages.ts";
import type { ToolSpec } from "../../core/model.ts";
import { isObject } from "../reply.ts";
import { acceptedSchema, definitionIn } from "../tool-schema.ts";
import type { Job } from "./protocol.ts";

/** A schema may refer to itself. Past either limit, any JSON is admitted. */
const MAX_DEPTH = 12;
const MAX_PARTS = 2000;

const SCALARS = ["string", "number", "boolean", "null"];
const ANY_OBJECT = { type: "object", additionalProperties: true };
const ANYTHING = { oneOf: [{ type: SCALARS }, { type: "array" }, ANY_OBJECT] };

export function functionsOf(tools: readonly ToolSpec[]): Pick<Job, "described" | "enforced"> {
  const functions: Pick<Job, "described" | "enforced"> = { described: {}, enforced: {} };
  for (const { name, description, inputSchema } of tools) {
    const params = acceptedSchema(inputSchema);
    functions.described[name] = { description, params };
    functions.enforced[name] = { description, params: grammarSchema(params) };
  }
  return functions;
}

function grammarSchema(root: Arguments): JsonSchema {
  let parts = 0;

  function convert(given: unknown, depth: number): JsonSchema {
    if (++parts > MAX_PARTS || depth > MAX_DEPTH || !isObject(given)) return ANYTHING;
    const schema = { ...definitionIn(root, given.$ref), ...given };
    const inner = (child: unknown): JsonSchema => convert(child, depth + 1);
    const values = "const" in schema ? [schema.const] : schema.enum;
    if (values?.length > 0 && values.every(isScalar)) return { enum: values };
    const choices = schema.anyOf ?? schema.oneOf;
    if (choices?.length > 0 && !schema.properties) return { oneOf: choices.map(inner) };
    const type = schema.type ?? (schema.properties && "object");
    if (Array.isArray(type)) return { oneOf: type.map((one) => inner({ ...schema, type: one })) };
    if (type === "object") return objectSchema(schema, inner, depth === 0);
    const { minItems, maxItems, minLength, maxLength } = schema;
    if (type === "array") return { type, items: inner(!schema.prefixItems && schema.items), minItems, maxItems };
    if (type === "string") return { type, minLength, maxLength };
    return type === "integer" || SCALARS.includes(type) ? { type } : ANYTHING;
  }

  return convert(root, 0);
}

const isScalar = (value: unknown): boolean => value === null || typeof value !== "object";

/** Either the required properties alone, or all of them with `null` for an optional one that is not meant. */
function objectSchema(schema: Arguments, convert: (child: unknown) => JsonSchema, isRoot: boolean): JsonSchema {
  const entries = Object.entries(schema.properties ?? {});
  const others = schema.additionalProperties ?? (entries.length === 0 && !isRoot);
  const required = entries.filter(([name]) => schema.required?.includes(name));
  const optional = entries.filter((entry) => !required.includes(entry));
  // Each form is converted afresh, so that every copy counts towards the limit.
  const form = (nullable: typeof entries): JsonSchema => ({
    type: "object",
    properties: Object.fromEntries([
      ...required.map(([name, child]) => [name, convert(child)]),
      ...nullable.map(([name, child]) => [name, { oneOf: [convert(child), { type: "null" }] }]),
    ]),
    additionalProperties: others && convert(others),
  });
  return optional.length === 0 ? form([]) : { oneOf: [form([]), form(optional)] };
}

/** What the model wrote, without the nulls that stand for "left out". */
export function argumentsOf(params: unknown, { inputSchema }: ToolSpec): unknown {
  const root = acceptedSchema(inputSchema);

  function readings(given: unknown, depth = 0): Arguments[] {
    if (!isObject(given) || depth > MAX_DEPTH) return [];
    const schema = { ...definitionIn(root, given.$ref), ...given };
    return [schema, ...(schema.anyOf ?? schema.oneOf ?? []).flatMap((one: unknown) => readings(one, depth + 1))];
  }

  function strip(value: unknown, schemas: Arguments[]): unknown {
    const below = (child: (schema: Arguments) => unknown): Arguments[] =>
      schemas.flatMap((one) => readings(child(one)));
    if (Array.isArray(value)) {
      const items = below((schema) => schema.items);
      return value.map((item) => strip(item, items));
    }
    if (!isObject(value)) return value;
    const isOptional = (name: string): boolean =>
      schemas.some(({ properties }) => properties?.[name]) && !schemas.some(({ required }) => required?.includes(name));
    const meant = Object.entries(value).filter(([name, child]) => child !== null || !isOptional(name));
    const schemasOf = (name: string): Arguments[] => below((one) => one.properties?.[name] ?? one.additionalProperties);
    return Object.fromEntries(meant.map(([name, child]) => [name, strip(child, schemasOf(name))]));
  }

  return strip(params, [root]);
}
