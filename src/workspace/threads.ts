import type { ResourceLimits } from "node:worker_threads";

interface ThreadOptions {
  timeoutMs: number;
  signal?: AbortSignal;
  resourceLimits?: ResourceLimits;
}

/** Under `node --watch`, Node itself posts the names of the files that a thread loads. */
const isNodesOwn = (message: unknown): boolean =>
  typeof message === "object" && message !== null && ("watch:import" in message || "watch:require" in message);

/**
 * Runs the module `file` on a thread of its own, and gives the first message that it posts.
 * Such files bear our name, since in a host's bundle they are looked for among the host's own.
 */
export async function onThread<Result>(file: URL, workerData: unknown, options: ThreadOptions): Promise<Result> {
  const { timeoutMs, signal, resourceLimits } = options;
  const { Worker } = process.getBuiltinModule("worker_threads");
  const worker = new Worker(file, { workerData, execArgv: [], resourceLimits });
  const timer = setTimeout(() => worker.emit("error", new Error("it took too long")), timeoutMs);
  try {
    const messages = process.getBuiltinModule("events").on(worker, "message", { signal, close: ["exit"] });
    for await (const [message] of messages) if (!isNodesOwn(message)) return message;
    throw new Error("it ended with no answer");
  } finally {
    clearTimeout(timer);
    void worker.on("error", () => {}).terminate();
  }
}
