import type { JudgedAccess } from "../core/access.ts";
import { messageOf } from "../core/errors.ts";
import type { Arguments } from "../core/messages.ts";
import { didYouMean } from "../core/nearest.ts";
import type { ApprovalRequest, Ending } from "../core/permissions.ts";
import type { Situation, Verdict } from "../core/rules.ts";
import type { Prepared } from "../core/tool.ts";
import { OUTCOME_UNKNOWN } from "../log/closing.ts";
import type { CallState } from "../log/state.ts";
import { currentHash } from "../workspace/hash.ts";
import { schemaProblems } from "../workspace/long-jobs.ts";
import { changedInput, shownInput } from "./answers.ts";
import { ask } from "./ask.ts";
import type { GatedTool } from "./gated-tool.ts";
import { fire, heed } from "./hooks.ts";
import { judge, offeredTools, prepareContext, rulesOf } from "./judge.ts";
import { denied, invalid, isRefusal, type Refusal, refusalFor, stale } from "./refusals.ts";
import { type Asked, awaitEnding, endingSoFar, endRequest } from "./requests.ts";
import { type Agent, Stop } from "./session.ts";

/** Exactly what may run. */
export interface Cleared {
  tool: GatedTool;
  input: Arguments;
  prepared: Prepared;
}

interface Judged extends Cleared {
  verdict: Verdict;
  hook: Situation["hook"];
}

/**
 * The way of every call, at every depth, short of running it. All that it learns is logged, so a later
 * pass, in any process, picks up where this one stopped. A call that is `held` behind a parked one is
 * judged and asked, but not cleared.
 */
export async function passGate(
  agent: Agent,
  call: CallState,
  tool: GatedTool | undefined,
  held: boolean,
): Promise<Cleared | Refusal | "parked"> {
  if (call.started && !tool?.resumable) return { outcome: "unknown", content: OUTCOME_UNKNOWN };
  if (!tool) return noSuchTool(agent, call.block.name);
  try {
    if (call.started)
      return { tool, input: call.input, prepared: await tool.prepare(call.input, prepareContext(agent)) };

    // 1 to 4: validate, hooks, prepare, decide. Once asked, a call is bound to the input that was shown.
    const judged = await examine(agent, call, tool, call.request && call.input);
    if (isRefusal(judged)) return judged;
    if (judged.verdict.behavior === "allow" && !call.request) return held ? "parked" : judged;

    // 5: ask.
    const asked = await (call.request
      ? askAgain(agent, call.request, call.ending, judged.verdict)
      : askFirst(agent, call, judged, held));
    if (isRefusal(asked)) return asked;
    const { request, ending } = asked;
    if (!ending) return "parked";
    const refusal = refusalFor(agent, tool, request, ending);
    if (refusal) return refusal;
    if (held) return "parked";

    // The answer holds for what was shown, and the world may have moved since.
    const fresh = await recheck(agent, call, request, judged, ending);
    if (isRefusal(fresh)) return fresh;

    // 6: input changed by the answer meets deny rules, plan mode and vetoes.
    const update =
      ending.outcome === "answered" && ending.answer.behavior === "allow" ? ending.answer.updatedInput : undefined;
    const changed = changedInput(tool, judged.input, fresh.prepared.resource, update);
    return changed ? await examine(agent, call, tool, changed) : fresh;
  } catch (error) {
    if (error instanceof Stop || error === agent.controller.signal.reason) throw error;
    return invalid(messageOf(error));
  }
}

function noSuchTool(agent: Agent, name: string): Refusal {
  const names = offeredTools(agent).map((tool) => tool.name);
  return invalid(
    `There is no tool named "${name}".${didYouMean(name, names)} The tools are: ${names.join(", ") || "none"}.`,
  );
}

