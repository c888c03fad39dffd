const SLICE_MS = 8;

let sliceEnd: number | undefined;
const waiting: (() => void)[] = [];

function beginSlice(end: () => void): void {
  sliceEnd = Date.now() + SLICE_MS;
  setImmediate(end);
}

function endSlice(): void {
  sliceEnd = undefined;
  const next = waiting.shift();
  if (next) beginSlice(endSlice);
  next?.();
}

/** After work that I/O began, an immediate runs before any timer or other I/O has had its turn. */
function endFirstSlice(): void {
  if (waiting.length > 0) setImmediate(endSlice);
  else endSlice();
}

/**
 * Await it between pieces of synchronous work. All sessions share one slice of time in each turn of the
 * event loop, so that neither one long job nor a thousand short ones hold up the host. `aheadMs` books work
 * that is still to come, for jobs that may all begin at once.
 */
export function pace(aheadMs = 0): Promise<void> | undefined {
  if (sliceEnd === undefined) beginSlice(endFirstSlice);
  else if (Date.now() >= sliceEnd) return pause();
  else sliceEnd -= aheadMs;
  return undefined;
}

/** Waits for the next slice, whatever is left of this one. For a piece of work that may fill it alone. */
export function pause(): Promise<void> {
  if (sliceEnd === undefined) beginSlice(endFirstSlice);
  return new Promise((resume) => waiting.push(resume));
}

/** `pace` for a loop that should also end on abort. */
export function pacer(signal?: AbortSignal): () => Promise<void> | undefined {
  return () => {
    signal?.throwIfAborted();
    return pace();
  };
}
