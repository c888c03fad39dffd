import type { Arguments } from "../core/messages.ts";
import type { ApprovalRequest } from "../core/permissions.ts";
import type { StoreOptions } from "../index.ts";
import { glimpse } from "./output.ts";

const SUBJECTS = ["command", "file_path", "url", "pattern", "description", "reason", "bash_id", "shell_id"];

/** The argument that says most about a call. */
export function subjectOf(input: Arguments): string {
  const planTitle = typeof input.plan === "string" ? input.plan.trim().split("\n", 1)[0] : undefined;
  const subject = [...SUBJECTS.map((name) => input[name]), input.questions?.[0]?.question, planTitle];
  return subject.find((value) => typeof value === "string") ?? JSON.stringify(input.arguments ?? input);
}

export const gistOf = (request: ApprovalRequest): string => glimpse(subjectOf(request.input), 60);

const quoted = (word: string): string => (/^[\w./:@=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** The flags that a suggested command needs to reach the same store. A URL may hold a password, so it is not repeated. */
export function nextStepFlags({ store, tenant }: StoreOptions): string {
  const where = typeof store === "string" ? ` --store ${store.includes("://") ? "URL" : quoted(store)}` : "";
  return `${where}${tenant === undefined ? "" : ` --tenant ${quoted(tenant)}`}`;
}
