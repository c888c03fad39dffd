import type { JudgedAccess } from "../core/access.ts";
import type { Arguments } from "../core/messages.ts";
import type { Ending } from "../core/permissions.ts";
import type { Behavior, PermissionMode, Verdict } from "../core/rules.ts";
import type { StoredEntry } from "../core/store.ts";
import type { CallOutcome, Entry, EntryOf } from "./entries.ts";
import { fold } from "./fold.ts";
import type { SessionState } from "./state.ts";

/** One tool call. Times are milliseconds since the epoch. */
export interface AuditRecord {
  sessionId: string;
  toolUseID: string;
  agentID?: string | undefined;
  toolName: string;
  /** As the model gave it. */
  input: Arguments;
  /** As it ran, where a hook or an answer changed it. */
  changedInput?: Arguments | undefined;
  mode: PermissionMode;
  verdict?: Behavior | undefined;
  basis?: Verdict["basis"] | undefined;
  reason?: string | undefined;
  rule?: string | undefined;
  source?: string | undefined;
  accesses: JudgedAccess[];
  /** The call's own request, then any made while it ran. */
  requests: { id: string; resource: string; requestedAt: number; ending?: Ending | undefined }[];
  /** Who gave the answer to the call's own request. */
  by?: string | undefined;
  calledAt: number;
  startedAt?: number | undefined;
  endedAt?: number | undefined;
  outcome: CallOutcome | "pending";
}

/** A record, with what its verdict was reached under. */
export interface AuditedCall {
  record: AuditRecord;
  judged?: Pick<SessionState, "config" | "mode" | "plan" | "grants"> & { input: Arguments };
}

export function auditCalls(
  entries: readonly StoredEntry[],
  withCopied: boolean,
): { calls: AuditedCall[]; state: SessionState } {
  const calls = new Map<string, AuditedCall>();
  // A fork's copy of a call is no second call, unless the fork is all that is looked at.
  let copied = withCopied ? 0 : ((entries[0] as EntryOf<"session"> | undefined)?.copied ?? 0);
  const state = fold(entries, (entry, before) => {
    if (copied-- > 0) return;
    if (entry.type === "assistant") {
      for (const block of entry.content) {
        if (block.type !== "tool_use") continue;
        const called = {
          sessionId: before.id,
          toolUseID: block.id,
          agentID: entry.agentId,
          toolName: block.name,
          input: block.input,
        };
        calls.set(block.id, {
          record: { ...called, mode: before.mode, accesses: [], requests: [], calledAt: entry.at, outcome: "pending" },
        });
      }
      return;
    }
    const about = entry.type === "ending" ? before.requests.get(entry.requestId) : entry;
    const call = about && "callId" in about && calls.get(about.callId);
    if (call) note(call, entry, before);
  });
  return { calls: [...calls.values()], state };
}

function note(call: AuditedCall, entry: Entry, before: SessionState): void {
  const { record } = call;
  if (entry.type === "verdict" && entry.during) record.accesses = [...record.accesses, ...entry.verdict.accesses];
  else if (entry.type === "verdict") {
    const { behavior, ...verdict } = entry.verdict;
    Object.assign(record, { rule: undefined, source: undefined }, verdict, {
      verdict: behavior,
      mode: entry.mode,
      changedInput: entry.input,
    });
    const { config, mode, plan, grants } = before;
    call.judged = { config, mode, plan, grants, input: entry.input ?? record.input };
  } else if (entry.type === "request") {
    record.requests.push({ id: entry.request.id, resource: entry.request.input.resource, requestedAt: entry.at });
  } else if (entry.type === "ending") addEnding(record, entry.requestId, entry.ending);
  else if (entry.type === "start") Object.assign(record, { startedAt: entry.at, changedInput: entry.input });
  // After a rewind a call is closed a second time; what happened is its first result.
  else if (entry.type === "result" && record.endedAt === undefined)
    Object.assign(record, { endedAt: entry.at, outcome: entry.outcome });
}

export function addEnding(record: AuditRecord, requestId: string, ending: Ending): void {
  const request = record.requests.find(({ id }) => id === requestId);
  if (request) request.ending = ending;
  if (ending.outcome === "answered" && record.startedAt === undefined) record.by = ending.by;
}
