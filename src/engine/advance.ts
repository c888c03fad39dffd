import { abortable, sharedController } from "../core/abortable.ts";
import { messageOf } from "../core/errors.ts";
import type { SDKResultMessage } from "../core/events.ts";
import { uuid } from "../core/ids.ts";
import { copyOf } from "../core/json.ts";
import { textOf } from "../core/messages.ts";
import { ModelError } from "../core/model.ts";
import type { ApprovalRequest } from "../core/permissions.ts";
import type { PermissionMode } from "../core/rules.ts";
import type { Fact, Queued } from "../log/entries.ts";
import type { SessionState } from "../log/state.ts";
import { compact } from "./compaction.ts";
import { fire, heed } from "./hooks.ts";
import { finalText, Limit, modelOf, runLoop } from "./loop.ts";
import { PLAN_MODE_OFF, PLAN_MODE_ON } from "./prompt.ts";
import { endingSoFar } from "./requests.ts";
import { type Agent, isPause, type Session, Stop } from "./session.ts";
import { valueOfAnswer } from "./structured-output.ts";
import { abandon, runSubagent, stalledAgents } from "./subagents.ts";

type Prompt = Extract<Queued, { kind: "prompt" }>;

const SUPERSEDED = "it was superseded by a new prompt.";

/** Acts on the folded log until nothing is left to do, or a turn parks. Whoever changes the queue calls it. */
export async function advance(session: Session): Promise<void> {
  const { state } = session;
  let began = Date.now();
  session.advancing = true;
  try {
    while (!session.closed && (state.turn || state.queue.length > 0 || session.resumeWanted)) {
      session.turnController ??= sharedController();
      const agent = { session, thread: state.main, controller: session.turnController };
      const { turn, queue } = state;
      const next = queue[0];
      began = Date.now();
      if (turn && queue.some((item) => item.kind === "prompt" && item.supersedes === turn.id)) {
        await abandonTurn(session, "superseded", SUPERSEDED);
      } else if (session.resumeWanted && (turn || stalledAgents(session).length > 0)) {
        await runTurn(agent, began);
      } else if (turn && agent.controller.signal.aborted) {
        if (isPause(agent.controller.signal.reason)) break;
        session.turnController = undefined;
        await abandonTurn(session, "interrupted", messageOf(agent.controller.signal.reason));
      } else if (turn || !next) break;
      else if (next.kind === "mode")
        await session.record(modeChange(state, next.mode, session.parts.allowsBypass, next.id));
      else if (next.kind === "model") await session.record({ type: "model", model: next.model, queuedId: next.id });
      else await runTurn(agent, began, next);
    }
  } catch (error) {
    // The log cannot be written, so the turn stays open in it. Only the host can be told.
    if (!session.closed) session.parts.emit(resultOf(state, began, failure(error)));
  } finally {
    session.turnController = undefined;
    session.resumeWanted = false;
    session.advancing = false;
    session.turnOver();
  }
}

/** The host's change of mode. Bypass that an earlier process chose needs its flag again. */
export function modeChange(
  state: SessionState,
  wanted: PermissionMode,
  allowsBypass: boolean,
  queuedId?: string,
): Fact[] {
  const safe = (mode: PermissionMode): PermissionMode =>
    mode === "bypassPermissions" && !allowsBypass ? "default" : mode;
  const mode = safe(wanted);
  const returnTo = mode === "plan" ? safe(state.plan?.returnTo ?? state.mode) : undefined;
  const change: Fact = { type: "mode", mode, returnTo, by: "host", queuedId };
  const leavesPlan = state.mode === "plan" && mode !== "plan" && state.main.messages.length > 0;
  return leavesPlan ? [change, { type: "note", kind: "context", text: PLAN_MODE_OFF }] : [change];
}

export async function abandonTurn(session: Session, outcome: "interrupted" | "superseded", why: string): Promise<void> {
  if (outcome === "interrupted") await session.subagentsDone();
  await abandon(session, [...stalledAgents(session), session.state.main], outcome, why);
  if (session.state.turn) await session.record({ type: "turn_end" });
}

/** Begins a turn with `prompt`, or goes on with the open one. Ends in exactly one result, unless paused. */
async function runTurn(agent: Agent, began: number, prompt?: Prompt): Promise<void> {
  const { session, controller } = agent;
  const { state } = session;
  let fields: Partial<SDKResultMessage>;
  try {
    await (prompt ? beginTurn(agent, prompt) : reopenTurn(session));
    session.resumeWanted = false;
    fields = await work(agent);
  } catch (thrown) {
    const error: unknown = controller.signal.reason ?? thrown;
    if (isPause(error)) throw error;
    if (controller.signal.aborted) {
      session.stop(error instanceof Stop ? error : new Stop("interrupt", messageOf(error)));
      await session.subagentsDone();
    }
    if (prompt && !state.turn)
      await session.record({
        type: "turn",
        id: prompt.id,
        terms: session.parts.terms(),
        withheld: true,
        halt: messageOf(error),
      });
    await abandon(session, [...stalledAgents(session), state.main], "interrupted", messageOf(error));
    if (error instanceof ModelError) session.parts.emit(modelFailure(state, error));
    fields = failure(error);
  }
  // An interrupt that comes too late must still end a parked turn, but must not reach the next one.
  if (fields.subtype !== "approval_pending") session.turnController = undefined;
  await session.record({ type: "turn_end", result: resultOf(state, began, fields) });
}

