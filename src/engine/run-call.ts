import { abortable } from "../core/abortable.ts";
import { messageOf } from "../core/errors.ts";
import { uuid } from "../core/ids.ts";
import { type ToolContent, textOf } from "../core/messages.ts";
import type { ToolOutput } from "../core/tool.ts";
import { OUTCOME_UNKNOWN } from "../log/closing.ts";
import type { Denial, EntryOf } from "../log/entries.ts";
import type { CallState } from "../log/state.ts";
import { authorize } from "./ask.ts";
import type { Cleared } from "./gate.ts";
import { type EngineContext, isMcpTool } from "./gated-tool.ts";
import { fire, heed, type Said } from "./hooks.ts";
import { isReadOnly, prepareContext, situationOf } from "./judge.ts";
import { awaitedFiles, movesOf } from "./moves.ts";
import { redact } from "./redact.ts";
import type { Refusal } from "./refusals.ts";
import { endRequestsOf } from "./requests.ts";
import { type Agent, halt, isPause } from "./session.ts";

/** How long a stopped tool, and then its hooks, may take to report. */
const GRACE_MS = 5000;
const SHOWN_CHANGE = 4000;

type Result = Pick<EntryOf<"result">, "outcome" | "content" | "file" | "moved" | "denial" | "halt">;

async function recordResult({ session, thread }: Agent, call: CallState, result: Result): Promise<undefined> {
  await session.record({ type: "result", uuid: uuid(), agentId: thread.id, callId: call.block.id, ...result });
}

export async function refuse(agent: Agent, call: CallState, refusal: Refusal): Promise<void> {
  const ending = { outcome: "refused" as const, reason: refusal.content, at: Date.now() };
  await endRequestsOf(agent.session, [agent.thread], ending, call.block.id);
  await recordResult(agent, call, refusal);
  if (refusal.halt !== undefined) throw halt(agent, refusal.halt);
  if (refusal.outcome === "failed") await heed(agent, await report(agent, call, refusal));
}

/** Step 7 of the gate: record the start, run what was judged, record the result, tell the hooks. */
export async function runCall(agent: Agent, call: CallState, cleared: Cleared): Promise<"parked" | undefined> {
  const { tool, input, prepared } = cleared;
  const { session, thread } = agent;
  const { signal } = agent.controller;
  const changed = input !== call.block.input;
  signal.throwIfAborted();
  if (!call.started) {
    const start = {
      type: "start" as const,
      agentId: thread.id,
      callId: call.block.id,
      input: changed ? input : undefined,
    };
    await session.record(start, { sync: !tool.readOnly });
  }

  const watched = tool.readOnly ? [] : await awaitedFiles(thread, call, prepared);
  if (signal.aborted && !tool.resumable)
    return recordResult(agent, call, { outcome: "cancelled", content: `Not run: ${messageOf(signal.reason)}` });

  let denial: Denial | undefined;
  let output: ToolOutput | "parked";
  let lost = false;
  try {
    signal.throwIfAborted();
    const context = runContext(agent, call, cleared, (refusal) => {
      denial ??= refusal.denial;
    });
    const running = tool.run(input, prepared, context);
    output = await (tool.resumable ? running : abortable(running, signal, GRACE_MS));
  } catch (error) {
    if (isPause(error) && tool.resumable) throw error;
    // An MCP tool may well go on after we have stopped waiting for it.
    lost = signal.aborted && isMcpTool(tool) && !tool.readOnly;
    output = { content: lost ? OUTCOME_UNKNOWN : messageOf(error), isError: true };
  }
  if (output === "parked") return output;

  const result: Result = {
    outcome: lost ? "unknown" : !output.isError ? "succeeded" : signal.aborted ? "cancelled" : "failed",
    content: await redact(session, output.content),
    file: output.file,
    moved: await movesOf(watched, output.file),
    denial,
  };
  // A hook may replace an MCP tool's output, so there it speaks before the output is recorded.
  const early = isMcpTool(tool) ? await report(agent, call, result) : undefined;
  if (early?.output !== undefined) result.content = asContent(early.output);
  if (changed) {
    const note = `This call ran with its input changed by the user or a hook, to: ${JSON.stringify(input).slice(0, SHOWN_CHANGE)}`;
    result.content =
      typeof result.content === "string"
        ? `${result.content}\n\n${note}`
        : [...result.content, { type: "text", text: note }];
  }
  await recordResult(agent, call, result);
  const said = early ?? (await report(agent, call, result));
  await heed(agent, said.block === undefined ? said : { ...said, context: [...said.context, said.block] });
}

function runContext(
  agent: Agent,
  call: CallState,
  { tool, prepared }: Cleared,
  onRefusal: (refusal: Refusal) => void,
): EngineContext {
  const { session } = agent;
  const base = prepareContext(agent);
  const situation = situationOf(session.state);
  const context: EngineContext = {
    ...base,
    agent,
    call,
    session,
    callId: call.block.id,
    signal: agent.controller.signal,
    mayRead: (file) => base.rules.mayRead(file, tool.name, situation),
    exec: (command, options) =>
      session.parts.shell.start(command, {
        ...options,
        rules: base.rules,
        readOnly: isReadOnly(agent),
        accesses: prepared.accesses,
        answered: call.ending?.outcome === "answered",
        authorize: context.authorize,
      }),
    async authorize(access, unwanted) {
      const refusal = await authorize(agent, call, tool, access, unwanted);
      if (refusal) onRefusal(refusal);
      return refusal?.content;
    },
  };
  return context;
}

function report(agent: Agent, { block, input }: CallState, { outcome, content }: Result): Said | Promise<Said> {
  const fields = { tool_name: block.name, tool_input: input, tool_use_id: block.id };
  const { aborted } = agent.controller.signal;
  // The call did run, so its hooks hear of it even when the turn is over, but they get only a moment.
  const listener = aborted ? { ...agent, controller: new AbortController() } : agent;
  const said =
    outcome === "succeeded"
      ? fire(listener, "PostToolUse", { ...fields, tool_response: content }, block.name)
      : fire(listener, "PostToolUseFailure", { ...fields, error: textOf(content), is_interrupt: aborted }, block.name);
  if (!aborted) return said;
  const timer = setTimeout(() => listener.controller.abort(agent.controller.signal.reason), GRACE_MS);
  return Promise.resolve(said).finally(() => clearTimeout(timer));
}

function asContent(output: unknown): ToolContent {
  if (typeof output === "string") return output;
  const blocks: unknown = Array.isArray(output) ? output : (output as { content?: unknown }).content;
  const allText =
    Array.isArray(blocks) && blocks.every((block) => block?.type === "text" && typeof block.text === "string");
  return allText ? textOf(blocks) : JSON.stringify(output);
}
