import type { Context, Script } from "node:vm";
import { type Schema, Validator } from "@cfworker/json-schema";
import { holdsMore, isStackOverflow } from "./json.ts";
import type { JsonSchema } from "./messages.ts";
import { withoutDrafts } from "./schema-drafts.ts";
import { inWords } from "./schema-errors.ts";

const MAX_CHECK_MS = 1000;
/** Keywords that can take more than linear time. A schema may come from a server, and the value from a model. */
const COSTLY = /"(pattern|format|\$ref|\$recursiveRef|\$dynamicRef)":"|"patternProperties":|"uniqueItems":true/;

/** Other checks take at most the schema's length times the count of values. Up to this, that is a few milliseconds. */
const QUICK_PRODUCT = 100_000;

export class SlowCheck extends Error {}

type Check = (value: unknown, firstTryMs?: number) => string | undefined;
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

function newCheck(schema: JsonSchema): Check {
  const defaultDraft = /draft-0[67]/.test(String(schema.$schema)) ? "7" : "2020-12";
  const json = JSON.stringify(schema);
  const plain = withoutDrafts(json, defaultDraft) as Schema;
  const validator = new Validator(plain, { defaultDraft, shortCircuit: false });
  const costly = COSTLY.test(json);
  return (value, firstTryMs) => {
    const work = (): string | undefined =>
      validator.is(value) ? undefined : inWords(validator.validate(value).errors, validator);
    if (costly) return inTime(work, firstTryMs ?? MAX_CHECK_MS);
    return firstTryMs && holdsMore(value, QUICK_PRODUCT / json.length) ? inTime(work, firstTryMs) : work();
  };
}

/**
 * What is wrong with a JSON value (no `undefined` in it), in words for a model or a person.
 * With `firstTryMs`, any check that takes longer throws `SlowCheck`.
 */
export function problemsWith(value: unknown, schema: JsonSchema, firstTryMs?: number): string | undefined {
  try {
    return checks.getOrInsertComputed(schema, newCheck)(value, firstTryMs);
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
