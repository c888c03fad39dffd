import type { Client } from "@temporalio/client";
import { messageOf } from "../core/errors.ts";
import type { Outbox, Store, Wakeup } from "../core/store.ts";
import { AssentError } from "../index.ts";
import { SIGNAL, workflowId } from "./protocol.ts";

export interface RelayOptions {
  store: Store;
  client: Client;
  /** Hears of a delivery that failed and will be tried again. By default it is written to stderr. */
  onError?: ((error: unknown) => void) | undefined;
}

const BATCH = 100;
/** For wakeups that were taken by a relay that then died, or that failed. */
const SWEEP_MS = 1000;

/** Temporal's client keeps the reason in `cause`. */
const warn = (error: unknown): void =>
  console.error(`Assent will try again to wake a session: ${messageOf((error as Error).cause ?? error)}`);

/**
 * Signals a session's workflow when one of its requests is answered, wherever that happened. Run one beside each
 * worker: relays share the work. Resolves to a function that stops it.
 */
export async function relayAnswers({ store, client, onError = warn }: RelayOptions): Promise<() => Promise<void>> {
  const { outbox } = store ?? {};
  if (!outbox)
    throw new AssentError("invalid_option", "Temporal needs a shared store: pass store: postgresStore(url).");
  let wanted = false;
  let stopped = false;
  let draining: Promise<void> | undefined;

  async function drain(outbox: Outbox): Promise<void> {
    while (wanted && !stopped) {
      wanted = false;
      if ((await deliver(outbox, client, onError)) === BATCH) wanted = true;
    }
  }

  const poke = (): void => {
    wanted = true;
    draining ??= drain(outbox)
      .catch(onError)
      .finally(() => {
        draining = undefined;
      });
  };

  const stopWatching = await store.watch((event) => event.type === "settled" && poke());
  const timer = setInterval(poke, SWEEP_MS);
  poke();
  return async () => {
    stopped = true;
    clearInterval(timer);
    stopWatching();
    await draining;
  };
}

/** Returns how many wakeups it took. */
async function deliver(outbox: Outbox, client: Client, onError: (error: unknown) => void): Promise<number> {
  const wakeups = await outbox.take(BATCH);
  const signals = new Map<string, Promise<boolean>>();
  const delivered: string[] = [];
  const wake = async (wakeup: Wakeup): Promise<void> => {
    const id = workflowId(wakeup);
    if (!signals.has(id)) signals.set(id, signal(client, id, onError));
    if (await signals.get(id)) delivered.push(wakeup.requestId);
  };
  await Promise.all(wakeups.map(wake));
  if (delivered.length > 0) await outbox.clear(delivered);
  return wakeups.length;
}

async function signal(client: Client, id: string, onError: (error: unknown) => void): Promise<boolean> {
  try {
    await client.withDeadline(Date.now() + 10_000, () => client.workflow.getHandle(id).signal(SIGNAL, "wake"));
    return true;
  } catch (error) {
    // With no workflow running, the session is not parked on Temporal. By name, as the client may be another copy.
    if ((error as Error).name === "WorkflowNotFoundError") return true;
    onError(error);
    return false;
  }
}
