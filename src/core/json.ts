/** Far from where copying, comparing or storing a value would overflow the stack. */
export const MAX_JSON_DEPTH = 200;

export function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => nestsDeeper(child, levels - 1));
}

/** Looks no further than the answer needs. */
export function holdsMore(value: unknown, values: number): boolean {
  let left = values;
  const exceeds = (one: unknown): boolean =>
    --left < 0 ||
    (typeof one === "object" && one !== null && (Array.isArray(one) ? one : Object.values(one)).some(exceeds));
  return exceeds(value);
}

export const tooDeep = (what: string): string => `${what} nests deeper than ${MAX_JSON_DEPTH} levels. Flatten it.`;

/** A value from outside as plain JSON that is safe to keep. `what` starts the sentence that refuses it. */
export function jsonCopy(value: unknown, what: string): ReturnType<typeof JSON.parse> {
  try {
    const copy = JSON.parse(JSON.stringify(value) ?? "null");
    if (!nestsDeeper(copy, MAX_JSON_DEPTH)) return copy;
  } catch (error) {
    if (!isStackOverflow(error)) throw error;
  }
  throw new Error(tooDeep(what));
}

export const isStackOverflow = (error: unknown): boolean =>
  error instanceof RangeError && error.message.includes("call stack");

/** For JSON that we made or have checked. Unlike `structuredClone` it shares strings, however long. */
export function copyOf<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf) as Value;
  const copy = { ...value };
  for (const key in copy) if (typeof copy[key] === "object") copy[key] = copyOf(copy[key]);
  return copy;
}
