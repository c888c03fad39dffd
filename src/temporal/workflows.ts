import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  proxyActivities,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import { type Activities, type Order, SIGNAL, type WorkflowInput } from "./protocol.ts";

/** Runs while its session has work or is parked. The next prompt starts it again. */
export async function assentSession(input: WorkflowInput): Promise<void> {
  const { session, heartbeatTimeoutMs } = input;
  const { advanceAssentSession: advance } = proxyActivities<Activities>({
    // A turn may take any time. It is the heartbeat that finds a lost worker.
    startToCloseTimeout: "365 days",
    heartbeatTimeout: heartbeatTimeoutMs,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: { initialInterval: "250 ms", maximumInterval: "10 s" },
  });
  let { prompts = [], parked = false } = input;
  let woken = false;
  let interrupted = false;
  let promptedSinceInterrupt = false;
  let running: CancellationScope | undefined;
  /** Reported at the end, so that the prompts behind a refused one still run. */
  let refusal: unknown;

  setHandler(defineSignal<[Order]>(SIGNAL), (order) => {
    if (order === "wake") woken = true;
    else if (order === "interrupt") interrupt();
    else {
      prompts.push(order);
      promptedSinceInterrupt = true;
    }
  });

  function interrupt(): void {
    // A double click must not cost the next prompt too.
    if (interrupted && !promptedSinceInterrupt) return;
    // Unless a turn is parked, the first prompt is the running turn, whether or not a worker has begun it.
    if (interrupted || !parked) prompts.shift();
    interrupted = true;
    promptedSinceInterrupt = false;
    running?.cancel();
  }

  /** Runs the session until its turn ends or parks, and returns the time to its first deadline. */
  async function step(): Promise<number | undefined> {
    // Cleared first: an answer that comes during the activity may be too late for it.
    woken = false;
    const prompt = parked ? undefined : prompts[0];
    const others = (): typeof prompts => prompts.filter((queued) => queued !== prompt);
    running = new CancellationScope();
    try {
      const progress = await running.run(() => advance({ session, prompt }));
      if (progress.promptSent) prompts = others();
      parked = progress.parked;
      return progress.deadlineInMs;
    } catch (error) {
      if (CancellationScope.current().consideredCancelled) throw error;
      if (!interrupted) refusal ??= error;
      prompts = others();
      return undefined;
    }
  }

  async function endTurn(): Promise<void> {
    await CancellationScope.nonCancellable(() => advance({ session, interrupt: true }));
    interrupted = false;
    parked = false;
  }

  try {
    do {
      if (interrupted) await endTurn();
      else if (workflowInfo().continueAsNewSuggested) await continueAsNew({ ...input, prompts, parked });
      else {
        const deadlineInMs = await step();
        const stirred = (): boolean => woken || interrupted;
        if (parked) await (deadlineInMs === undefined ? condition(stirred) : condition(stirred, deadlineInMs));
      }
    } while (parked || interrupted || prompts.length > 0);
  } catch (error) {
    if (isCancellation(error)) await endTurn();
    throw error;
  }
  if (refusal) throw refusal;
}
