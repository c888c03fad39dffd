import { AssentError, messageOf } from "../core/errors.ts";
import type { Arguments } from "../core/messages.ts";
import {
  type Approvals,
  type CortexCodeSession,
  createPolicy,
  createSession,
  openApprovals,
  type Policy,
  type SDKUserMessage,
  type SessionOptions,
} from "../index.ts";
import { Client } from "./client.ts";
import { HANDSHAKE, optionsOf } from "./handshake.ts";
import { assertMessage, assertShape, type ClientMessage, entryOf, type RequestId, withoutNulls } from "./messages.ts";
import type { Output } from "./output.ts";
import { type Context, REQUESTS } from "./requests.ts";

const decoder = new TextDecoder("utf-8", { fatal: true });
const ignore = (): void => {};

/** Turns a client's lines into calls of the library, and a session's events into lines. */
export class Server {
  readonly #output: Output;
  readonly #client: Client;
  readonly #flags: SessionOptions;
  readonly #askClient: boolean;
  readonly #onStartFailed: () => void;
  /** Prompts and requests start in the order that they came. Replies to our own requests never wait here. */
  #queue = Promise.resolve();
  readonly #running = new Map<AbortController, { id: RequestId; done: Promise<void> }>();
  #options: Promise<SessionOptions> | undefined;
  #session: Promise<CortexCodeSession> | undefined;
  #policy: Promise<Policy> | undefined;
  #approvals: Promise<Approvals> | undefined;
  #forwarding: Promise<void> | undefined;
  #midTurn = false;
  #closed = false;

  constructor(output: Output, flags: SessionOptions, askClient: boolean, onStartFailed: () => void) {
    this.#output = output;
    this.#client = new Client(output);
    this.#flags = flags;
    this.#askClient = askClient;
    this.#onStartFailed = onStartFailed;
  }

  receive(line: Buffer): void {
    let value: Arguments | undefined;
    try {
      const text = decoder.decode(line);
      if (!/\S/.test(text)) return;
      value = JSON.parse(text);
      assertMessage(value);
      this.#dispatch(value);
    } catch (error) {
      // Whoever waits on this line must not wait for ever.
      if (value?.type === "control_response") {
        this.#client.receive({ subtype: "error", request_id: value.response?.request_id, error: messageOf(error) });
      }
      const id = value?.type === "control_request" && /^(string|number)$/.test(typeof value.request_id);
      const cause = value === undefined ? `A line is no JSON in UTF-8: ${messageOf(error)}` : error;
      this.refuse(id ? value?.request_id : null, cause);
    }
  }

  /** `id` is null for a line that was no request. */
  refuse(id: RequestId | null, error: unknown): void {
    const code = error instanceof AssentError ? error.code : undefined;
    const response = { subtype: "error", request_id: id, error: messageOf(error), code };
    this.#output.write({ type: "control_response", response });
  }

  /** A further line is sure to come: a turn's result, or the withdrawal of a request. */
  get owesLine(): boolean {
    return this.#midTurn || this.#client.waiting;
  }

  /** Nothing more will be read, so whatever waits for the client's reply fails. */
  stopAsking(): void {
    this.#client.silence();
  }

