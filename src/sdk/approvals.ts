import { Environment } from "../core/environment.ts";
import { AssentError, messageOf } from "../core/errors.ts";
import type { Arguments } from "../core/messages.ts";
import type { ApprovalRequest } from "../core/permissions.ts";
import type { Places } from "../core/rules.ts";
import { problemsWith } from "../core/schema.ts";
import type { RequestFilter, Store, StoredRequest } from "../core/store.ts";
import { changedInput, readAnswer } from "../engine/answers.ts";
import { eachPending, expire, isOverdue, settle, spreadGrant } from "../engine/settle.ts";
import { workspaceTools } from "../tools/index.ts";
import { findPlaces } from "../workspace/paths.ts";
import { checkFilter, checkStoreOptions } from "./options.ts";
import { storeOf } from "./stores.ts";
import type { Approvals, StoreOptions } from "./types.ts";
import { Watcher } from "./watch.ts";

/** The stored requests of every session, to list and answer from any process. */
export async function openApprovals(given: StoreOptions = {}): Promise<Approvals> {
  const options = checkStoreOptions(given);
  const { tenant } = options;
  const store = await storeOf(options);
  const env = new Environment(options.env);
  const watchers = new Set<Watcher>();

  async function get(id: string): Promise<StoredRequest | undefined> {
    const stored = await store.request(id);
    if (!stored || (tenant !== undefined && stored.request.tenant !== tenant)) return undefined;
    return stored.ending || !isOverdue(stored.request)
      ? stored
      : { ...stored, ending: await expire(store, stored.request) };
  }

  const isForeign = (filter: RequestFilter): boolean => tenant !== undefined && (filter.tenant ?? tenant) !== tenant;

  return {
    get,
    async list(filter = {}) {
      checkFilter(filter);
      // A caller who watches and then lists must miss nothing in between.
      await Promise.allSettled([...watchers].map(({ subscribed }) => subscribed));
      return isForeign(filter) ? [] : stillPending(store, { ...filter, tenant: tenant ?? filter.tenant });
    },

    watch({ signal, ...filter } = {}) {
      checkFilter(filter);
      const watcher: Watcher = new Watcher(store, { ...filter, tenant: tenant ?? filter.tenant }, () => {
        watchers.delete(watcher);
        signal?.removeEventListener("abort", stop);
      });
      const stop = (): void => void watcher.return();
      watchers.add(watcher);
      if (signal?.aborted || isForeign(filter)) stop();
      else signal?.addEventListener("abort", stop);
      return watcher;
    },

    async answer(id, result, { by } = {}) {
      const stored = await get(id);
      if (!stored)
        throw new AssentError(
          "request_not_found",
          `There is no request "${id}". List the pending ones to find its id.`,
        );
      const { request } = stored;
      const places = (): Places =>
        findPlaces({
          cwd: request.cwd,
          additionalDirectories: [],
          home: env.home,
          stateFolders: [env.assentHome],
          settingsFiles: [],
        });
      const answer = readAnswer(result, places);
      if (answer.behavior === "defer")
        throw new AssentError("invalid_answer", "The request is already waiting. Answer with allow or deny.");
      if (answer.behavior === "allow" && !stored.ending) requireUsableChange(request, answer.updatedInput);
      const { won, ending } = await settle(store, request, { outcome: "answered", answer, by, at: Date.now() });
      if (!won || ending.outcome !== "answered") {
        const how =
          ending.outcome === "answered"
            ? `answered (${ending.answer.behavior}${ending.by ? `, by ${ending.by}` : ""})`
            : ending.outcome;
        throw new AssentError(
          "already_settled",
          `The request ${id} is already settled: it was ${how}. The first ending stands.`,
        );
      }
      if (answer.behavior === "allow" && answer.remember)
        await spreadGrant(store, request, answer.remember, by, places());
    },

    async close() {
      await Promise.all([...watchers].map((watcher) => watcher.return()));
    },
  };
}

/** The gate checks it too, but by then a typing mistake would have used up the request. */
function requireUsableChange({ toolName, input: shown }: ApprovalRequest, update: Arguments | undefined): void {
  const tool = update && workspaceTools({ sandbox: true }).find(({ name }) => name === toolName);
  if (!tool) return;
  const { action: _, resource, ...input } = shown;
  try {
    const changed = changedInput(tool, input, resource, update);
    const problem = changed && problemsWith(changed, tool.inputSchema);
    if (problem) throw new Error(problem);
  } catch (error) {
    throw new AssentError(
      "invalid_answer",
      `The changed input is not valid for ${toolName}. ${messageOf(error)} The request still waits.`,
    );
  }
}

/** A full page, less the overdue requests, which end as they are found. */
async function stillPending(store: Store, filter: RequestFilter): Promise<ApprovalRequest[]> {
  const requests: ApprovalRequest[] = [];
  for await (const request of eachPending(store, filter)) {
    if (isOverdue(request)) await expire(store, request);
    else if (requests.push(request) === filter.limit) break;
  }
  return requests;
}
