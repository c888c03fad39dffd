// What the server and the page say to each other.
import type { Ending } from "../core/permissions.ts";
import type { AuditRecord, listSessions } from "../index.ts";

/** A line of the list. It stays small however large the request is. */
export interface Row {
  id: string;
  toolName: string;
  title: string;
  task: string;
  cwd: string;
  createdAt: number;
  expiresAt?: number | undefined;
}

/** A feed is `rows` pages, then `listed`, then changes and heartbeats. */
export type FeedEvent =
  | { type: "rows"; rows: Row[] }
  | { type: "listed"; by: string; tenant?: string | undefined; more: boolean }
  | { type: "settled"; id: string }
  | { type: "heartbeat"; now: number };

export const HEARTBEAT_MS = 10_000;

export type SessionRow = Awaited<ReturnType<typeof listSessions>>[number];

export type CallMoment = { type: "call"; title: string; output: string } & Pick<
  AuditRecord,
  "toolName" | "outcome" | "calledAt" | "rule" | "reason" | "by" | "agentID"
> & {
    /** What the call's own request got, where it had one. */
    request?: { id: string; outcome?: Ending["outcome"] | undefined; behavior?: "allow" | "deny" | undefined };
    changed: boolean;
  };

export type Moment = { type: "prompt" | "reply" | "error"; text: string } | CallMoment;

export interface Timeline {
  moments: Moment[];
  /** How many earlier moments are left out. */
  earlier: number;
}
