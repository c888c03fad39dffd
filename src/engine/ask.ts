import { follow } from "../core/abortable.ts";
import type { Access } from "../core/access.ts";
import { messageOf } from "../core/errors.ts";
import { sortableId } from "../core/ids.ts";
import type { Arguments } from "../core/messages.ts";
import type { Answer, ApprovalRequest, Ending, ToolInput } from "../core/permissions.ts";
import type { Verdict } from "../core/rules.ts";
import type { Review } from "../core/tool.ts";
import type { Fact } from "../log/entries.ts";
import type { CallState } from "../log/state.ts";
import { shownInput } from "./answers.ts";
import { type GatedTool, isMcpTool } from "./gated-tool.ts";
import { fire, heed } from "./hooks.ts";
import { judge, rulesOf, situationOf } from "./judge.ts";
import { redactor } from "./redact.ts";
import { BY_HOOK, denied, isRefusal, type Refusal, refusalFor, unanswered } from "./refusals.ts";
import { type Asked, awaitEnding, endRequest } from "./requests.ts";
import { type Agent, halt, isPause } from "./session.ts";

interface Asking {
  call: CallState;
  tool: GatedTool;
  input: Arguments;
  shown: ToolInput;
  accesses: readonly Access[];
  verdict: Verdict;
  review?: () => Promise<Review | undefined>;
  /** Set for an access that was found while the call ran. */
  during?: true | undefined;
}

/** Step 5 of the gate. */
export async function ask(agent: Agent, asking: Asking): Promise<Asked | Refusal> {
  const { session, thread } = agent;
  const { state, parts } = session;
  const { call, tool, shown, accesses, verdict, during } = asking;
  const suggestions = rulesOf(agent).suggest({ tool: tool.name, accesses }, situationOf(state), verdict);
  const answer = await askHooks(agent, asking, suggestions);
  if (!answer && !parts.canUseTool) return unanswered(agent, tool, { reason: verdict.reason, suggestions });

  const review = answer
    ? undefined
    : await asking.review?.().catch((error: unknown): Review => ({ problem: messageOf(error) }));
  if (review?.problem !== undefined) return { outcome: "failed", content: review.problem };
  const preview = review?.preview && (await redactor(session))(review.preview);
  agent.controller.signal.throwIfAborted();
  const createdAt = Date.now();
  const { approvalTimeoutMs } = state.config;
  const request: ApprovalRequest = {
    id: sortableId("req"),
    sessionId: state.id,
    toolUseID: call.block.id,
    toolName: tool.name,
    input: shown,
    preview,
    reason: verdict.reason,
    basis: verdict.basis,
    accesses: verdict.accesses,
    suggestions,
    task: state.task,
    ...session.project,
    agentID: thread.id,
    file: review?.file,
    createdAt,
    expiresAt: approvalTimeoutMs === undefined ? undefined : createdAt + approvalTimeoutMs,
  };
  const asked: Fact = { type: "request", agentId: thread.id, callId: call.block.id, request, during };
  if (answer) {
    const ending: Ending = { outcome: "answered", answer, by: BY_HOOK, at: createdAt };
    await session.record([asked, { type: "ending", requestId: request.id, ending }]);
    return { request, ending };
  }
  await session.record(asked);
  await session.stored(parts.lease.publish(request));
  return awaitEnding(agent, request);
}

async function askHooks(
  agent: Agent,
  { call, tool, input }: Asking,
  suggestions: string[],
): Promise<Answer | undefined> {
  // A hook that echoes the input must not pass off the model's own words as the reply.
  const declared = ([name]: [string, unknown]): boolean => !tool.dialog || name in Object(tool.inputSchema.properties);
  const fields = {
    tool_name: tool.name,
    tool_input: Object.fromEntries(Object.entries(input).filter(declared)),
    tool_use_id: call.block.id,
    permission_suggestions: suggestions,
  };
  const said = await fire(agent, "PermissionRequest", fields, tool.name);
  await heed(agent, said);
  if (said.block !== undefined) return { behavior: "deny", message: said.block };
  if (!said.decision) return undefined;
  const { behavior, message, interrupt, updatedInput } = said.decision;
  if (behavior === "deny") return { behavior, message, interrupt };
  if (tool.name === "AskUserQuestion" && !updatedInput?.answers) return undefined;
  return { behavior, updatedInput: updatedInput && isMcpTool(tool) ? { arguments: updatedInput } : updatedInput };
}

/** The gate again, for an access that a running call has come upon. The call cannot park, so a defer denies. */
export async function authorize(
  owner: Agent,
  call: CallState,
  tool: GatedTool,
  access: Access,
  unwanted?: AbortSignal,
): Promise<Refusal | undefined> {
  const { session, thread } = owner;
  if (session.closed) return denied("The session is closed.");
  const agent = { ...owner, controller: new AbortController() };
  // A background command outlives its turn, and the signal of that turn.
  const unfollow = call.result ? undefined : follow(owner.controller.signal, agent.controller);
  const unwatch = unwanted && follow(unwanted, agent.controller);
  session.lateWaits.add(agent.controller);
  try {
    const accesses = [access];
    const verdict = judge(agent, { tool: tool.name, accesses });
    await session.record({
      type: "verdict",
      agentId: thread.id,
      callId: call.block.id,
      mode: session.state.mode,
      verdict,
      during: true,
    });
    if (verdict.behavior !== "ask") return verdict.behavior === "deny" ? denied(verdict.reason) : undefined;

    // A callback that looks at `url` must see where the call goes now.
    const moved = tool.action === access.action && tool.resourceArgument;
    const input = moved ? { ...call.input, [moved]: access.resource } : call.input;
    const shown = { ...shownInput(tool, input, access.resource), action: access.action };
    const asked = await ask(agent, { call, tool, input, shown, accesses, verdict, during: true }).catch(
      async (error: unknown) => {
        const open = [...session.state.requests.values()].find(({ request }) => request.accesses === verdict.accesses);
        if (open && unwanted?.aborted && !session.closed && !isPause(error)) {
          await endRequest(session, open.request, { outcome: "interrupted", at: Date.now() });
        }
        throw error;
      },
    );
    if (isRefusal(asked)) return asked;
    const reason = "It was deferred, but a call that is already running cannot wait.";
    const ending =
      asked.ending ?? (await endRequest(session, asked.request, { outcome: "refused", reason, at: Date.now() }));
    if (ending.outcome === "answered" && ending.answer.behavior === "allow") {
      const { resource = access.resource, [moved || "resource"]: argument = access.resource } =
        ending.answer.updatedInput ?? {};
      if (resource !== access.resource || argument !== access.resource)
        return denied("The approver changed the address, which a running call cannot follow.");
    }
    const refusal = refusalFor(agent, tool, asked.request, ending);
    if (refusal?.halt !== undefined) halt(owner, refusal.halt);
    return refusal;
  } catch (error) {
    return { outcome: "cancelled", content: messageOf(error) };
  } finally {
    unfollow?.();
    unwatch?.();
    session.lateWaits.delete(agent.controller);
  }
}
