let crypto: typeof import("node:crypto") | undefined;

export function uuid(): string {
  crypto ??= process.getBuiltinModule("crypto");
  return crypto.randomUUID();
}

/** For a flood of events: these share a random stem, and so take a fraction of the time and memory. */
export function uuidSeries(): () => string {
  const stem = uuid().slice(0, -8);
  let count = 10_000_000;
  return () => stem + count++;
}

let lastTick = 0;

/** Sorts by the time it was made, and within one process in the order it was made. */
export function sortableId(prefix: string): string {
  lastTick = Math.max(lastTick + 1, Date.now() * 1000);
  return `${prefix}_${lastTick.toString(36).padStart(11, "0")}${uuid().slice(0, 8)}`;
}
