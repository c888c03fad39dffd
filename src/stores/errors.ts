import { AssentError } from "../core/errors.ts";
import { isStoreId } from "../core/store.ts";

const quoted = (id: unknown): string => JSON.stringify(String(id).slice(0, 140));

export const sessionNotFound = (id: string): AssentError =>
  new AssentError(
    "session_not_found",
    `Session ${quoted(id)} was not found. \`assent sessions\` lists the stored ones.`,
  );

export const sessionExists = (id: string): AssentError =>
  new AssentError("session_exists", `Session ${id} already exists. Resume it, or choose another sessionId.`);

export const sessionHeld = (id: string, holder: string): AssentError =>
  new AssentError("session_held", `Session ${id} is already open in ${holder}. Close it there, or fork it.`);

export const leaseLost = (id: string): AssentError =>
  new AssentError(
    "lease_lost",
    `Session ${id} can no longer be written from here: it was closed, removed or taken over. Resume it to go on.`,
  );

export const requestNotFound = (id: string): AssentError =>
  new AssentError(
    "request_not_found",
    `Request ${quoted(id)} was not found. \`assent approvals\` lists the open ones.`,
  );

/** For an id that is about to be stored. One that is only looked up is simply not found. */
export function checkNewId(id: string): void {
  if (isStoreId(id)) return;
  throw new AssentError("invalid_option", `${quoted(id)} cannot be an id. Use 1 to 128 letters, digits, "_" or "-".`);
}
