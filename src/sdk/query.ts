import type { CortexCodeEvent, SDKUserMessage } from "../core/events.ts";
import { EventQueue } from "./event-queue.ts";
import { badOption } from "./options.ts";
import { HostSession } from "./session.ts";
import type { Query, SessionOptions } from "./types.ts";

export interface QueryInput {
  prompt: string | AsyncIterable<SDKUserMessage>;
  options?: SessionOptions | undefined;
}

/** One shot: starts on the first iteration, and closes when the input has ended and every prompt has its result. */
export function query({ prompt, options, ...misplaced }: QueryInput): Query {
  const events = new EventQueue<CortexCodeEvent>();
  const reader = events.reader(close);
  let opening: Promise<HostSession> | undefined;
  let starting: Promise<void> | undefined;
  let failure: { error: unknown } | undefined;
  let openInputs = 0;
  let closed = false;

  function open(): Promise<HostSession> {
    const [stray] = Object.keys(misplaced);
    opening ??= stray
      ? Promise.reject(badOption(`query() takes {prompt, options}. Move "${stray}" into options.`))
      : HostSession.open({ ...options, waitForSubagents: options?.waitForSubagents ?? true }, events);
    return opening;
  }

  async function close(): Promise<void> {
    closed = true;
    await opening?.then((session) => session.close()).catch(() => {});
    events.end();
  }

  async function feed(input: QueryInput["prompt"]): Promise<void> {
    openInputs++;
    try {
      const session = await open();
      for await (const message of typeof input === "object" ? input : [input]) {
        if (closed) break;
        await session.send(message);
      }
    } finally {
      openInputs--;
    }
  }

  async function finish(): Promise<void> {
    await (await open()).idle();
    if (openInputs === 0) await close();
  }

  async function fail(error: unknown): Promise<void> {
    if (!closed) failure = { error };
    await close();
  }

  /** Resolves once a single prompt is queued, so that an interrupt after the first event finds its turn. */
  async function start(): Promise<void> {
    if (closed) return;
    const fed = feed(prompt);
    fed.then(finish).catch(fail);
    await (typeof prompt === "string" ? fed : open()).catch(() => {});
  }

  async function afterEvent(
    next: IteratorResult<CortexCodeEvent, void>,
  ): Promise<IteratorResult<CortexCodeEvent, void>> {
    if (next.done && failure) {
      const { error } = failure;
      failure = undefined;
      throw error;
    }
    // Released before the last result is seen, so that the loop's body can resume the session.
    if (!next.done && typeof prompt === "string" && openInputs === 0 && !(await open()).busy) await close();
    return next;
  }

  const handshake = async () => (await open()).initializationResult();
  return {
    ...reader,
    async next() {
      if (!starting) {
        starting = start();
        await starting;
      }
      const next = await reader.next();
      return next.done || next.value.type === "result" ? afterEvent(next) : next;
    },
    close: () => void reader.return(),
    async streamInput(input) {
      openInputs++;
      starting ??= start();
      await starting;
      openInputs--;
      await feed(input).finally(() => void finish().catch(fail));
    },
    async interrupt() {
      await starting;
      await (await opening)?.interrupt();
    },
    setPermissionMode: async (mode) => (await open()).setPermissionMode(mode),
    setModel: async (model) => (await open()).setModel(model),
    stopTask: async (id) => (await open()).stopTask(id),
    mcpServerStatus: async () => (await open()).mcpServerStatus(),
    setMcpServers: async (servers) => (await open()).setMcpServers(servers),
    toggleMcpServer: async (name, enabled) => (await open()).toggleMcpServer(name, enabled),
    reconnectMcpServer: async (name) => (await open()).reconnectMcpServer(name),
    initializationResult: handshake,
    supportedCommands: async () => (await handshake()).commands,
    supportedModels: async () => (await handshake()).models,
    supportedAgents: async () => (await handshake()).agents,
    accountInfo: async () => (await handshake()).account,
  };
}