  /** Resolves once every line so far is dealt with, and every turn has ended or parked. */
  async finish(): Promise<void> {
    await this.#queue;
    for (const controller of this.#running.keys()) controller.abort();
    await Promise.all([...this.#running.values()].map(({ done }) => done));
    await (await this.#session?.catch(ignore))?.idle();
    await this.#output.afterEvents();
  }

  /** Stops running work. Requests that wait for an answer stay in the store. */
  async close(): Promise<void> {
    this.#closed = true;
    await (await this.#session?.catch(ignore))?.close();
    await (await this.#approvals?.catch(ignore))?.close();
  }

  #dispatch(message: ClientMessage): void {
    if (message.type === "control_response") this.#client.receive(message.response);
    else if (message.type === "user") this.#enqueue(null, () => this.#send(message));
    else if (message.type === "control_cancel_request") this.#enqueue(null, () => this.#cancel(message.request_id));
    else if (message.type === "control_request") {
      const { request_id: id, request } = message;
      this.#enqueue(id, () =>
        request.subtype === "initialize" ? this.#initialize(id, request) : this.#run(id, request),
      );
    }
  }

  #enqueue(id: RequestId | null, step: () => Promise<void> | void): void {
    this.#queue = this.#queue.then(() => (this.#closed ? undefined : step())).catch((error) => this.refuse(id, error));
  }

  #reply(id: RequestId, response: object): void {
    this.#output.write({ type: "control_response", response: { subtype: "success", request_id: id, response } });
  }

  async #initialize(id: RequestId, handshake: Arguments): Promise<void> {
    if (this.#options) throw new Error("initialize must be the first message, and may come only once.");
    await this.#starting(async () => {
      // Going on after a refused handshake would run prompts without its hooks and rules.
      assertShape("initialize request", handshake, HANDSHAKE);
      await this.#configure(handshake);
    });
    if (handshake.session === false) return this.#reply(id, {});
    const session = await this.#openSession();
    this.#reply(id, { ...(await session.initializationResult()), session_id: session.sessionId });
    this.#forwarding = this.#forward(session);
  }

  async #send({ message, uuid }: SDKUserMessage): Promise<void> {
    const session = await this.#liveSession();
    await session.send({ type: "user", message: { role: "user", content: message.content }, ...(uuid && { uuid }) });
  }

  async #run(id: RequestId, request: Arguments): Promise<void> {
    const { shape, queued, run } = entryOf(REQUESTS, "request subtype", request.subtype);
    assertShape(`${request.subtype} request`, request, shape);
    const controller = new AbortController();
    const done = run(withoutNulls(request), await this.#context(id, controller.signal))
      .then(async (response) => {
        await this.#output.afterEvents();
        this.#reply(id, response ?? {});
      })
      .catch((error) => this.refuse(id, error))
      .finally(() => this.#running.delete(controller));
    this.#running.set(controller, { id, done });
    if (queued) await done;
  }

  #cancel(withdrawn: RequestId): void {
    for (const [controller, { id }] of this.#running) if (id === withdrawn) controller.abort();
  }

  async #context(id: RequestId, signal: AbortSignal): Promise<Context> {
    const options = await this.#configure({});
    const store = { store: options.store, tenant: options.tenant, env: options.env };
    return {
      client: this.#client,
      options,
      store,
      signal,
      session: () => this.#liveSession(),
      policy: () => (this.#policy ??= createPolicy(options)),
      approvals: () => (this.#approvals ??= openApprovals(store)),
      report: async (event) => {
        this.#output.write({ type: "approval_event", request_id: id, event });
        await this.#output.backlog;
      },
    };
  }

  /** The first call settles the options. */
  #configure(handshake: Arguments): Promise<SessionOptions> {
    const sdkManagedPermissions = this.#askClient || handshake.sdkManagedPermissions;
    this.#options ??= optionsOf(this.#client, this.#flags, { ...handshake, sdkManagedPermissions });
    return this.#options;
  }

  #openSession(): Promise<CortexCodeSession> {
    this.#session ??= this.#starting(async () => createSession(await this.#configure({})));
    return this.#session;
  }

  async #liveSession(): Promise<CortexCodeSession> {
    const session = await this.#openSession();
    this.#forwarding ??= this.#forward(session);
    return session;
  }

  /** If `step` fails, its line gets the error and the process ends. */
  async #starting<Result>(step: () => Promise<Result>): Promise<Result> {
    try {
      return await step();
    } catch (error) {
      this.#closed = true;
      console.error(messageOf(error));
      setImmediate(this.#onStartFailed);
      throw error;
    }
  }

  async #forward(session: CortexCodeSession): Promise<void> {
    for await (const event of session.stream()) {
      if (event.type === "stderr") console.error(event.data);
      else this.#output.write(event);
      if (event.type === "result") this.#midTurn = false;
      else if (event.type === "assistant" && event.parent_tool_use_id === null) this.#midTurn = true;
      const { backlog } = this.#output;
      if (backlog) await backlog;
    }
  }
}
