import { basename } from "node:path";
import { listed } from "./aftermath.ts";
import type { Profile } from "./profile.ts";

const LEAVE = "If the task needs more, say so, or run the command again with outside_sandbox, which asks for approval.";

const SYMPTOMS = {
  write: /read-only file system|EROFS|resource busy|EBUSY/i,
  read: /permission denied|EACCES|operation not permitted|EPERM/i,
  network:
    /connection refused|ECONNREFUSED|network is unreachable|ENETUNREACH|EAI_AGAIN|empty reply from server|couldn't connect|could not (resolve|connect)|name resolution/i,
};
/** Enough for a phrase or a file name that is cut between two chunks. */
const OVERLAP = 256;

/** The kernel tells only the command what it refused, so the command's output is where to learn of it. */
export class Symptoms {
  readonly #profile: Profile;
  readonly #seen = new Set<string>();
  readonly #mentioned = new Set<string>();
  #tail = "";

  constructor(profile: Profile) {
    this.#profile = profile;
  }

  read(chunk: Buffer): void {
    const text = this.#tail + chunk.toString();
    this.#tail = text.slice(-OVERLAP);
    const found = Object.entries(SYMPTOMS).filter(([, pattern]) => pattern.test(text));
    for (const [name] of found) this.#seen.add(name);
    if (found.length === 0) return;
    const { hidden, readOnly } = this.#profile;
    for (const path of [...hidden, ...readOnly]) if (text.includes(basename(path))) this.#mentioned.add(path);
  }

  notes(failed: boolean): string[] {
    const { writable, hidden, readOnly } = this.#profile;
    const mentioned = (paths: string[]): string[] => paths.filter((path) => this.#mentioned.has(path));
    const notes: string[] = [];
    if (this.#seen.has("write")) {
      notes.push(`The sandbox allows writes only in ${listed([...writable, "$TMPDIR"])}.`);
      if (mentioned(readOnly).length > 0) notes.push(`It keeps ${listed(mentioned(readOnly))} read-only and in place.`);
    }
    if (mentioned(hidden).length > 0) notes.push(`The sandbox hides ${listed(mentioned(hidden))}.`);
    else if (failed && this.#seen.has("read")) notes.push("The sandbox hides denied files, and forbids Unix sockets.");
    if (failed && this.#seen.has("network")) {
      notes.push(
        "In the sandbox a child such as `server &` ends with its command: start a server with run_in_background. " +
          "Other hosts are reached only through $HTTP_PROXY.",
      );
    }
    return notes.length > 0 ? [...notes, LEAVE] : notes;
  }
}
