import type { AgentDefinition } from "../core/agents.ts";
import type { Environment } from "../core/environment.ts";
import { AssentError, messageOf } from "../core/errors.ts";
import type { CortexCodeEvent } from "../core/events.ts";
import type { Model } from "../core/model.ts";
import type { CanUseTool } from "../core/permissions.ts";
import type { Rules } from "../core/rules.ts";
import type { Lease, Project, Store } from "../core/store.ts";
import type { Shell } from "../core/tool.ts";
import type { Entry, Fact, ModelChoice, TurnTerms } from "../log/entries.ts";
import { eventsOf } from "../log/events.ts";
import { apply, fold } from "../log/fold.ts";
import type { SessionState, Thread } from "../log/state.ts";
import { pace } from "../workspace/pace.ts";
import type { GatedTool } from "./gated-tool.ts";
import { GrantedRules } from "./grants.ts";
import type { HookTable } from "./hooks.ts";

/** What the engine is given. All that must outlive the process is in `state`, which only facts change. */
export interface SessionParts {
  state: SessionState;
  store: Store;
  lease: Lease;
  env: Environment;
  /** From options and settings; grants come on top. */
  rules: Rules;
  hooks: HookTable;
  shell: Shell;
  agents: Record<string, AgentDefinition>;
  /** The folder, the date and the project's instructions. */
  surroundings: string;
  canUseTool: CanUseTool | undefined;
  allowsBypass: boolean;
  streamsPartials: boolean;
  waitsForSubagents: boolean;
  /** Every tool that exists, offered or not. The same array until one comes or goes. */
  tools(): readonly GatedTool[];
  model(choice: ModelChoice | undefined): Promise<Model>;
  terms(): TurnTerms;
  emit(event: CortexCodeEvent): void;
  warn(text: string): void;
}

/** Why work was stopped. After a `pause` (close, a failing store) the log stays as it is, ready to resume. */
export class Stop extends Error {
  readonly kind: "interrupt" | "pause";

  constructor(kind: Stop["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

export const isPause = (error: unknown): boolean => error instanceof Stop && error.kind === "pause";

/** A thread that is being worked on. */
export interface Agent {
  session: Session;
  thread: Thread;
  controller: AbortController;
}

export class Session {
  readonly parts: SessionParts;
  readonly state: SessionState;
  /** The queue is being worked on. */
  advancing = false;
  turnController: AbortController | undefined;
  /** `resumeTurn()` was called, and its turn has not been picked up yet. */
  resumeWanted = false;
  closed = false;
  /** It is about to close: calls that run may finish, and no other starts. */
  windingDown = false;
  /** Those that a resume could not take up again. */
  readonly runningCalls = new Set<Promise<void>>();
  readonly subagents = new Map<string, { controller: AbortController; done: Promise<void> }>();
  /** Waits for answers that may outlast their turn: a background command's connections. */
  readonly lateWaits = new Set<AbortController>();
  /** Each is called once, when the turn has ended or paused. */
  readonly onTurnOver: (() => void)[] = [];
  /** Set once the store has failed. The state may then be ahead of the log, until `recover`. */
  failure: Stop | undefined;
  /** Rejected for good once a write has failed, so that the log never has a gap. */
  #written: Promise<void> = Promise.resolve();
  #staged: { entry: Entry; events: readonly CortexCodeEvent[] }[] = [];
  #granted: GrantedRules | undefined;
  #looksBegun = 0;
  #lookTaken = 0;

  constructor(parts: SessionParts) {
    this.parts = parts;
    this.state = parts.state;
  }

  get project(): Project {
    return { cwd: this.parts.rules.places.cwd.realPath, tenant: this.state.tenant };
  }

  /** The rules with the session's and the project's grants. */
  get rules(): Rules {
    const { grants } = this.state;
    if (grants.length === 0 && !this.#granted) return this.parts.rules;
    this.#granted ??= new GrantedRules(this.parts.rules, []);
    return this.#granted.with(grants);
  }

  /** Another process may have granted or revoked something. */
  async refreshGrants(): Promise<void> {
    const look = ++this.#looksBegun;
    const now = await this.stored(this.parts.store.grants(this.project));
    // A slow look must not bring back what a later one found revoked.
    if (look < this.#lookTaken) return;
    this.#lookTaken = look;
    const known = this.#granted?.project ?? [];
    if (now.length !== known.length || now.some(({ rule }, index) => rule !== known[index]?.rule))
      this.#granted = new GrantedRules(this.parts.rules, now);
  }

  /**
   * Changes the state, and leaves the write to the next `record`. For a fact that a crash may lose, since the next
   * pass would find it again. One that does not fit the state is never stored.
   */
  stage(fact: Fact): void {
    if (this.failure) throw this.failure;
    const entry: Entry = Object.assign(fact, { at: Date.now() });
    try {
      const events = eventsOf(entry, this.state, this.parts.lease.path);
      apply(this.state, entry);
      this.#staged.push({ entry, events });
    } catch (error) {
      throw this.#fail(error);
    }
  }

  /** The state changes at once, but act on it only once this resolves. */
  async record(facts: Fact | readonly Fact[], options?: { sync: boolean }): Promise<void> {
    if (this.failure) throw this.failure;
    for (const fact of Array.isArray(facts) ? facts : [facts]) this.stage(fact);
    const staged = this.#staged;
    if (staged.length === 0) return;
    this.#staged = [];
    const { lease, emit } = this.parts;
    const entries = staged.map(({ entry }) => entry);
    this.#written = this.#written.then(() => lease.append(entries, options));
    try {
      await this.#written;
    } catch (error) {
      throw this.#fail(error);
    }
    for (const { events } of staged) for (const event of events) emit(event);
    if (entries.at(-1)?.type === "turn_end") this.turnOver();
    await pace();
  }

  /** After a failure, and once all work has stopped: only the log knows whether the failed write landed. */
  async recover(): Promise<void> {
    const { parts } = this;
    await parts.lease.release().catch(() => {});
    const { lease, entries } = await parts.store.open(this.state.id);
    parts.lease = lease;
    const { config } = this.state;
    Object.assign(this.state, fold(entries));
    this.#written = Promise.resolve();
    this.#staged = [];
    this.failure = undefined;
    await this.record({ type: "config", config });
  }

  turnOver(): void {
    for (const listener of this.onTurnOver.splice(0)) listener();
  }

  subagentsDone(): Promise<unknown> {
    return Promise.all([...this.subagents.values()].map(({ done }) => done));
  }

  stored<T>(operation: Promise<T>): Promise<T> {
    return operation.catch((error: unknown) => Promise.reject(this.#fail(error)));
  }

  /** Nothing may go on unrecorded, so a store that fails pauses all work. */
  #fail(error: unknown): Stop {
    if (!this.failure) {
      this.failure = new Stop(
        "pause",
        error instanceof AssentError ? error.message : `The store failed: ${messageOf(error)}`,
      );
      this.failure.cause = error;
      // A turn says so in its result.
      if (!this.advancing) this.parts.warn(this.failure.message);
    }
    this.stop(this.failure);
    return this.failure;
  }

  /** Stops the turn, every subagent and every wait. */
  stop(reason: Stop): void {
    this.turnController?.abort(reason);
    for (const { controller } of this.subagents.values()) controller.abort(reason);
    for (const controller of this.lateWaits) controller.abort(reason);
  }
}

/** Ends the agent's work, and the turn that it belongs to. */
export function halt({ session, controller }: Agent, why: string): Stop {
  const stop = new Stop("interrupt", why);
  controller.abort(stop);
  session.stop(stop);
  return stop;
}
