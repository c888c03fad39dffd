import { AssentError, messageOf } from "../core/errors.ts";
import { type PromptBlock, type ToolResultBlock, textOf, type Usage } from "../core/messages.ts";
import type { StoredEntry } from "../core/store.ts";
import { type Entry, type EntryOf, LOG_VERSION } from "./entries.ts";
import {
  type CallState,
  estimateTokens,
  newCounts,
  newState,
  newTally,
  newThread,
  type SessionState,
  type Thread,
  threadOf,
} from "./state.ts";

const TASK_LENGTH = 500;

/** The state that a whole log leads to. `visit` sees each entry with the state just before it. */
export function fold(
  stored: readonly StoredEntry[],
  visit?: (entry: Entry, state: SessionState) => void,
): SessionState {
  const entries = stored as readonly Entry[];
  const state = newState();
  const marks = new Map<number, Thread | undefined>();
  for (const entry of entries) if (entry?.type === "rewind") marks.set(entry.to, undefined);
  let index = 0;
  try {
    if (entries[0]?.type !== "session") throw new Error("it does not start with a session entry");
    for (const entry of entries) {
      visit?.(entry, state);
      if (entry.type === "rewind") state.main = copyThread(marks.get(entry.to) as Thread);
      else apply(state, entry);
      if (marks.has(index)) marks.set(index, copyThread(state.main));
      index++;
    }
  } catch (error) {
    throw new AssentError(
      "log_damaged",
      `The log of session ${state.id || "(unnamed)"} cannot be read at entry ${index + 1} (line ${index + 2} of its file): ${messageOf(error)}. Restore it from a copy, or start a new session.`,
      { cause: error },
    );
  }
  return state;
}

function copyThread(thread: Thread): Thread {
  const step = thread.step && new Map([...thread.step].map(([id, call]) => [id, { ...call }]));
  return {
    ...thread,
    messages: [...thread.messages],
    step,
    notes: [],
    seen: new Map(thread.seen),
    counts: newCounts(),
  };
}

/** Moves the state on by one entry, in place. */
export function apply(state: SessionState, entry: Entry): void {
  switch (entry.type) {
    case "session":
      if (entry.version !== LOG_VERSION)
        throw new Error(`its format is version ${entry.version}, which needs a newer assent-sdk`);
      state.id = entry.id;
      state.tenant = entry.tenant;
      break;
    case "config":
      state.config = entry.config;
      break;
    case "queued":
      state.queue.push(entry.item);
      state.usedIds.add(entry.item.id);
      break;
    case "dropped":
      drop(state, new Set(entry.ids));
      break;
    case "mode":
      dequeue(state, entry.queuedId);
      state.mode = entry.mode;
      state.plan =
        entry.mode === "plan" ? { returnTo: entry.returnTo ?? "default", byModel: entry.by === "model" } : undefined;
      break;
    case "model":
      dequeue(state, entry.queuedId);
      state.model = entry.model;
      break;
    case "turn":
      beginTurn(state, entry);
      break;
    case "turn_resumed":
      if (state.turn) state.turn.parked = false;
      break;
    case "turn_end":
      state.tally = newTally();
      if (state.turn && entry.result?.subtype === "approval_pending") state.turn.parked = true;
      else state.turn = undefined;
      break;
    case "assistant":
      addReply(state, entry);
      break;
    case "note": {
      const thread = threadOf(state, entry.agentId);
      thread.notes.push(entry.text);
      thread.counts[entry.kind]++;
      break;
    }
    case "notes_sent": {
      const thread = threadOf(state, entry.agentId);
      addUserMessage(thread, thread.notes.splice(0).map(textBlock));
      break;
    }
    case "verdict":
      if (!entry.during) {
        const call = callOf(state, entry);
        call.input = entry.input ?? call.block.input;
      }
      break;
    case "request":
      state.requests.set(entry.request.id, entry);
      if (!entry.during) Object.assign(callOf(state, entry), { request: entry.request, expected: entry.request.file });
      break;
    case "ending":
      addEnding(state, entry);
      break;
    case "revoke":
      state.grants = state.grants.filter(({ rule }) => rule !== entry.rule);
      break;
    case "start": {
      const call = callOf(state, entry);
      call.started = true;
      call.input = entry.input ?? call.block.input;
      break;
    }
    case "result":
      addResult(state, entry);
      break;
    case "agent":
      beginAgent(state, entry);
      break;
    case "agent_end":
      endAgent(state, entry);
      break;
    case "compaction":
      compact(state, entry);
      break;
    default:
      throw new Error(`its type, ${JSON.stringify(entry.type)}, is unknown`);
  }
}

const textBlock = (text: string): PromptBlock => ({ type: "text", text });

function dequeue(state: SessionState, id: string | undefined): SessionState["queue"][number] | undefined {
  const index = state.queue.findIndex((item) => item.id === id);
  return index < 0 ? undefined : state.queue.splice(index, 1)[0];
}

function drop(state: SessionState, ids: Set<string>): void {
  for (const { id } of state.queue) if (ids.has(id)) state.usedIds.delete(id);
  state.queue = state.queue.filter(({ id }) => !ids.has(id));
}

function callOf(state: SessionState, { agentId, callId }: { agentId?: string | undefined; callId: string }): CallState {
  const call = threadOf(state, agentId).step?.get(callId);
  if (!call) throw new Error(`it names the call ${callId}, which is not open`);
  return call;
}

