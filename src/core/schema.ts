import { type OutputUnit, type Schema, Validator } from "@cfworker/json-schema";
import type { JsonSchema } from "./messages.ts";
import { didYouMean } from "./nearest.ts";

const MAX_PROBLEMS = 8;
const validators = new WeakMap<JsonSchema, Validator>();

function validatorFor(schema: JsonSchema): Validator {
  let validator = validators.get(schema);
  if (!validator) {
    const draft = /draft-0[67]/.test(String(schema.$schema)) ? "7" : "2020-12";
    // The validator writes to its schema.
    validator = new Validator(JSON.parse(JSON.stringify(schema)) as Schema, draft, false);
    validators.set(schema, validator);
  }
  return validator;
}

/** What is wrong with a JSON value (no `undefined` in it), in words for a model or a person. */
export function problemsWith(value: unknown, schema: JsonSchema): string | undefined {
  const { valid, errors } = validatorFor(schema).validate(value);
  if (valid) return undefined;
  // A property that fails its own schema is also reported as an unknown one.
  const described = (error: OutputUnit): boolean =>
    errors.some(
      (other) => other.keyword !== "false" && `${other.instanceLocation}/`.startsWith(`${error.instanceLocation}/`),
    );
  const causes = errors
    .filter(({ keyword }) => !/^(properties|additionalProperties|items|prefixItems|\$ref|allOf)$/.test(keyword))
    .slice(0, 10 * MAX_PROBLEMS)
    .filter((error) => error.keyword !== "false" || !described(error));
  const known = Object.keys(schema.properties ?? {});
  return [...new Set(causes.map((error) => describe(error, known)))].slice(0, MAX_PROBLEMS).join(" ");
}

function describe({ keyword, instanceLocation, error }: OutputUnit, known: string[]): string {
  const place = decodeURI(instanceLocation).slice(2).replaceAll("/", ".");
  if (keyword === "false") return `"${place}" is not expected.${place.includes(".") ? "" : didYouMean(place, known)}`;
  return place ? `${place}: ${error.replace(/^Instance /, "the value ")}` : error.replace(/^Instance /, "The value ");
}
