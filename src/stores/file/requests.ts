import { existsSync, renameSync } from "node:fs";
import { AssentError } from "../../core/errors.ts";
import type { ApprovalRequest, Ending } from "../../core/permissions.ts";
import { isStoreId, type RequestFilter, type Settlement, type StoredRequest } from "../../core/store.ts";
import { checkNewId, requestNotFound } from "../errors.ts";
import { matches } from "../filters.ts";
import {
  claimDurably,
  claimName,
  inFolder,
  namesIn,
  pacer,
  parseRecord,
  readText,
  remove,
  writeDraft,
} from "./disk.ts";

export interface SettledRequest {
  request: ApprovalRequest;
  ending: Ending;
}

/**
 * A request is a file in `pending/`. Whoever first creates its file in `settled/` has ended it, and then removes the
 * pending one. A crash can leave both, so `settled/` always has the last word.
 */
export class Requests {
  readonly root: string;
  readonly pendingFolder: string;
  readonly settledFolder: string;
  /** Spares a filtered listing from reading other people's requests again. */
  #owners = new Map<string, Pick<ApprovalRequest, "sessionId" | "tenant">>();

  constructor(root: string) {
    this.root = root;
    this.pendingFolder = `${root}/requests/pending`;
    this.settledFolder = `${root}/requests/settled`;
  }

  get(id: string): StoredRequest | undefined {
    if (!isStoreId(id)) return undefined;
    // In this order, a request that is being settled is seen in at least one place. One that a power cut tore
    // counts as missing: its session's log has it, and publishes it again.
    const request = this.#readPending(id);
    return this.settled(id) ?? (request && { request });
  }

  settled(id: string): SettledRequest | undefined {
    const text = isStoreId(id) ? readText(this.#settledPath(id)) : undefined;
    if (text === undefined) return undefined;
    const record = parseRecord<SettledRequest>(text);
    if (record?.request && record.ending) return record;
    const cure = "Delete the file and resume its session, which then asks again.";
    throw new AssentError("log_damaged", `The answer in ${this.#settledPath(id)} is damaged. ${cure}`);
  }

  pendingIds(): string[] {
    return namesIn(this.pendingFolder, ".json");
  }

  async pending(filter: RequestFilter): Promise<ApprovalRequest[]> {
    const ids = this.pendingIds().sort();
    if (this.#owners.size > 2 * ids.length) this.#owners.clear();
    const found: ApprovalRequest[] = [];
    const pace = pacer();
    for (const id of ids) {
      if (found.length === filter.limit) break;
      const owner = this.#owners.get(id);
      if (id <= (filter.after ?? "") || (owner && !matches(owner, filter, ["sessionId", "tenant"]))) continue;
      const request = existsSync(this.#settledPath(id)) ? undefined : this.#readPending(id);
      if (request) this.#owners.set(id, { sessionId: request.sessionId, tenant: request.tenant });
      if (request && matches(request, filter, ["sessionId", "tenant"])) found.push(request);
      if (pace.due()) await pace.rest();
    }
    return found;
  }

  publish(request: ApprovalRequest): void {
    checkNewId(request.id);
    if (this.get(request.id)) return;
    const path = this.#pendingPath(request.id);
    const draft = writeDraft(this.root, JSON.stringify({ request }));
    inFolder(path, () => renameSync(draft, path));
  }

  async settle(id: string, ending: Ending): Promise<Settlement> {
    const record = this.#recordOf(id, ending);
    return this.#conclude(id, ending, !!record && (await claimDurably(this.root, this.#settledPath(id), record)));
  }

  settleUnsynced(id: string, ending: Ending): Settlement {
    const record = this.#recordOf(id, ending);
    return this.#conclude(id, ending, !!record && claimName(writeDraft(this.root, record), this.#settledPath(id)));
  }

  /** What to store for this ending, unless the request has one. */
  #recordOf(id: string, ending: Ending): string | undefined {
    const stored = this.get(id);
    if (!stored) throw requestNotFound(id);
    return stored.ending ? undefined : JSON.stringify({ request: stored.request, ending });
  }

  #conclude(id: string, ending: Ending, won: boolean): Settlement {
    remove(this.#pendingPath(id));
    const standing = won ? ending : this.settled(id)?.ending;
    if (!standing) throw requestNotFound(id);
    return { won, ending: standing };
  }

  #readPending(id: string): ApprovalRequest | undefined {
    return parseRecord<StoredRequest>(readText(this.#pendingPath(id)))?.request;
  }

  #pendingPath(id: string): string {
    return `${this.pendingFolder}/${id}.json`;
  }

  #settledPath(id: string): string {
    return `${this.settledFolder}/${id}.json`;
  }
}
