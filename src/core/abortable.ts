/** Waits for work that may ignore its signal. After an abort it gets `graceMs` more to end by itself. */
export function abortable<T>(work: T | Promise<T>, signal: AbortSignal, graceMs = 0): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const giveUp = (): void => {
      timer = setTimeout(() => reject(signal.reason), graceMs);
    };
    if (signal.aborted) giveUp();
    else signal.addEventListener("abort", giveUp);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => {
        clearTimeout(timer);
        signal.removeEventListener("abort", giveUp);
      });
  });
}

/** A controller that many may listen to: parallel calls and subagents all wait on one signal. */
export function sharedController(): AbortController {
  const controller = new AbortController();
  process.getBuiltinModule("events").setMaxListeners(0, controller.signal);
  return controller;
}

/** Aborts `controller` along with `signal`, until the returned function is called. */
export function follow(signal: AbortSignal, controller: AbortController): () => void {
  const abort = (): void => controller.abort(signal.reason);
  if (signal.aborted) abort();
  else signal.addEventListener("abort", abort);
  return () => signal.removeEventListener("abort", abort);
}

/** Node runs a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