async function beginTurn(agent: Agent, { id, content }: Prompt): Promise<void> {
  const { session } = agent;
  const terms = session.parts.terms();
  const { agents, main } = session.state;
  if (agents.size > 0 || main.step) await abandon(session, [...stalledAgents(session), main], "superseded", SUPERSEDED);
  const prompt = textOf(content);
  const command = /^\s*\/compact(?:\s|$)/.exec(prompt);
  if (command)
    return session.record({ type: "turn", id, terms, withheld: true, compact: prompt.slice(command[0].length).trim() });

  const said = await fire(agent, "UserPromptSubmit", { prompt });
  const objection = said.block ?? said.halt;
  if (objection !== undefined) throw new Error(objection);
  await session.record({ type: "turn", id, terms });
  await heed(agent, session.state.mode === "plan" ? { context: [...said.context, PLAN_MODE_ON] } : said);
}

function reopenTurn(session: Session): Promise<void> {
  // Only background subagents are left: they get a turn of their own.
  return session.record(
    session.state.turn
      ? { type: "turn_resumed" }
      : { type: "turn", id: uuid(), terms: session.parts.terms(), withheld: true },
  );
}

async function work(agent: Agent): Promise<Partial<SDKResultMessage>> {
  const { session, thread, controller } = agent;
  const { state } = session;
  const { halt, compact: instructions } = state.turn ?? {};
  if (halt !== undefined) throw new Stop("interrupt", halt);
  if (instructions !== undefined) {
    const compacted = await compact(agent, await modelOf(agent), "manual", instructions);
    return { result: compacted ? "The conversation was compacted." : "Nothing was compacted." };
  }

  do {
    const revived = stalledAgents(session);
    for (const child of revived) runSubagent(session, child, controller.signal);
    let outcome = await runLoop(agent);
    while ((session.parts.waitsForSubagents || revived.length > 0) && session.subagents.size > 0) {
      await abortable(session.subagentsDone(), controller.signal);
      if (outcome === "done" && thread.notes.length > 0) outcome = await runLoop(agent);
    }
    controller.signal.throwIfAborted();
    if (outcome === "done" && stalledAgents(session).length === 0) return answerOf(state, controller.signal);
  } while (await takeEndings(session));
  const pending = waitingRequests(session).map(copyOf);
  return {
    subtype: "approval_pending",
    pending,
    result: `Waiting for ${pending.length} ${pending.length === 1 ? "answer" : "answers"}.`,
  };
}

async function answerOf({ main, terms }: SessionState, signal: AbortSignal): Promise<Partial<SDKResultMessage>> {
  const result = finalText(main);
  return terms?.schema
    ? { result, structured_output: await valueOfAnswer(main, result, terms.schema, signal) }
    : { result };
}

function waitingRequests({ state }: Session): ApprovalRequest[] {
  return [...state.requests.values()].flatMap(({ request, during }) => (during ? [] : request));
}

/** A deferred request may have been settled while later ones were asked. Says whether any was. */
async function takeEndings(session: Session): Promise<boolean> {
  let any = false;
  for (const request of waitingRequests(session)) {
    if (!session.subagents.has(request.agentID ?? "") && (await endingSoFar(session, request))) any = true;
  }
  return any;
}

function failure(error: unknown): Partial<SDKResultMessage> {
  const result = messageOf(error);
  return {
    subtype: error instanceof Limit ? error.subtype : "error_during_execution",
    is_error: true,
    result,
    errors: [result],
  };
}

function resultOf(
  { id, tally, main }: SessionState,
  began: number,
  fields: Partial<SDKResultMessage>,
): SDKResultMessage {
  const unanswered = tally.denials.flatMap(({ kind, tool_use_id }) => (kind === "unanswered" ? tool_use_id : []));
  return {
    type: "result",
    subtype: "success",
    is_error: false,
    uuid: uuid(),
    session_id: id,
    num_turns: tally.steps,
    duration_ms: Date.now() - began,
    duration_api_ms: tally.apiMs,
    usage: { ...tally.usage },
    permission_denials: tally.denials.map(({ kind: _, ...denial }) => copyOf(denial)),
    ...(unanswered.length > 0 && { unanswered }),
    stop_reason: fields.is_error ? null : main.stop,
    ...fields,
  } as SDKResultMessage;
}

/** Shown as an assistant message, but no part of the history. */
function modelFailure({ id, model }: SessionState, error: ModelError) {
  const content = [{ type: "text" as const, text: error.message }];
  const message = { id: uuid(), role: "assistant" as const, model: model?.name ?? "none", content };
  return {
    type: "assistant" as const,
    content,
    message,
    error: error.kind,
    uuid: message.id,
    session_id: id,
    parent_tool_use_id: null,
  };
}
