import type { Context, Script } from "node:vm";
import { type OutputUnit, type Schema, type ValidationResult, Validator } from "@cfworker/json-schema";
import { holdsMore, isStackOverflow } from "./json.ts";
import type { JsonSchema } from "./messages.ts";
import { didYouMean } from "./nearest.ts";

const MAX_PROBLEMS = 8;
const MAX_CHECK_MS = 1000;
/** Keywords that can take more than linear time. A schema may come from a server, and the value from a model. */
const COSTLY = /"(pattern|format|\$ref|\$recursiveRef)":"|"patternProperties":|"uniqueItems":true/;

/** Other checks take at most the schema's length times the count of values. Up to this, that is a few milliseconds. */
const QUICK_PRODUCT = 100_000;

export class SlowCheck extends Error {}

type Check = (value: unknown, firstTryMs?: number) => ValidationResult;
const checks = new WeakMap<JsonSchema, Check>();
let timed: { script: Script; context: Context } | undefined;

/** Only `vm` can stop a regular expression that is running. */
function inTime<Result>(work: () => Result, limitMs: number): Result {
  const vm = process.getBuiltinModule("vm");
  timed ??= { script: new vm.Script("work()"), context: vm.createContext() };
  timed.context.work = work;
  try {
    return timed.script.runInContext(timed.context, { timeout: limitMs });
  } finally {
    timed.context.work = undefined;
  }
}

function checkFor(schema: JsonSchema): Check {
  let check = checks.get(schema);
  if (!check) {
    const draft = /draft-0[67]/.test(String(schema.$schema)) ? "7" : "2020-12";
    const json = JSON.stringify(schema);
    // The validator writes to its schema.
    const validator = new Validator(JSON.parse(json) as Schema, draft, false);
    const costly = COSTLY.test(json);
    check = (value, firstTryMs) => {
      const work = (): ValidationResult => validator.validate(value);
      if (costly) return inTime(work, firstTryMs ?? MAX_CHECK_MS);
      return firstTryMs && holdsMore(value, QUICK_PRODUCT / json.length) ? inTime(work, firstTryMs) : work();
    };
    checks.set(schema, check);
  }
  return check;
}

function validate(value: unknown, schema: JsonSchema, firstTryMs?: number): ValidationResult {
  try {
    return checkFor(schema)(value, firstTryMs);
  } catch (error) {
    if (isStackOverflow(error)) {
      throw new Error('The schema check overflowed. Send a smaller value, or mend a "$ref" that leads only to itself.');
    }
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new SlowCheck(
      `The schema check took over ${MAX_CHECK_MS} ms. Send a smaller value, or simplify the schema's "pattern", "$ref" or "uniqueItems".`,
    );
  }
}

/**
 * What is wrong with a JSON value (no `undefined` in it), in words for a model or a person.
 * With `firstTryMs`, any check that takes longer throws `SlowCheck`.
 */
export function problemsWith(value: unknown, schema: JsonSchema, firstTryMs?: number): string | undefined {
  const { valid, errors } = validate(value, schema, firstTryMs);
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
