import { resolve } from "node:path";
import type { Store } from "../../core/store.ts";
import { guarded } from "./disk.ts";
import { Grants } from "./grants.ts";
import { createLog, openLog } from "./lease.ts";
import { listLogs, readLog } from "./log-reader.ts";
import { Requests } from "./requests.ts";
import { endingWatcher, watchRequests } from "./watch.ts";

const stores = new Map<string, Store>();

/** The store in `folder`, which is made when first written to. Everyone in this process shares it. */
export function fileStore(folder: string): Store {
  const root = stores.has(folder) ? folder : resolve(folder);
  return stores.getOrInsertComputed(root, () => storeIn(root));
}

function storeIn(root: string): Store {
  const requests = new Requests(root);
  const grants = new Grants(root);
  return {
    folder: root,
    create: (info, entries) => guarded(root, () => createLog(requests, info, entries)),
    open: (id) => guarded(root, () => openLog(requests, id)),
    read: (id) => guarded(root, async () => (await readLog(root, id)).entries),
    sessions: (filter) => guarded(root, () => listLogs(root, filter)),

    request: (id) => guarded(root, () => requests.get(id)),
    pending: (filter) => guarded(root, () => requests.pending(filter)),
    settle: (id, ending) => guarded(root, () => requests.settle(id, ending)),
    onEnding: endingWatcher(requests),
    watch: (listener) => guarded(root, () => watchRequests(requests, listener)),

    grants: (project) => guarded(root, () => grants.list(project)),
    grant: (project, added) => guarded(root, () => grants.add(project, added)),
    revoke: (project, rule) => guarded(root, () => grants.revoke(project, rule)),

    // Whatever is open belongs to a lease or a watcher, and ends with it.
    async close() {},
  };
}
