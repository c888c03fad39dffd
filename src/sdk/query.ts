import type { CortexCodeEvent, SDKUserMessage } from "../core/events.ts";
import type { McpServerConfig, McpServerStatus, McpSetServersResult } from "../core/mcp.ts";
import type { AiSdkModel } from "../core/model.ts";
import type { PermissionMode } from "../core/rules.ts";
import { type EventQueue, Reader } from "./event-queue.ts";
import { badOption } from "./options.ts";
import { HostSession } from "./session.ts";
import { SessionEvents } from "./session-events.ts";
import type {
  AccountInfo,
  AgentInfo,
  ModelInfo,
  Query,
  QueryInitializationResult,
  SessionOptions,
  SlashCommand,
} from "./types.ts";

export interface QueryInput {
  prompt: string | AsyncIterable<SDKUserMessage>;
  options?: SessionOptions | undefined;
}

type Next = IteratorResult<CortexCodeEvent, void>;

/** One shot: starts on the first iteration, and closes when the input has ended and every prompt has its result. */
export function query(input: QueryInput): Query {
  return new OneShot(input, new SessionEvents());
}

class OneShot extends Reader<CortexCodeEvent> implements Query {
  readonly #input: QueryInput;
  readonly #events: EventQueue<CortexCodeEvent>;
  #opening: Promise<HostSession> | undefined;
  #starting: Promise<void> | undefined;
  #failure: { error: unknown } | undefined;
  #openInputs = 0;
  #closed = false;

  constructor(input: QueryInput, events: EventQueue<CortexCodeEvent>) {
    super(events);
    this.#input = { ...input };
    this.#events = events;
  }

  override next(): Promise<Next> {
    if (this.#starting) return super.next();
    this.#starting = this.#start();
    return this.#starting.then(() => super.next());
  }

  protected override pass(next: Next): Promise<Next> {
    return next.done || next.value.type === "result" ? this.#passLast(next) : super.pass(next);
  }

  override async return(): Promise<Next> {
    const [done] = await Promise.all([super.return(), this.#close()]);
    return done;
  }

  close(): void {
    void this.return();
  }

  async streamInput(prompts: AsyncIterable<SDKUserMessage>): Promise<void> {
    this.#starting ??= this.#start();
    await this.#feed(prompts, this.#starting).finally(() => this.#closeWhenIdle());
  }

  async interrupt(): Promise<void> {
    await this.#starting;
    await (await this.#opening)?.interrupt();
  }

  async setPermissionMode(mode: PermissionMode): Promise<void> {
    return (await this.#open()).setPermissionMode(mode);
  }

  async setModel(model?: string | AiSdkModel | null): Promise<void> {
    return (await this.#open()).setModel(model);
  }

  async stopTask(taskId: string): Promise<void> {
    return (await this.#open()).stopTask(taskId);
  }

  async mcpServerStatus(): Promise<McpServerStatus[]> {
    return (await this.#open()).mcpServerStatus();
  }

  async setMcpServers(servers: Record<string, McpServerConfig>): Promise<McpSetServersResult> {
    return (await this.#open()).setMcpServers(servers);
  }

  async toggleMcpServer(name: string, enabled: boolean): Promise<void> {
    return (await this.#open()).toggleMcpServer(name, enabled);
  }

  async reconnectMcpServer(name: string): Promise<void> {
    return (await this.#open()).reconnectMcpServer(name);
  }

  async initializationResult(): Promise<QueryInitializationResult> {
    return (await this.#open()).initializationResult();
  }

  async supportedCommands(): Promise<SlashCommand[]> {
    return (await this.initializationResult()).commands;
  }

  async supportedModels(): Promise<ModelInfo[]> {
    return (await this.initializationResult()).models;
  }

  async supportedAgents(): Promise<AgentInfo[]> {
    return (await this.initializationResult()).agents;
  }

  async accountInfo(): Promise<AccountInfo> {
    return (await this.initializationResult()).account;
  }

  #open(): Promise<HostSession> {
    const { prompt: _, options, ...misplaced } = this.#input;
    const [stray] = Object.keys(misplaced);
    this.#opening ??= stray
      ? Promise.reject(badOption(`query() takes {prompt, options}. Move "${stray}" into options.`))
      : HostSession.open({ ...options, waitForSubagents: options?.waitForSubagents ?? true }, this.#events);
    return this.#opening;
  }

  /** Resolves once a single prompt is queued, so that an interrupt after the first event finds its turn. */
  async #start(): Promise<void> {
    if (this.#closed) return;
    const { prompt } = this.#input;
    const fed = this.#feed(prompt);
    fed.then(
      () => this.#closeWhenIdle(),
      (error: unknown) => {
        if (!this.#closed) this.#failure = { error };
        return this.#close();
      },
    );
    await (typeof prompt === "string" ? fed : this.#open()).catch(() => {});
  }

  async #feed(input: QueryInput["prompt"], after?: Promise<void>): Promise<void> {
    this.#openInputs++;
    try {
      const [session] = await Promise.all([this.#open(), after]);
      for await (const message of typeof input === "object" ? input : [input]) {
        if (this.#closed) break;
        await session.send(message);
      }
    } finally {
      this.#openInputs--;
    }
  }

  #closeWhenIdle(): void {
    const closeIfFed = (): unknown => this.#openInputs === 0 && this.#close();
    this.#opening?.then((session) => session.idle()).then(closeIfFed, closeIfFed);
  }

  async #close(): Promise<void> {
    this.#closed = true;
    await this.#opening?.then((session) => session.close()).catch(() => {});
    this.#events.end();
  }

  async #passLast(next: Next): Promise<Next> {
    const failure = next.done && this.#failure;
    if (failure) {
      this.#failure = undefined;
      throw failure.error;
    }
    // Released before the last result is seen, so that the loop's body can resume the session.
    const single = typeof this.#input.prompt === "string" && this.#openInputs === 0;
    if (!next.done && single && !(await this.#open()).busy) await this.#close();
    return next;
  }
}
