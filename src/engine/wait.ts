import { LONGEST_TIMER_MS } from "../core/abortable.ts";
import { messageOf } from "../core/errors.ts";
import { copyOf } from "../core/json.ts";
import type { ApprovalRequest, CanUseTool, Ending, ToolPermissionContext } from "../core/permissions.ts";
import { readAnswer } from "./answers.ts";
import type { Agent } from "./session.ts";
import { isOverdue } from "./settle.ts";

/** Most callbacks answer at once. Only a slower one is worth watching the store for. */
const WATCH_AFTER_MS = 5;

/** The race for one request's ending, between the callback, other processes and the deadline. */
export class Wait {
  /** Undefined if the callback defers. Rejects when the agent is stopped. */
  readonly first: Promise<Ending | undefined>;
  readonly #agent: Agent;
  readonly #request: ApprovalRequest;
  readonly #asking = new AbortController();
  #resolve: ((ending: Ending | undefined | Promise<never>) => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #unwatch: (() => void) | undefined;

  constructor(agent: Agent, request: ApprovalRequest, canUseTool: CanUseTool) {
    this.#agent = agent;
    this.#request = request;
    this.first = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    // By the next tick, a callback that needs nobody has answered, and no timer is made.
    process.nextTick(() => {
      if (this.#resolve) this.#timer = setTimeout(() => this.#watch(), WATCH_AFTER_MS);
    });
    agent.controller.signal.addEventListener("abort", this);
    try {
      // Copies: whatever the callback does to them, the stored input is what runs.
      const given = canUseTool(request.toolName, copyOf(request.input), contextFor(request, this.#asking));
      Promise.resolve(given).then(this.#answered.bind(this), this.#failed.bind(this));
    } catch (error) {
      this.#failed(error);
    }
  }

  /** The agent was stopped. */
  handleEvent(): void {
    const { reason } = this.#agent.controller.signal;
    this.#finish(Promise.reject(reason));
    this.#asking.abort(reason);
  }

  #answered(given: unknown): void {
    try {
      const answer = readAnswer(given, () => this.#agent.session.parts.rules.places);
      this.#finish(
        answer.behavior === "defer" ? undefined : { outcome: "answered", answer, by: "canUseTool", at: Date.now() },
      );
    } catch (error) {
      this.#failed(error);
    }
  }

  #failed(error: unknown): void {
    this.#finish({ outcome: "failed", reason: `The canUseTool callback failed: ${messageOf(error)}`, at: Date.now() });
  }

  #watch(): void {
    const { id, expiresAt } = this.#request;
    this.#timer = undefined;
    this.#unwatch ??= this.#agent.session.parts.store.onEnding(id, (ending) => this.#withdraw(ending));
    if (!this.#resolve) this.#unwatch();
    else if (isOverdue(this.#request)) this.#withdraw({ outcome: "expired", at: Date.now() });
    else if (expiresAt)
      this.#timer = setTimeout(() => this.#watch(), Math.min(expiresAt - Date.now(), LONGEST_TIMER_MS));
  }

  #withdraw(ending: Ending): void {
    if (!this.#resolve) return;
    this.#finish(ending);
    this.#asking.abort(
      new Error(`The request was ${ending.outcome === "answered" ? "answered elsewhere" : ending.outcome}.`),
    );
  }

  /** Only the first call counts. */
  #finish(outcome: Ending | undefined | Promise<never>): void {
    this.#resolve?.(outcome);
    this.#resolve = undefined;
    clearTimeout(this.#timer);
    this.#unwatch?.();
    this.#unwatch = undefined;
    this.#agent.controller.signal.removeEventListener("abort", this);
  }
}

function contextFor(request: ApprovalRequest, asking: AbortController): ToolPermissionContext {
  return {
    // A signal is costly to make, and most callbacks never look at it.
    get signal() {
      return asking.signal;
    },
    toolUseID: request.toolUseID,
    requestId: request.id,
    sessionId: request.sessionId,
    accesses: copyOf(request.accesses),
    suggestions: [...request.suggestions],
    preview: request.preview,
    blockedPath: request.accesses.find((access) => !access.covered && "realPath" in access)?.resource,
    decisionReason: request.reason,
    agentID: request.agentID,
  };
}
