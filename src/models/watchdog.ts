import { type Failure, FEW_RETRIES, transient } from "./failure.ts";

const LONGEST_REPLY_MS = 3_600_000;

export interface Watchdog {
  /** Something arrived. */
  feed(): void;
  stop(): void;
}

/** Calls `end` on an abort, after `stallMs` of silence, or when a stream trickles on for an hour. */
export function watch(signal: AbortSignal, stallMs: number, end: (reason: Failure) => void): Watchdog {
  const deadline = Date.now() + LONGEST_REPLY_MS;
  const stall = (): void =>
    end(transient(`the stream stalled (the limit, ASSENT_STALL_TIMEOUT_MS, is ${stallMs} ms)`, FEW_RETRIES));
  const abort = (): void => end(signal.reason);
  const timer = setTimeout(stall, stallMs);
  if (signal.aborted) queueMicrotask(abort);
  signal.addEventListener("abort", abort);
  return {
    feed() {
      if (Date.now() < deadline) timer.refresh();
      else end(transient("the reply took more than an hour", 0));
    },
    stop() {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    },
  };
}