function addUserMessage(thread: Thread, content: (PromptBlock | ToolResultBlock)[]): void {
  if (thread.step) throw new Error("a message comes between a call and its result");
  thread.messages.push({ role: "user", content });
  thread.tokens += estimateTokens(content);
}

function beginTurn(state: SessionState, { id, terms, withheld, compact, halt }: EntryOf<"turn">): void {
  const prompt = dequeue(state, id);
  state.turn = { id, compact, halt, parked: false };
  state.terms = terms;
  state.main.counts = newCounts();
  if (withheld) return;
  if (prompt?.kind !== "prompt") throw new Error("its prompt was never queued");
  state.task = textOf(prompt.content).slice(0, TASK_LENGTH);
  addUserMessage(state.main, prompt.content);
}

function addUsage(total: Usage, usage: Usage): number {
  total.input_tokens += usage.input_tokens;
  total.output_tokens += usage.output_tokens;
  total.cache_read_input_tokens += usage.cache_read_input_tokens;
  total.cache_creation_input_tokens += usage.cache_creation_input_tokens;
  return usage.input_tokens + usage.output_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
}

function addReply(state: SessionState, { agentId, content, origin, stop, usage, ms }: EntryOf<"assistant">): void {
  const thread = threadOf(state, agentId);
  if (thread.step) throw new Error("a reply comes between a call and its result");
  const tokens = addUsage(state.tally.usage, usage);
  state.tally.apiMs += ms;
  if (!agentId) state.tally.steps++;
  thread.messages.push({ role: "assistant", content, origin });
  thread.tokens = tokens || thread.tokens + estimateTokens(content);
  thread.stop = stop;
  thread.counts.steps++;
  thread.counts.tokens += tokens;
  for (const block of content) {
    if (block.type !== "tool_use") continue;
    thread.step ??= new Map();
    thread.step.set(block.id, { block, input: block.input });
    state.usedIds.add(block.id);
  }
}

function addEnding(state: SessionState, { requestId, ending }: EntryOf<"ending">): void {
  const asked = state.requests.get(requestId);
  if (!asked) return;
  state.requests.delete(requestId);
  if (!asked.during) callOf(state, asked).ending = ending;
  if (ending.outcome !== "answered" || ending.answer.behavior !== "allow") return;
  if (ending.answer.remember?.scope !== "session") return;
  const fresh = ending.answer.remember.rules.filter((rule) => !state.grants.some((grant) => grant.rule === rule));
  state.grants = [
    ...state.grants,
    ...fresh.map((rule) => ({ rule, scope: "session" as const, by: ending.by, at: ending.at })),
  ];
}

function addResult(state: SessionState, entry: EntryOf<"result">): void {
  const thread = threadOf(state, entry.agentId);
  const call = callOf(state, entry);
  call.result = resultBlock(entry);
  thread.counts.toolUses++;
  for (const { realPath, from, hash } of entry.moved ?? []) {
    if (thread.seen.get(realPath) === from) thread.seen.set(realPath, hash);
    for (const later of thread.step?.values() ?? []) {
      if (later.expected?.realPath === realPath && later.expected.hash === from) later.expected = { realPath, hash };
    }
  }
  if (entry.file) thread.seen.set(entry.file.realPath, entry.file.hash);
  if (entry.halt !== undefined && state.turn) state.turn.halt ??= entry.halt;
  if (entry.denial) {
    state.tally.denials.push({
      tool_name: call.block.name,
      tool_use_id: entry.callId,
      tool_input: call.input,
      kind: entry.denial,
    });
  }
  const results: ToolResultBlock[] = [];
  for (const { result } of thread.step?.values() ?? []) {
    if (!result) return;
    results.push(result);
  }
  thread.step = undefined;
  addUserMessage(thread, results);
}

export function resultBlock({ callId, content, outcome }: EntryOf<"result">): ToolResultBlock {
  return { type: "tool_result", tool_use_id: callId, content, is_error: outcome !== "succeeded" };
}

function beginAgent(state: SessionState, entry: EntryOf<"agent">): void {
  const thread = state.agents.get(entry.agentId) ?? newThread(entry.agentId);
  state.agents.set(entry.agentId, Object.assign(thread, { agent: entry, end: undefined, counts: newCounts() }));
  callOf(state, { agentId: entry.parentId, callId: entry.callId }).childId = entry.agentId;
  state.main.counts.agents++;
  addUserMessage(thread, [textBlock(entry.prompt)]);
}

function endAgent(state: SessionState, { agentId, status, summary }: EntryOf<"agent_end">): void {
  const thread = threadOf(state, agentId);
  thread.end = { status, summary };
  if (thread.agent?.background) {
    state.main.notes.push(
      `Background subagent ${agentId} (${thread.agent.description}) ${status}. Its report:\n${summary}`,
    );
  }
}

function compact(state: SessionState, { agentId, summary, keep, usage }: EntryOf<"compaction">): void {
  const thread = threadOf(state, agentId);
  const opening = textBlock(`The earlier part of this conversation was replaced by this summary:\n\n${summary}`);
  addUsage(state.tally.usage, usage);
  thread.messages = [{ role: "user", content: [opening] }, ...thread.messages.slice(thread.messages.length - keep)];
  thread.tokens = thread.messages.reduce((sum, { content }) => sum + estimateTokens(content), 0);
}
