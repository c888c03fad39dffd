import { basename, dirname, join } from "node:path";
import { messageOf } from "../core/errors.ts";
import type { Restrictions } from "../policy/confinement.ts";
import { entryAt, resolvePlace } from "../workspace/paths.ts";
import { disarm, setAside } from "./disarm.ts";
import { namesIn } from "./git.ts";
import { type Profile, type Scene, within } from "./profile.ts";

const MAX_NAMED = 5;

export const listed = (paths: readonly string[]): string =>
  paths.slice(0, MAX_NAMED).join(", ") + (paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : "");

/** A link that the command made must not lead us to files that it could not touch itself. */
function couldWrite(path: string, { writable, readOnly, hidden }: Profile): boolean {
  if (!entryAt(path)) return false;
  const location = join(resolvePlace(dirname(path), "/").realPath, basename(path));
  return within(writable, location) && !within(readOnly, location) && !within(hidden, location);
}

/** An empty folder is another command's placeholder. */
const isEmptyFolder = (path: string): boolean => entryAt(path)?.isDirectory() === true && namesIn(path).length === 0;

function moved(path: string, why: string, move: () => string | undefined): string[] {
  try {
    const aside = move();
    return aside ? [`The sandbox moved ${path} to ${aside}: it ${why}.`] : [];
  } catch (error) {
    return [`Warn the user: ${path} ${why}, and could not be moved (${messageOf(error)}).`];
  }
}

/** A mount cannot guard a name that could appear anywhere. Hooks and settings that have appeared are set aside. */
export function disarmNew(before: Scene["targets"], after: Scene, profile: Profile): string[] {
  const isNew = ({ path }: { path: string }): boolean =>
    before.get(path) !== after.targets.get(path) && couldWrite(path, profile);
  const why = "could make programs run unconfined";
  const settings = after.findings.filter(({ kind, path }) => kind === "settings" && !isEmptyFolder(path));
  return [
    ...after.controls.flatMap((each) =>
      isNew(each) ? moved(each.path, why, () => disarm(each, profile.writable)) : [],
    ),
    ...settings.flatMap((each) => (isNew(each) ? moved(each.path, why, () => setAside(each.path)) : [])),
  ];
}

interface Run {
  before: Scene;
  after: Scene;
  profile: Profile;
  restrictions: Restrictions;
  background: boolean;
}

/** New files under a deny of writing are set aside, unless the command ran so long that they may be a person's. */
export function undoDenied({ before, after, profile, restrictions, background }: Run): string[] {
  const known = new Set(before.findings.map(({ path }) => path));
  const notes: string[] = [];
  const left: string[] = [];
  for (const { path, kind } of after.findings) {
    if (kind !== "restricted" || known.has(path) || !couldWrite(path, profile) || isEmptyFolder(path)) continue;
    const limit = restrictions.limitBy("deny", { path, realPath: path }, entryAt(path)?.isDirectory() === true);
    if (limit === "read-only" && !background) notes.push(...moved(path, "is under a deny rule", () => setAside(path)));
    else if (limit) left.push(path);
  }
  if (notes.length > MAX_NAMED) notes.splice(MAX_NAMED, Infinity, `So with ${notes.length - MAX_NAMED} more.`);
  if (left.length > 0) notes.push(`Tell the user: deny rules cover ${listed(left)}, which appeared while this ran.`);
  return notes;
}
