import { dirname } from "node:path";
import { type Profile, within } from "./profile.ts";

export type Line = [file: string, ...args: string[]];

export const WILDCARDS = /[*?[\]]/g;

/** The runtime takes a writable path such as `app/[id]` for a glob, and drops it. These are the mounts that it lacks. */
function droppedMounts({ writable, readOnly, hidden }: Profile): string[] {
  const dropped = writable.filter((path) => path.search(WILDCARDS) >= 0);
  const inside = (paths: string[]): string[] => paths.filter((path) => within(dropped, path));
  // A mount point cannot be renamed, so what is guarded below these stays where it is.
  const pinned = new Set(dropped);
  for (const path of inside([...readOnly, ...hidden])) {
    for (let folder = dirname(path); within(dropped, folder); folder = dirname(folder)) pinned.add(folder);
  }
  return [
    ...[...pinned].sort().flatMap((path) => ["--bind", path, path]),
    ...inside(readOnly).flatMap((path) => ["--ro-bind", path, path]),
  ];
}

/** The runtime's line for bubblewrap, run in the network that `entry` leads into. */
export function amendedLine(line: Line, profile: Profile, entry: Line): Line {
  const words = line.filter((word) => word !== "--unshare-net");
  const root = words.findIndex((word, at) => word === "--ro-bind" && words[at + 1] === "/");
  if (root < 0) throw new Error("its runtime gave a command line of an unknown form");
  words.splice(root + 3, 0, ...droppedMounts(profile));
  return [...entry, ...words];
}
