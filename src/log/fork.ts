import { AssentError } from "../core/errors.ts";
import { closingFacts } from "./closing.ts";
import { type Entry, type Fact, LOG_VERSION } from "./entries.ts";
import { replyStem } from "./events.ts";
import { fold } from "./fold.ts";
import { unfinishedAgents } from "./state.ts";

/** The index of the entry behind an event's `uuid`, or a reply's message id. */
export function indexOfMessage(entries: readonly Entry[], id: string): number {
  const index = entries.findLastIndex((entry) => {
    if (entry.type === "assistant")
      return !entry.agentId && (replyStem(entry.uuid) === replyStem(id) || entry.messageId === id);
    if (entry.type === "result") return !entry.agentId && entry.uuid === id;
    return entry.type === "turn" ? entry.id === id : entry.type === "turn_end" && entry.result?.uuid === id;
  });
  if (index < 0)
    throw new AssentError(
      "invalid_option",
      `The session has no message "${id}". Use the uuid of one of its main agent's events.`,
    );
  return index;
}

/** A copy under a new id, with nothing left open. An earlier point gives an earlier history, never earlier rules. */
export function forkEntries(source: readonly Entry[], id: string, upTo?: string): Entry[] {
  const at = Date.now();
  const latest = fold(source);
  const kept = upTo === undefined ? source : source.slice(0, indexOfMessage(source, upTo) + 1);
  const state = upTo === undefined ? latest : fold(kept);
  const facts: Fact[] = [
    ...[...state.requests.keys()].map(
      (requestId): Fact => ({ type: "ending", requestId, ending: { outcome: "superseded", at } }),
    ),
    ...closingFacts([...unfinishedAgents(state), state.main], "it was superseded when the session was forked."),
    { type: "turn_end" },
    { type: "dropped", ids: state.queue.map((item) => item.id) },
    { type: "config", config: latest.config },
    { type: "mode", mode: latest.mode, returnTo: latest.plan?.returnTo, by: latest.plan?.byModel ? "model" : "host" },
    ...(latest.model ? [{ type: "model" as const, model: latest.model }] : []),
    ...latest.queue.flatMap((item): Fact[] => (item.kind === "prompt" ? [] : [{ type: "queued", item }])),
    ...state.grants.flatMap(({ rule }): Fact[] =>
      latest.grants.some((grant) => grant.rule === rule) ? [] : [{ type: "revoke", rule }],
    ),
  ];
  return [
    {
      type: "session",
      version: LOG_VERSION,
      id,
      tenant: latest.tenant,
      forkedFrom: latest.id,
      copied: kept.length,
      at,
    },
    ...kept.slice(1),
    ...facts.map((fact) => ({ ...fact, at })),
  ];
}
