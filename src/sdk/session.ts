import { sharedController } from "../core/abortable.ts";
import { AssentError } from "../core/errors.ts";
import type { CortexCodeEvent, SDKUserMessage } from "../core/events.ts";
import type { HookEvent, HookInput } from "../core/hooks.ts";
import { uuid } from "../core/ids.ts";
import type { McpHub, McpServerConfig, McpServerStatus, McpSetServersResult } from "../core/mcp.ts";
import type { AiSdkModel } from "../core/model.ts";
import type { Grant } from "../core/permissions.ts";
import type { PermissionMode } from "../core/rules.ts";
import { advance } from "../engine/advance.ts";
import { fire, heed } from "../engine/hooks.ts";
import { type Agent, type Session, Stop } from "../engine/session.ts";
import { stopSubagent } from "../engine/subagents.ts";
import type { Queued } from "../log/entries.ts";
import { hasUnfinishedWork, unfinishedAgents } from "../log/state.ts";
import { type EventQueue, Reader } from "./event-queue.ts";
import { initEvent, initializationResult } from "./handshake.ts";
import { type Opened, openSession } from "./open.ts";
import { badOption, checkMode, checkOptions } from "./options.ts";
import { readPrompt } from "./prompts.ts";
import { requireResumable } from "./resumable.ts";
import { SessionEvents } from "./session-events.ts";
import type { CortexCodeSession, QueryInitializationResult, SessionOptions } from "./types.ts";

const BYPASS_WARNING =
  'Under bypassPermissions every tool runs, not only those in allowedTools. To limit the agent, use "tools" or "disallowedTools".';

const CLOSED = new Stop("pause", "The session was closed.");

export function createCortexCodeSession(options?: SessionOptions): Promise<CortexCodeSession> {
  return HostSession.open(options, new SessionEvents());
}

/** A session as its host holds it: each call changes the log, in call order, and sets the engine going. */
export class HostSession implements CortexCodeSession {
  readonly pid = process.pid;
  readonly #opened: Opened;
  readonly #engine: Session;
  readonly #events: EventQueue<CortexCodeEvent>;
  /** Prompts that an earlier process left queued, which closing this one must not drop. */
  readonly #inherited: readonly string[];
  #calls: Promise<unknown> = Promise.resolve();
  #advancing: Promise<void> | undefined;
  #closing: Promise<void> | undefined;
  #stopListening: (() => void) | undefined;
  /** The `abortController` fired before the first turn. */
  #abortedEarly = false;
  #started = false;
  #resumesToCome = 0;

