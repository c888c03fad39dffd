import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readSync,
  renameSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { AssentError } from "../../core/errors.ts";
import { uuid } from "../../core/ids.ts";
import type { ApprovalRequest, Ending } from "../../core/permissions.ts";
import { isStoreId, type RequestFilter, type Settlement, type StoredRequest } from "../../core/store.ts";
import { pace } from "../../workspace/pace.ts";
import { checkNewId, requestNotFound } from "../errors.ts";
import { matches } from "../filters.ts";
import {
  attempt,
  codeOf,
  flush,
  flushNames,
  inFolder,
  manyNamesIn,
  namesIn,
  parseRecord,
  readText,
  remove,
  unlessMissing,
} from "./disk.ts";

const APPENDING = constants.O_RDWR | constants.O_APPEND;

interface Claim {
  ending: Ending;
  /** Tells equal endings apart. */
  claim: string;
}

/** A line that a crash or a full disk tore counts for nothing. */
function firstClaim(lines: string[]): Claim | undefined {
  return lines.map((line) => (line ? parseRecord<Claim>(line) : undefined)).find((claim) => claim?.ending);
}

function firstClaimIn(fd: number, size: number): Claim | undefined {
  const bytes = Buffer.allocUnsafe(size);
  const read = readSync(fd, bytes, 0, size, 0);
  return firstClaim(bytes.toString("utf8", bytes.indexOf("\n"), read).split("\n"));
}

function parse(text: string | undefined): StoredRequest | undefined {
  const [first, ...rest] = text?.split("\n") ?? [];
  const request = parseRecord<StoredRequest>(first)?.request;
  const ending = request && firstClaim(rest)?.ending;
  return request && (ending ? { request, ending } : { request });
}

/**
 * A request is the first line of a file in `pending/`. Whoever would end it appends a line; the system puts appends in
 * one order, and the first stands. The file then moves to `settled/`, or is moved by whoever next lists it.
 * That makes one file for each request, and making files is most of what an approval costs.
 */
export class Requests {
  readonly root: string;
  readonly pendingFolder: string;
  readonly settledFolder: string;
  /** Spares a filtered listing from reading other people's requests again. */
  #owners = new Map<string, Pick<ApprovalRequest, "sessionId" | "tenant">>();
  /** Open until the end of the tick, in which most callbacks answer. */
  #newest: { id: string; fd: number; size: number } | undefined;
  readonly #unfiled: string[] = [];

  constructor(root: string) {
    this.root = root;
    this.pendingFolder = `${root}/requests/pending`;
    this.settledFolder = `${root}/requests/settled`;
  }

