import type { ApprovalEvent, ApprovalRequest, Ending, Grant } from "../core/permissions.ts";
import type { Lease, SessionInfo, Settlement, Store, StoredEntry } from "../core/store.ts";
import { checkNewId, leaseLost, requestNotFound, sessionExists, sessionHeld, sessionNotFound } from "./errors.ts";
import { byAge, matches, projectKey } from "./filters.ts";
import { Waiters } from "./waiters.ts";

interface Session {
  info: SessionInfo;
  lines: string[];
  lease?: Lease | undefined;
}

/** Through JSON, so that a value comes back as it would from any other store. */
const copy = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));
const toLines = (entries: readonly StoredEntry[]): string[] => entries.map((entry) => JSON.stringify(entry));
const entriesOf = (session: Session): StoredEntry[] => session.lines.map((line) => JSON.parse(line));

function keepAlive(): () => void {
  const timer = setInterval(() => {}, 2 ** 30);
  return () => clearInterval(timer);
}

/** A store that ends with the process. */
export function memoryStore(): Store {
  /** The last written last. */
  const sessions = new Map<string, Session>();
  const requests = new Map<string, { request: ApprovalRequest; ending?: Ending }>();
  const grants = new Map<string, Map<string, Grant>>();
  const watchers = new Set<(event: ApprovalEvent) => void>();
  const waiters = new Waiters(keepAlive);

  function announce(event: ApprovalEvent): void {
    for (const watcher of watchers) queueMicrotask(() => watchers.has(watcher) && watcher(copy(event)));
  }

  function find(id: string): Session {
    const session = sessions.get(id);
    if (!session) throw sessionNotFound(id);
    return session;
  }

  async function settle(id: string, ending: Ending): Promise<Settlement> {
    const stored = requests.get(id);
    if (!stored) throw requestNotFound(id);
    if (stored.ending) return { won: false, ending: copy(stored.ending) };
    stored.ending = copy(ending);
    waiters.end(id, copy(ending));
    announce({ type: "settled", request: stored.request, ending: stored.ending });
    return { won: true, ending };
  }

  function hold(session: Session): Lease {
    const { id } = session.info;
    const check = (): void => {
      if (session.lease !== lease) throw leaseLost(id);
    };
    const lease: Lease = {
      path: "",
      async append(entries) {
        check();
        for (const line of toLines(entries)) session.lines.push(line);
        session.info.updatedAt = Date.now();
        sessions.delete(id);
        sessions.set(id, session);
      },
      async publish(request) {
        check();
        checkNewId(request.id);
        if (requests.has(request.id)) return;
        const stored = { request: copy(request) };
        requests.set(request.id, stored);
        announce({ type: "requested", ...stored });
      },
      async settle(requestId, ending) {
        check();
        return settle(requestId, ending);
      },
      async release() {
        if (session.lease === lease) session.lease = undefined;
      },
    };
    session.lease = lease;
    return lease;
  }

  return {
    async create(info, entries) {
      checkNewId(info.id);
      if (sessions.has(info.id)) throw sessionExists(info.id);
      const session = { info: { ...info, updatedAt: Date.now() }, lines: toLines(entries) };
      sessions.set(info.id, session);
      return hold(session);
    },
    async open(id) {
      const session = find(id);
      if (session.lease) throw sessionHeld(id, "this process");
      return { lease: hold(session), entries: entriesOf(session) };
    },
    read: async (id) => entriesOf(find(id)),
    async sessions(filter) {
      const infos = [...sessions.values()].map(({ info }) => info).reverse();
      return copy(infos.filter((info) => matches(info, filter, ["cwd", "tenant"])).slice(0, filter.limit));
    },

    async request(id) {
      const stored = requests.get(id);
      return stored && copy(stored);
    },
    async pending(filter) {
      const open = [...requests.values()]
        .flatMap(({ request, ending }) => (ending ? [] : request))
        .filter((request) => request.id > (filter.after ?? "") && matches(request, filter, ["sessionId", "tenant"]));
      return copy(open.sort((a, b) => (a.id < b.id ? -1 : 1)).slice(0, filter.limit));
    },
    settle,
    onEnding(id, listener) {
      const stop = waiters.add(id, listener);
      const ending = requests.get(id)?.ending;
      if (ending) waiters.end(id, copy(ending));
      return stop;
    },
    async watch(listener) {
      const watcher = (event: ApprovalEvent): void => listener(event);
      const letGo = keepAlive();
      watchers.add(watcher);
      return () => {
        watchers.delete(watcher);
        letGo();
      };
    },

    grants: async (project) => copy([...(grants.get(projectKey(project))?.values() ?? [])]).sort(byAge),
    async grant(project, added) {
      const granted = grants.get(projectKey(project)) ?? new Map<string, Grant>();
      grants.set(projectKey(project), granted);
      for (const grant of added) if (!granted.has(grant.rule)) granted.set(grant.rule, copy(grant));
    },
    revoke: async (project, rule) => grants.get(projectKey(project))?.delete(rule) ?? false,
    async close() {},
  };
}
