import { basename, dirname, join } from "node:path";
import { messageOf } from "../core/errors.ts";
import type { Restrictions } from "../policy/confinement.ts";
import { entryAt, resolvePlace } from "../workspace/paths.ts";
import { disarm, setAside } from "./disarm.ts";
import { namesIn } from "./git.ts";
import { type Profile, type Scene, within } from "./profile.ts";

const MAX_NAMED = 5;
const LEAVE = "If the task needs more, say so, or run the command again with outside_sandbox, which asks for approval.";

const listed = (paths: readonly string[]): string =>
  paths.slice(0, MAX_NAMED).join(", ") + (paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : "");

/** A mount cannot guard a name that could appear anywhere. What has appeared is dealt with here, and reported. */
export function sweep(before: Scene, after: Scene, profile: Profile, restrictions: Restrictions): string[] {
  const guarded = [...profile.readOnly, ...profile.hidden];
  // A link that the command made must not lead us to files that it could not touch itself.
  const couldWrite = (path: string): boolean => {
    if (!entryAt(path)) return false;
    const location = join(resolvePlace(dirname(path), "/").realPath, basename(path));
    return within(profile.writable, location) && !within(guarded, location);
  };
  const notes: string[] = [];
  const attempt = (path: string, move: () => string | undefined): void => {
    try {
      const aside = before.targets.get(path) !== after.targets.get(path) && couldWrite(path) && move();
      if (aside) notes.push(`The sandbox moved ${path} to ${aside}: it could make programs run unconfined.`);
    } catch (error) {
      notes.push(
        `Warn the user: ${path} could make programs run unconfined, and could not be moved (${messageOf(error)}).`,
      );
    }
  };
  for (const control of after.controls) attempt(control.path, () => disarm(control, profile.writable));

  const known = new Set(before.findings.map(({ path }) => path));
  const denied: string[] = [];
  for (const { path, kind } of after.findings) {
    // An empty folder is another command's placeholder.
    const isEmpty = (): boolean => entryAt(path)?.isDirectory() === true && namesIn(path).length === 0;
    if (kind === "settings") attempt(path, () => (isEmpty() ? undefined : setAside(path)));
    if (kind !== "restricted" || known.has(path) || !couldWrite(path) || isEmpty()) continue;
    if (restrictions.limitBy("deny", { path, realPath: path }, true)) denied.push(path);
  }
  if (denied.length > 0)
    notes.push(`Tell the user: deny rules cover ${listed(denied)}, which appeared while this ran.`);
  return notes;
}

const SYMPTOMS = {
  write: /read-only file system|EROFS|resource busy|EBUSY/i,
  read: /permission denied|EACCES|operation not permitted|EPERM/i,
  network:
    /connection refused|ECONNREFUSED|network is unreachable|ENETUNREACH|EAI_AGAIN|couldn't connect|could not (resolve|connect)|name resolution/i,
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
    if (this.#seen.has("network")) {
      notes.push(
        "In the sandbox each command has a localhost of its own, so start a server and its client in one command. " +
          "Other hosts are reached only through $HTTP_PROXY.",
      );
    }
    return notes.length > 0 ? [...notes, LEAVE] : notes;
  }
}