  get(id: string): StoredRequest | undefined {
    if (!isStoreId(id)) return undefined;
    // In this order, a file that is being moved is seen in at least one place. One that a power cut tore counts as
    // missing: its session's log has it, and publishes it again.
    const pending = parse(readText(this.#pendingPath(id)));
    return this.#settled(id) ?? pending;
  }

  pendingIds(): string[] {
    return namesIn(this.pendingFolder, ".json");
  }

  async pending(filter: RequestFilter): Promise<ApprovalRequest[]> {
    const all = await manyNamesIn(this.pendingFolder, ".json");
    await pace();
    if (this.#owners.size > 2 * all.length) this.#owners.clear();
    const found: ApprovalRequest[] = [];
    for (const id of all.filter((id) => id > (filter.after ?? "")).sort()) {
      if (found.length === filter.limit) break;
      const owner = this.#owners.get(id);
      // A copy of one state folder over another can leave a request in both places.
      if ((owner && !matches(owner, filter, ["sessionId", "tenant"])) || existsSync(this.#settledPath(id))) continue;
      const { request, ending } = parse(readText(this.#pendingPath(id))) ?? {};
      if (ending) this.#file(id);
      // Under another name it is a copy, which no answer would ever end.
      else if (request?.id === id) {
        this.#owners.set(id, { sessionId: request.sessionId, tenant: request.tenant });
        if (matches(request, filter, ["sessionId", "tenant"])) found.push(request);
      }
      await pace();
    }
    return found;
  }

  publish(request: ApprovalRequest): void {
    checkNewId(request.id);
    const { id } = request;
    const path = this.#pendingPath(id);
    if ((existsSync(path) || existsSync(this.#settledPath(id))) && this.get(id)) return;
    this.#closeNewest();
    const fd = inFolder(path, () => openSync(path, APPENDING | constants.O_CREAT | constants.O_TRUNC, 0o600));
    const line = `${JSON.stringify({ request })}\n`;
    this.#newest = { id, fd, size: Buffer.byteLength(line) };
    process.nextTick(() => this.#closeNewest());
    writeFileSync(fd, line);
  }

  #closeNewest(): void {
    const newest = this.#newest;
    this.#newest = undefined;
    if (newest) attempt(() => closeSync(newest.fd));
  }

  /** The caller closes it. */
  #openPending(id: string): number | undefined {
    const newest = this.#newest;
    if (newest?.id === id) {
      this.#newest = undefined;
      return newest.fd;
    }
    if (!isStoreId(id) || existsSync(this.#settledPath(id))) return undefined;
    return unlessMissing(() => openSync(this.#pendingPath(id), APPENDING));
  }

  async settle(id: string, ending: Ending): Promise<Settlement> {
    if (!this.get(id)) throw requestNotFound(id);
    const settlement = this.settleUnsynced(id, ending);
    this.fileEnded();
    if (!settlement.won) return settlement;
    const flushIn = (folder: string) => Promise.all([flush(`${folder}/${id}.json`), flushNames(folder)]);
    await flushIn(this.settledFolder).catch((error) => {
      if (codeOf(error) !== "ENOENT") throw error;
      return flushIn(this.pendingFolder);
    });
    return settlement;
  }

  settleUnsynced(id: string, ending: Ending): Settlement {
    const publishedSize = this.#newest?.id === id ? this.#newest.size : Number.NaN;
    const fd = this.#openPending(id);
    if (fd === undefined) {
      const standing = this.get(id)?.ending;
      if (!standing) throw requestNotFound(id);
      remove(this.#pendingPath(id));
      return { won: false, ending: standing };
    }
    try {
      const mine: Claim = { ending, claim: uuid() };
      // One write, so that no other comes into the middle of it.
      const line = `\n${JSON.stringify(mine)}\n`;
      const whole = writeSync(fd, line) === Buffer.byteLength(line);
      const { size } = fstatSync(fd);
      const alone = whole && size === publishedSize + Buffer.byteLength(line);
      const first = alone ? mine : firstClaimIn(fd, size);
      if (!first)
        throw new AssentError(
          "store_failed",
          `The answer did not fit in ${this.root}. The disk is full: free some space and try again.`,
        );
      if (this.#unfiled.push(id) === 1) setImmediate(() => this.fileEnded());
      return first.claim === mine.claim ? { won: true, ending } : { won: false, ending: first.ending };
    } finally {
      closeSync(fd);
    }
  }

  /** Put off until the session waits for something, since no call depends on it. */
  fileEnded(): void {
    for (const id of this.#unfiled.splice(0)) this.#file(id);
  }

  #settled(id: string): StoredRequest | undefined {
    const path = this.#settledPath(id);
    const text = readText(path);
    const stored = parse(text);
    if (text === undefined || stored?.ending) return stored;
    const cure = "Delete the file and resume its session, which then asks again.";
    throw new AssentError("log_damaged", `The answer in ${path} is damaged. ${cure}`);
  }

  /** Moves an ended request, unless someone else just has or the disk is full. Its ending stands in either place. */
  #file(id: string): void {
    const [from, to] = [this.#pendingPath(id), this.#settledPath(id)];
    const move = (): void => renameSync(from, to);
    // A state folder that has been deleted meanwhile is not made again.
    if (!attempt(move) && existsSync(from)) attempt(() => inFolder(to, move));
  }

  #pendingPath(id: string): string {
    return `${this.pendingFolder}/${id}.json`;
  }

  #settledPath(id: string): string {
    return `${this.settledFolder}/${id}.json`;
  }
}
