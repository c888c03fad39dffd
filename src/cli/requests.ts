import type { Arguments } from "../core/messages.ts";
import type { ApprovalRequest } from "../core/permissions.ts";
import { isConnection, subjectOf } from "../core/subject.ts";
import type { StoreOptions } from "../index.ts";
import { glimpse } from "./output.ts";

/** What a call is about, or else all of its arguments. */
export const aboutCall = (input: Arguments): string => subjectOf(input) ?? JSON.stringify(input.arguments ?? input);

export const gistOf = (request: ApprovalRequest): string =>
  glimpse(isConnection(request) ? `reach ${request.input.resource}` : aboutCall(request.input), 60);

const quoted = (word: string): string => (/^[\w./:@=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** The flags that a suggested command needs to reach the same store. A URL may hold a password, so it is not repeated. */
export function nextStepFlags({ store, tenant }: StoreOptions): string {
  const where = typeof store === "string" ? ` --store ${store.includes("://") ? "URL" : quoted(store)}` : "";
  return `${where}${tenant === undefined ? "" : ` --tenant ${quoted(tenant)}`}`;
}
