import { type FSWatcher, statSync, watch } from "node:fs";
import { basename } from "node:path";
import type { ApprovalEvent } from "../../core/permissions.ts";
import { Waiters } from "../waiters.ts";
import { attempt, makeFolder, stampOf } from "./disk.ts";
import type { Requests } from "./requests.ts";

/** The system drops notices under load and sends none over a network, so we also look for ourselves. */
const LOOK_MS = { withNotices: 1000, without: 40 };

/** Calls `check` for each request file that comes, grows or goes in `folder`, and now and then for all of `candidates`. */
function watchFolder(folder: string, check: (id: string) => void, candidates: () => string[]): () => void {
  let watcher: FSWatcher | undefined;
  let watchedInode: number | undefined;
  let timer: NodeJS.Timeout | undefined;
  let checkedStamp: string | undefined;

  function listen(): void {
    const inode = statSync(folder, { throwIfNoEntry: false })?.ino;
    if (watcher && inode === watchedInode) return;
    stop();
    if (inode === undefined) return;
    watchedInode = inode;
    watcher = watch(folder, (_, name) => {
      if (name === basename(folder)) restart();
      else if (name?.endsWith(".json")) attempt(() => check(name.slice(0, -".json".length)));
    }).on("error", restart);
  }

  /** The folder itself went away. The next writer will make it again. */
  function restart(): void {
    stop();
    timer = setTimeout(look, LOOK_MS.without);
  }

  function look(): void {
    attempt(listen);
    timer = setTimeout(look, watcher ? LOOK_MS.withNotices : LOOK_MS.without);
    attempt(() => {
      const stamp = stampOf(folder);
      if (watcher && stamp && stamp === checkedStamp) return;
      const failed = candidates().filter((id) => !attempt(() => check(id)));
      checkedStamp = failed.length === 0 ? stamp : undefined;
    });
  }

  function stop(): void {
    clearTimeout(timer);
    watcher?.close();
    watcher = undefined;
  }

  attempt(() => makeFolder(folder));
  look();
  return stop;
}

export function endingWatcher(requests: Requests): (id: string, listener: Parameters<Waiters["add"]>[1]) => () => void {
  const check = (id: string): void => {
    const ending = waiters.has(id) && requests.get(id)?.ending;
    if (ending) waiters.end(id, ending);
  };
  const waiters: Waiters = new Waiters(() => watchFolder(requests.pendingFolder, check, () => waiters.ids()));
  return (id, listener) => {
    const stop = waiters.add(id, listener);
    attempt(() => check(id));
    return stop;
  };
}

/** More than the system queues notices for, so that a late notice never reports an ending twice. */
const REMEMBERED_ENDINGS = 20_000;

export function watchRequests(requests: Requests, listener: (event: ApprovalEvent) => void): () => void {
  const open = new Set(requests.pendingIds());
  const ended = new Set<string>();
  let stopped = false;
  const report = (event: ApprovalEvent): void => queueMicrotask(() => stopped || listener(event));

  function check(id: string): void {
    if (ended.has(id)) return;
    const { request, ending } = requests.get(id) ?? {};
    if (!request) return;
    if (!open.has(id)) report({ type: "requested", request });
    open.add(id);
    if (!ending) return;
    report({ type: "settled", request, ending });
    open.delete(id);
    const [oldest = id] = ended.add(id);
    if (ended.size > REMEMBERED_ENDINGS) ended.delete(oldest);
  }

  const changed = (): string[] => [...new Set(requests.pendingIds()).symmetricDifference(open)];
  const stop = watchFolder(requests.pendingFolder, check, changed);
  return () => {
    stopped = true;
    stop();
  };
}
