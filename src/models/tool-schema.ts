import type { Arguments, JsonSchema } from "../core/messages.ts";
import { isObject } from "./reply.ts";

const NAMED_SCHEMAS = new Set(["properties", "patternProperties", "$defs", "definitions"]);
const SUBSCHEMAS = new Set(["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"]);
/** llama.cpp spells a bound out in its grammar, and drops the grammar of every tool if one bound is large. */
const MAX_BOUND = 500;

/**
 * A tool's schema in the form that providers accept: a plain object at the top, and no leftovers of old drafts.
 * It may admit more than the original does, which is what the input is checked against.
 */
export function acceptedSchema(schema: JsonSchema): JsonSchema & { type: "object" } {
  const { $schema: _draft, enum: _enum, not: _not, ...root } = repaired(schema) as Arguments;
  const { $ref, allOf = [], anyOf = [], oneOf = [], ...top } = root;
  const resolve = (part: Arguments): Arguments => ({ ...definitionIn(root, part?.$ref), ...part });
  const musts: Arguments[] = [top, ...[{ $ref }, allOf].flat().map(resolve)];
  const choices: Arguments[] = [anyOf, oneOf].flat().map(resolve);

  const variants = new Map<string, unknown[]>();
  for (const [name, property] of choices.flatMap((choice) => Object.entries(choice.properties ?? {}))) {
    variants.set(name, [...(variants.get(name) ?? []), property]);
  }
  const offered = [...variants].map(([name, all]) => [name, all.length > 1 ? { anyOf: all } : all[0]]);
  const properties = Object.fromEntries([
    ...offered,
    ...musts.flatMap((part) => Object.entries(part.properties ?? {})),
  ]);
  const required = [...new Set(musts.flatMap((part) => part.required ?? []))];
  return { ...top, type: "object", properties, ...(required.length > 0 && { required }) };
}

export function definitionIn(root: Arguments, ref: unknown): Arguments | undefined {
  const [, section, name] = /^#\/(\$defs|definitions)\/(.+)$/.exec(String(ref)) ?? [];
  return section && name ? root[section]?.[name] : undefined;
}

function repaired(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(repaired);
  if (!isObject(schema)) return schema;
  const copy: Arguments = { ...schema };
  for (const [keyword, value] of Object.entries(schema)) {
    if (SUBSCHEMAS.has(keyword)) copy[keyword] = repaired(value);
    else if (NAMED_SCHEMAS.has(keyword) && isObject(value)) {
      copy[keyword] = Object.fromEntries(Object.entries(value).map(([name, child]) => [name, repaired(child)]));
    }
  }
  // Draft 7 wrote a tuple as a list of items; drafts 3 and 4 had these keywords as booleans.
  if (Array.isArray(copy.items)) copy.items = copy.items.length > 0 ? { anyOf: copy.items } : {};
  for (const keyword of ["required", "exclusiveMinimum", "exclusiveMaximum"]) {
    if (typeof copy[keyword] === "boolean" || copy[keyword] === null) delete copy[keyword];
  }
  for (const keyword of ["minLength", "maxLength", "minItems", "maxItems"]) {
    if (copy[keyword] > MAX_BOUND) delete copy[keyword];
  }
  // OpenAI refuses an array that does not say what it holds.
  if ([copy.type].flat().includes("array")) copy.items ??= {};
  return copy;
}
