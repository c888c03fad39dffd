import type { IncomingMessage } from "node:http";
import { AssentError, type ErrorCode, messageOf } from "../core/errors.ts";
import type { Answer } from "../core/permissions.ts";
import type { StoredRequest } from "../core/store.ts";
import { type Approvals, listSessions, openApprovals, type StoreOptions } from "../index.ts";
import { admit } from "./admit.ts";
import { documentResponse } from "./document.ts";
import { feedResponse } from "./feed.ts";
import { HttpError, isCrossOrigin, json, readJson } from "./http.ts";
import { timelineOf } from "./timeline.ts";
import type { InboxOptions, Person } from "./types.ts";

const MAX_SESSIONS = 100;

const STATUS: Partial<Record<ErrorCode, number>> = {
  invalid_answer: 400,
  invalid_rule: 400,
  request_not_found: 404,
  session_not_found: 404,
  already_settled: 409,
};

const report = (error: unknown): void => console.error(`Assent inbox: ${messageOf(error)}`);
const withoutFinalSlash = (path: string): string => path.replace(/\/$/, "");

function failure(error: unknown): Response {
  const status = error instanceof AssentError ? STATUS[error.code] : error instanceof HttpError && error.status;
  if (status) return json({ error: messageOf(error) }, status);
  // A store's error may name paths and hosts, which are for the operator.
  report(error);
  return json({ error: "The inbox could not use its store. The server's log has the cause." }, 500);
}

/** Everything is served at one path and told apart by `?api=`, so no prefix or proxy can break a link. */
export class Handler {
  readonly #options: InboxOptions;
  readonly #feeds = new Set<AbortController>();
  #opening: Promise<Approvals> | undefined;
  #closed = false;

  constructor(options: InboxOptions) {
    this.#options = options;
  }

  respond(request: Request, incoming?: IncomingMessage): Promise<Response> {
    return this.#route(request, incoming).catch(failure);
  }

  /** Opens the store once. A failure is not kept, so the inbox recovers when its store does. */
  async open(): Promise<Approvals> {
    if (this.#closed) throw new HttpError(503, "The inbox is closed.");
    this.#opening ??= openApprovals(this.#storeOptions(this.#options)).catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const feed of this.#feeds) feed.abort();
    await (await this.#opening)?.close();
  }

  async #route(request: Request, incoming: IncomingMessage | undefined): Promise<Response> {
    const { basePath, origins = [] } = this.#options;
    const { pathname, searchParams } = new URL(request.url);
    if (basePath && withoutFinalSlash(pathname) !== withoutFinalSlash(basePath)) {
      throw new HttpError(404, `The inbox is at ${basePath}.`);
    }
    const api = searchParams.get("api");
    // A link from another site may open the page, which holds no data.
    const isPage = api === null && (request.method === "GET" || request.method === "HEAD");
    if (!isPage && isCrossOrigin(request, origins)) {
      throw new HttpError(403, 'Refused: this came from another origin. Behind a proxy, set the inbox\'s "origins".');
    }
    const person = await admit(this.#options, request, incoming);
    if (person instanceof Response) return person;
    if (isPage) return documentResponse();

    const id = searchParams.get("id") ?? "";
    switch (`${request.method} ${api}`) {
      case "GET feed":
        return this.#feed(person, () => admit(this.#options, request, incoming));
      case "GET request":
        return json(await this.#find(id, person));
      case "POST answer": {
        await this.#find(id, person);
        const answer = (await readJson(request)) as Answer;
        await (await this.open()).answer(id, answer, { by: person.by });
        return json((await this.#find(id, person)).ending);
      }
      case "GET sessions":
        return json(await listSessions({ ...this.#storeOptions(person), limit: MAX_SESSIONS }));
      case "GET timeline":
        return json(await timelineOf(id, this.#storeOptions(person)));
      default:
        throw new HttpError(404, "The inbox has no such call.");
    }
  }

  #storeOptions({ tenant }: Pick<StoreOptions, "tenant">): StoreOptions {
    return { store: this.#options.store, env: this.#options.env, tenant };
  }

  /** Another tenant's request looks just like one that does not exist. */
  async #find(id: string, { tenant }: Person): Promise<StoredRequest> {
    const stored = await (await this.open()).get(id);
    if (stored && (tenant === undefined || stored.request.tenant === tenant)) return stored;
    throw new HttpError(404, "There is no such request.");
  }

  async #feed(person: Person, admitAgain: () => Promise<Person | Response>): Promise<Response> {
    const approvals = await this.open();
    const ending = new AbortController();
    this.#feeds.add(ending);
    ending.signal.addEventListener("abort", () => this.#feeds.delete(ending));
    if (this.#closed) ending.abort();
    const stillAdmitted = (): Promise<boolean> =>
      admitAgain().then(
        (now) => !(now instanceof Response) && now.tenant === person.tenant,
        () => false,
      );
    return feedResponse({ approvals, person, stillAdmitted, ending, report });
  }
}
