import type { ApprovalEvent, ApprovalRequest, Ending, Grant } from "./permissions.ts";

/** A store keeps entries as JSON and does not look inside them. */
export interface StoredEntry {
  type: string;
}

export interface SessionInfo {
  id: string;
  /** The workspace's real path. */
  cwd: string;
  tenant?: string | undefined;
  createdAt: number;
  updatedAt: number;
}

export interface StoredRequest {
  request: ApprovalRequest;
  ending?: Ending | undefined;
}

export interface RequestFilter {
  sessionId?: string | undefined;
  tenant?: string | undefined;
  /** The id that ended the page before. */
  after?: string | undefined;
  limit?: number | undefined;
}

export interface Project {
  /** The workspace's real path. */
  cwd: string;
  tenant?: string | undefined;
}

/** The right to write one session. Once it is lost, every write rejects with `lease_lost`. */
export interface Lease {
  /** Where hooks can read the log; empty if it is no file. */
  readonly path: string;
  /** In call order. Once resolved, it outlives this process; with `sync`, a power cut too. */
  append(entries: readonly StoredEntry[], options?: { sync?: boolean }): Promise<void>;
  /** Makes a request visible and answerable. For one already stored, ended or not, it changes nothing. */
  publish(request: ApprovalRequest): Promise<void>;
  /** `Store.settle` for the holder, who copies the ending into the log and so needs no sync. */
  settle(requestId: string, ending: Ending): Promise<Settlement>;
  release(): Promise<void>;
}

/** `ending` is the one that stands: the caller's if it `won`. */
export interface Settlement {
  won: boolean;
  ending: Ending;
}

/** A request that `Store.settle` ended, and whose session may not have heard of it yet. */
export interface Wakeup {
  requestId: string;
  sessionId: string;
  tenant?: string | undefined;
}

/** Filled in the same atomic step as the ending, so that a wakeup outlives the process that answered. */
export interface Outbox {
  /** The oldest ones that nobody is delivering. Those not cleared within some seconds can be taken again. */
  take(limit: number): Promise<Wakeup[]>;
  clear(requestIds: readonly string[]): Promise<void>;
}

/** Ids are 1 to 128 of `A-Za-z0-9_-`. Any other id is simply not found, and never taken as a path. */
export interface Store {
  /** The folder that it writes to, which the rules protect. */
  readonly folder?: string;
  /** The process's variables that hold its password. No child inherits them. */
  readonly credentialVariables?: readonly string[];
  /** Only in a store that many machines share. */
  readonly outbox?: Outbox;
  /** Stores a new session with its first entries, whole or not at all. Rejects with `session_exists`. */
  create(info: Omit<SessionInfo, "updatedAt">, entries: readonly StoredEntry[]): Promise<Lease>;
  /** Rejects with `session_not_found`, `session_held` or `log_damaged`. A dead holder's lease is free at once. */
  open(sessionId: string): Promise<{ lease: Lease; entries: StoredEntry[] }>;
  /** Takes no lease. */
  read(sessionId: string): Promise<StoredEntry[]>;
  /** The last written first. */
  sessions(filter: Partial<Project> & { limit?: number | undefined }): Promise<SessionInfo[]>;

  request(requestId: string): Promise<StoredRequest | undefined>;
  /** Requests with no ending, by id, those past their deadline included. */
  pending(filter: RequestFilter): Promise<ApprovalRequest[]>;
  /** Atomic and durable, from any process: the first ending stands. Rejects with `request_not_found`. */
  settle(requestId: string, ending: Ending): Promise<Settlement>;
  /** Calls `listener` once when the request ends, also if it has already. Keeps Node alive until then, or until stopped. */
  onEnding(requestId: string, listener: (ending: Ending) => void): () => void;
  /** Reports what any process does from the moment this resolves. Keeps Node alive until stopped. */
  watch(listener: (event: ApprovalEvent) => void): Promise<() => void>;

  /** Read before every step, so it must be cheap. */
  grants(project: Project): Promise<Grant[]>;
  /** Safe beside other writers. A rule that is already granted stays as it is. */
  grant(project: Project, grants: readonly Grant[]): Promise<void>;
  /** Whether the rule had been granted. */
  revoke(project: Project, rule: string): Promise<boolean>;

  /** An idle store keeps nothing alive, so closing is optional. */
  close(): Promise<void>;
}

export const isStoreId = (id: unknown): id is string => typeof id === "string" && /^[\w-]{1,128}$/.test(id);

export const TENANT_FORM = "1 to 200 characters, with no control character or half of a surrogate pair";

/** A database would refuse other names, or take two of them for the same. */
export const isTenant = (name: unknown): name is string =>
  typeof name === "string" && /^[^\p{Cc}\p{Cs}]{1,200}$/u.test(name);
