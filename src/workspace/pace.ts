const SLICE_MS = 8;

/** For long loops: awaiting the returned function lets other sessions run now and then, and throws on abort. */
export function pacer(signal?: AbortSignal): () => Promise<void> | undefined {
  let sliceStart = Date.now();
  return () => {
    signal?.throwIfAborted();
    if (Date.now() - sliceStart < SLICE_MS) return undefined;
    return new Promise((resolve) =>
      setImmediate(() => {
        sliceStart = Date.now();
        resolve();
      }),
    );
  };
}