  static async open(
    given: SessionOptions | undefined,

    events: EventQueue<CortexCodeEvent>,
  ): Promise<HostSession> {
    const options = checkOptions(given);
    const { stderr } = options;
    const early: string[] = [];
    let ready = false;
    const warn = (data: string): void => {
      if (!ready) return void early.push(data);
      events.push({ type: "stderr", data });
      try {
        stderr?.(data);
      } catch {
        // A broken logger must not break the turn, and the event is already out.
      }
    };
    const opened = await openSession(options, { warn, emit: (event) => events.push(event) });
    const session = new HostSession(opened, events, options.abortController?.signal);
    events.push(await initEvent(opened, session.#main(), options));
    ready = true;
    for (const warning of early.splice(0)) warn(warning);
    session.#warnOfBypass(opened.engine.state.mode);
    try {
      if (!opened.resumed) await session.#tellHooks("Setup", { trigger: "init" });
      await session.#tellHooks("SessionStart", { source: opened.resumed ? "resume" : "startup" });
    } catch (error) {
      await session.close();
      throw error;
    }
    return session;
  }

  private constructor(opened: Opened, events: EventQueue<CortexCodeEvent>, signal: AbortSignal | undefined) {
    this.#opened = opened;
    this.#engine = opened.engine;
    this.#events = events;
    this.#inherited = opened.engine.state.queue.map(({ id }) => id);
    if (!signal) return;
    const onAbort = (): void => {
      this.#abortedEarly = !this.#started;
      void this.interrupt();
    };
    this.#abortedEarly = signal.aborted;
    signal.addEventListener("abort", onAbort);
    this.#stopListening = () => signal.removeEventListener("abort", onAbort);
  }

  get sessionId(): string {
    return this.#engine.state.id;
  }

  /** A turn is running, or is next in the queue. */
  get busy(): boolean {
    const { turn, queue } = this.#engine.state;
    return turn ? !turn.parked && this.#engine.advancing : queue.length > 0;
  }

  stream(): AsyncGenerator<CortexCodeEvent, void> {
    return new Reader(this.#events);
  }

  async send(prompt: string | SDKUserMessage): Promise<void> {
    const { id, content } = readPrompt(prompt);
    // Decided now: a prompt sent while the turn still ran waits behind it, even if it parks a moment later.
    const stalledAtCall = this.#stalledTurn();
    await this.#inOrder(async (recovered) => {
      const item = {
        id,
        kind: "prompt" as const,
        content,
        supersedes: recovered ? this.#stalledTurn() : stalledAtCall,
      };
      if (!this.#engine.state.usedIds.has(id)) await this.#engine.record({ type: "queued", item });
      this.#begin();
    });
  }

  async resumeTurn(): Promise<void> {
    const engine = this.#engine;
    this.#resumesToCome++;
    await this.#inOrder(() => {
      requireResumable(engine);
      engine.resumeWanted = true;
      this.#begin();
    }).finally(() => this.#resumesToCome--);
  }

  async setPermissionMode(mode: PermissionMode): Promise<void> {
    checkMode(mode, this.#engine.parts.allowsBypass);
    this.#warnOfBypass(mode);
    await this.#inOrder(() => this.#queueSetting({ id: uuid(), kind: "mode", mode }));
  }

  setModel(model?: string | AiSdkModel | null): Promise<void> {
    return this.#inOrder(async () =>
      this.#queueSetting({ id: uuid(), kind: "model", model: await this.#opened.models.choose(model ?? undefined) }),
    );
  }

  async interrupt(): Promise<void> {
    const engine = this.#engine;
    await this.#calls;
    if (engine.closed || engine.failure) return;
    if (!engine.advancing && !engine.state.turn) {
      const background = unfinishedAgents(engine.state).filter(({ agent }) => agent?.background);
      return void (await Promise.all(background.map(({ id }) => stopSubagent(engine, id as string))));
    }
    const over = new Promise<void>((resolve) => engine.onTurnOver.push(resolve));
    this.#stopTurn();
    this.#advance();
    await over;
  }

  async stopTask(taskId: string): Promise<void> {
    await this.#inOrder(() => {});
    await stopSubagent(this.#engine, taskId);
  }

  async idle(): Promise<{ unfinished: boolean }> {
    const engine = this.#engine;
    let calls: unknown;
    while (calls !== this.#calls || engine.advancing || engine.subagents.size > 0) {
      calls = this.#calls;
      await calls;
      await (engine.advancing ? this.#advancing : engine.subagentsDone());
    }
    // After a failed write the state may show an end that the log lacks.
    return { unfinished: engine.failure !== undefined || hasUnfinishedWork(engine.state) };
  }

  async grants(): Promise<Grant[]> {
    const { state, parts, project } = this.#engine;
    return structuredClone([...state.grants, ...(await parts.store.grants(project))]);
  }

  revokeGrant(rule: string): Promise<boolean> {
    const engine = this.#engine;
    return this.#inOrder(async () => {
      const inSession = engine.state.grants.some((grant) => grant.rule === rule);
      if (inSession) await engine.record({ type: "revoke", rule });
      const inProject = await engine.parts.store.revoke(engine.project, rule);
      await engine.refreshGrants();
      return inSession || inProject;
    });
  }

  initializationResult(): Promise<QueryInitializationResult> {
    return initializationResult(this.#opened);
  }

  async mcpServerStatus(): Promise<McpServerStatus[]> {
    return this.#opened.servers.hub?.status() ?? [];
  }

  setMcpServers(servers: Record<string, McpServerConfig>): Promise<McpSetServersResult> {
    return this.#withHub((hub) => hub.set(servers));
  }

  toggleMcpServer(name: string, enabled: boolean): Promise<void> {
    return this.#withHub((hub) => hub.toggle(name, enabled));
  }

  reconnectMcpServer(name: string): Promise<void> {
    return this.#withHub((hub) => hub.reconnect(name));
  }

  async close(options?: { finishCalls?: boolean | undefined }): Promise<void> {
    if (options?.finishCalls) {
      this.#engine.windingDown = true;
      await Promise.all(this.#engine.runningCalls);
    }
    this.#closing ??= this.#shutDown();
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #shutDown(): Promise<void> {
    const engine = this.#engine;
    const { parts } = engine;
    engine.closed = true;
    if (engine.advancing || engine.subagents.size + engine.lateWaits.size > 0) engine.stop(CLOSED);
    this.#stopListening?.();
    await this.idle();
    // A store that fails here has lost nothing: the log is resumable as it stands.
    await Promise.allSettled([
      engine.record([]),
      this.#dropPrompts(),
      this.#tellHooks("SessionEnd", { reason: "close" }),
    ]);
    await Promise.allSettled([parts.lease.release(), parts.shell.close(), this.#opened.servers.close()]);
    this.#events.end();
  }

  /** Prompts behind a request keep waiting with it. */
  async #dropPrompts(): Promise<void> {
    const { state, parts } = this.#engine;
    const inherited = new Set(this.#inherited);
    const ids = state.queue.flatMap((item) => (item.kind === "prompt" && !inherited.has(item.id) ? item.id : []));
    if (ids.length === 0 || this.#engine.failure || state.requests.size > 0 || state.turn?.parked) return;
    parts.warn(
      `close() dropped ${ids.length} queued ${ids.length === 1 ? "prompt" : "prompts"}. Read each result, or await idle(), before closing.`,
    );
    await this.#engine.record({ type: "dropped", ids });
  }

  #requireOpen(): void {
    if (this.#engine.closed)
      throw new AssentError("session_closed", "This session is closed. Open it again with the resume option.");
  }

  /** Calls take effect in the order they were made, awaited or not. */
  async #inOrder<T>(action: (recovered: boolean) => T | Promise<T>): Promise<T> {
    this.#requireOpen();
    const result = this.#calls.then(async () => {
      const engine = this.#engine;
      if (!engine.failure) return action(false);
      await Promise.all([this.#advancing, engine.subagentsDone()]);
      await engine.recover();
      return action(true);
    });
    this.#calls = result.catch(() => {});
    return result.catch((error: unknown) => Promise.reject(error instanceof Stop ? (error.cause ?? error) : error));
  }

  async #queueSetting(item: Queued): Promise<void> {
    await this.#engine.record({ type: "queued", item });
    // Prompts that an earlier process left behind wait for a send or a resume.
    if (this.#started || !hasUnfinishedWork(this.#engine.state)) this.#advance();
  }

  #stalledTurn(): string | undefined {
    const { state, advancing, resumeWanted } = this.#engine;
    return !resumeWanted && this.#resumesToCome === 0 && (state.turn?.parked || !advancing)
      ? state.turn?.id
      : undefined;
  }

  #begin(): void {
    if (this.#abortedEarly) {
      this.#engine.turnController ??= sharedController();
      this.#stopTurn();
    }
    this.#abortedEarly = false;
    this.#started = true;
    this.#advance();
  }

  #advance(): void {
    if (!this.#engine.advancing) this.#advancing = advance(this.#engine);
  }

  #stopTurn(): void {
    if (!this.#engine.advancing) this.#engine.turnController = sharedController();
    this.#engine.stop(new Stop("interrupt", "Interrupted by the user."));
  }

  /** Outside the order of calls: a slow server must not hold up an interrupt. */
  async #withHub<T>(action: (hub: McpHub) => Promise<T>): Promise<T> {
    this.#requireOpen();
    if (this.#engine.state.config.noMcp) throw badOption("This session has noMcp set, so it takes no MCP servers.");
    return action(await this.#opened.servers.open());
  }

  #main(): Agent {
    return { session: this.#engine, thread: this.#engine.state.main, controller: new AbortController() };
  }

  async #tellHooks(event: HookEvent, fields: Partial<HookInput>): Promise<void> {
    if (!this.#engine.parts.hooks[event]) return;
    const main = this.#main();
    await heed(main, await fire(main, event, fields, fields.source));
  }

  #warnOfBypass(mode: PermissionMode): void {
    const { state, parts } = this.#engine;
    if (mode === "bypassPermissions" && state.config.allowedTools?.length) parts.warn(BYPASS_WARNING);
  }
}
