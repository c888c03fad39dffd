export const uuid = (): string => process.getBuiltinModule("crypto").randomUUID();

let lastTick = 0;

/** Sorts by the time it was made, and within one process in the order it was made. */
export function sortableId(prefix: string): string {
  lastTick = Math.max(lastTick + 1, Date.now() * 1000);
  return `${prefix}_${lastTick.toString(36).padStart(11, "0")}${uuid().slice(0, 8)}`;
}
