// A validator's errors, in words for a model or a person.
import type { OutputUnit, SchemaObject, Validator } from "@cfworker/json-schema";
import { didYouMean } from "./nearest.ts";

const MAX_PROBLEMS = 8;
/** These only say that something below them failed. */
const WRAPPERS = /^(properties|additionalProperties|items|prefixItems|\$ref|\$dynamicRef|allOf)$/;

export function inWords(errors: OutputUnit[], validator: Validator): string {
  // A property that fails its own schema is also reported as an unknown one.
  const described = (error: OutputUnit): boolean =>
    errors.some(
      (other) => other.keyword !== "false" && `${other.instanceLocation}/`.startsWith(`${error.instanceLocation}/`),
    );
  const causes = errors
    .filter(({ keyword }) => !WRAPPERS.test(keyword))
    .slice(0, 10 * MAX_PROBLEMS)
    .filter((error) => error.keyword !== "false" || !described(error));
  return [...new Set(causes.map((error) => describe(error, validator)))].slice(0, MAX_PROBLEMS).join(" ");
}

function describe({ keyword, keywordLocation, instanceLocation, error }: OutputUnit, validator: Validator): string {
  const place = decodeURI(instanceLocation).slice(2).replaceAll("/", ".");
  if (keyword === "false") {
    const known = Object.keys(ruleAt("#/properties", validator) ?? {});
    return `"${place}" is not expected.${place.includes(".") ? "" : didYouMean(place, known)}`;
  }
  // The validator leaves out the values that would have done.
  const wanted = keyword === "enum" || keyword === "const" ? JSON.stringify(ruleAt(keywordLocation, validator)) : "";
  const text = wanted ? `Instance does not match ${keyword === "enum" ? "any of " : ""}${wanted}.` : error;
  return place ? `${place}: ${text.replace(/^Instance /, "the value ")}` : text.replace(/^Instance /, "The value ");
}

/** The location is a JSON pointer that goes through references. */
function ruleAt(location: string, validator: Validator): unknown {
  let rule: unknown = validator.resolve("#");
  for (const step of location.split("/").slice(1)) {
    const parent = rule as SchemaObject | undefined;
    rule = parent?.[decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~")];
    if (/^\$(ref|dynamicRef)$/.test(step) && typeof rule === "string") rule = validator.resolve(rule, parent);
  }
  return rule;
}
