const SLICE_MS = 8;

let sliceEnd: number | undefined;
const waiting: (() => void)[] = [];

function beginSlice(): void {
  sliceEnd = Date.now() + SLICE_MS;
  setImmediate(() => {
    sliceEnd = undefined;
    const next = waiting.shift();
    if (next) beginSlice();
    next?.();
  });
}

/**
 * Await it between pieces of synchronous work. All sessions share one slice of time in each turn of the
 * event loop, so that neither one long job nor a thousand short ones hold up the host. `aheadMs` books work
 * that is still to come, for jobs that may all begin at once.
 */
export function pace(aheadMs = 0): Promise<void> | undefined {
  if (sliceEnd === undefined) beginSlice();
  else if (Date.now() >= sliceEnd) return new Promise((resume) => waiting.push(resume));
  else sliceEnd -= aheadMs;
  return undefined;
}

/** `pace` for a loop that should also end on abort. */
export function pacer(signal?: AbortSignal): () => Promise<void> | undefined {
  return () => {
    signal?.throwIfAborted();
    return pace();
  };
}
