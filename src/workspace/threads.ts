import type { ResourceLimits } from "node:worker_threads";

interface ThreadOptions {
  timeoutMs: number;
  signal?: AbortSignal;
  resourceLimits?: ResourceLimits;
}

/** Runs the module `file` on a thread of its own, and gives the first message that it posts. */
export async function onThread<Result>(file: URL, workerData: unknown, options: ThreadOptions): Promise<Result> {
  const { timeoutMs, signal, resourceLimits } = options;
  const { Worker } = process.getBuiltinModule("worker_threads");
  const worker = new Worker(file, { workerData, execArgv: [], resourceLimits });
  const timer = setTimeout(() => worker.emit("error", new Error("it took too long")), timeoutMs);
  try {
    return (await process.getBuiltinModule("events").once(worker, "message", { signal }))[0];
  } finally {
    clearTimeout(timer);
    void worker.on("error", () => {}).terminate();
  }
}
