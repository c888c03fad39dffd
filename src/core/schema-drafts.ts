import type { Arguments } from "./messages.ts";

/** Their keys are names, and no keywords. */
const NAMED = /^(properties|patternProperties|\$defs|definitions|dependentSchemas|dependencies)$/;
const DATA = /^(const|enum|default|examples)$/;
const BOUNDS = [
  ["exclusiveMinimum", "minimum"],
  ["exclusiveMaximum", "maximum"],
] as const;

const mapValues = (object: object, change: (value: unknown, key: string) => unknown): Arguments =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** A reference that is no pointer into its own document. */
const BY_NAME = /"\$ref":"(?!#[/"])/;

/**
 * The schema with no draft named, since the validator refuses those that it does not know and parts that name another.
 * What draft 4 spelt differently is put in later words.
 */
export function withoutDrafts(json: string, draft: "7" | "2020-12"): unknown {
  // Elsewhere an `id` is a label, as zod writes it, and must not move the base of the pointers below it.
  const needsIds = BY_NAME.test(json);

  function convert(schema: unknown): unknown {
    if (typeof schema !== "object" || schema === null) return schema;
    if (Array.isArray(schema)) return schema.map(convert);
    const { $schema: _, ...copy } = mapValues(schema, (value, keyword) => {
      if (DATA.test(keyword)) return value;
      return NAMED.test(keyword) && value ? mapValues(value, convert) : convert(value);
    });
    if (needsIds && typeof copy.id === "string" && copy.$id === undefined) {
      if (draft !== "7" && /^#[^/]/.test(copy.id)) copy.$anchor ??= copy.id.slice(1);
      else copy.$id = copy.id;
    }
    for (const [exclusive, bound] of BOUNDS) {
      if (copy[exclusive] === true && bound in copy) copy[exclusive] = copy[bound];
      else if (typeof copy[exclusive] === "boolean") delete copy[exclusive];
    }
    return copy;
  }
  return convert(JSON.parse(json));
}