/** With `bound`, the input is what an approver saw or wrote: hooks cannot rewrite it, and can only be stricter. */
async function examine(
  agent: Agent,
  call: CallState,
  tool: GatedTool,
  bound: Arguments | undefined,
): Promise<Judged | Refusal> {
  const { session, thread } = agent;
  const given = bound ?? call.block.input;
  const problem = call.block.invalid ?? (await schemaProblems(given, tool.inputSchema, agent.controller.signal));
  if (problem) return invalid(bound ? `The approved input is not valid. ${problem}` : problem);

  const said = await fire(
    agent,
    "PreToolUse",
    { tool_name: tool.name, tool_input: given, tool_use_id: call.block.id },
    tool.name,
    { rewrites: !bound },
  );
  if (!bound && said.context.length > 0) await heed(agent, { context: said.context });
  const input = said.input ?? given;
  const log = (verdict: Verdict): void =>
    session.stage({
      type: "verdict",
      agentId: thread.id,
      callId: call.block.id,
      mode: session.state.mode,
      verdict,
      input: input === call.block.input ? undefined : input,
    });
  const veto = said.block ?? said.halt;
  if (veto !== undefined) {
    log({ behavior: "deny", basis: "hook", reason: veto, accesses: [] });
    return { ...denied(veto), halt: said.halt };
  }
  const rewriteProblem = input !== given && (await schemaProblems(input, tool.inputSchema, agent.controller.signal));
  if (rewriteProblem) return invalid(`A hook rewrote its input. ${rewriteProblem}`);

  const prepared = await tool.prepare(input, prepareContext(agent));
  const hook = bound && said.permission?.behavior === "allow" ? undefined : said.permission;
  const verdict = judge(agent, { tool: tool.name, accesses: prepared.accesses }, hook);
  // A second look that changes nothing would only hide, in the audit trail, why the call was asked.
  if (!bound || verdict.behavior === "deny") log(verdict);
  return verdict.behavior === "deny" ? denied(verdict.reason) : { tool, input, prepared, verdict, hook };
}

function askFirst(
  agent: Agent,
  call: CallState,
  { tool, input, prepared, verdict }: Judged,
  held: boolean,
): Promise<Asked | Refusal> {
  return ask(agent, {
    call,
    tool,
    input,
    shown: shownInput(tool, input, prepared.resource),
    accesses: prepared.accesses,
    verdict,
    async review() {
      const review = await tool.review?.(input, prepared, prepareContext(agent));
      // What dooms it now may be mended by the calls that it waits for.
      return held && review ? { ...review, problem: undefined } : review;
    },
  });
}

/** For a request from an earlier pass, which may have ended, or come to be covered. */
async function askAgain(
  agent: Agent,
  request: ApprovalRequest,
  logged: Ending | undefined,
  verdict: Verdict,
): Promise<Asked> {
  const { session } = agent;
  const ending = logged ?? (await endingSoFar(session, request));
  if (ending) return { request, ending };
  // The reads that need no approver must not stand in for one who has yet to answer.
  const byOmission = verdict.source === "default" && !session.state.config.allowReads;
  if (verdict.behavior !== "allow" || byOmission) return awaitEnding(agent, request);
  return {
    request,
    ending: await endRequest(session, request, {
      outcome: "granted",
      reason: verdict.reason,
      rules: [],
      at: Date.now(),
    }),
  };
}

const fingerprint = (accesses: readonly JudgedAccess[]): string =>
  JSON.stringify(accesses.map((access) => [access.action, access.resource, "realPath" in access && access.realPath]));

async function recheck(
  agent: Agent,
  { expected }: CallState,
  request: ApprovalRequest,
  judged: Judged,
  ending: Ending,
): Promise<Cleared | Refusal> {
  const { tool, input, hook } = judged;
  const prepared = await tool.prepare(input, prepareContext(agent));
  const granted = ending.outcome === "granted";
  const rules = granted ? rulesOf(agent).with([{ source: "grant", allow: ending.rules, lenient: true }]) : undefined;
  const verdict = judge(agent, { tool: tool.name, accesses: prepared.accesses }, hook, rules);
  if (verdict.behavior === "deny") return denied(verdict.reason);
  if (granted && verdict.behavior !== "allow") return stale("the rules changed");
  if (fingerprint(verdict.accesses) !== fingerprint(request.accesses)) return stale("what it would touch changed");
  if (expected && (await currentHash(expected.realPath)) !== expected.hash)
    return stale(`${prepared.resource} changed`);
  return { tool, input, prepared };
}
