import { basename, dirname, isAbsolute, resolve } from "node:path";
import type { CommandAccess } from "../core/access.ts";
import type { Analysis } from "./analysis.ts";
import { type FileUse, ODD_NAME, type Tree } from "./effects.ts";
import { FILES, hasHole, TEXT } from "./holes.ts";

export const LISTING = new RegExp(`${FILES}(\\d+)${FILES}`, "g");

/** No longer path can be opened. */
export const MAX_PATH = 4096;

/** Where a path leads from a folder, with its links and `..` left in. A hole where either is unknown. */
export function pathFrom(folder: string, path: string): string {
  const joined = isAbsolute(path) ? path : `${folder}/${path}`;
  return joined.length > MAX_PATH || hasHole(joined) ? TEXT : joined;
}

/** What `find` or `grep -l` would list, and where it ran. */
interface Listing {
  roots: readonly string[];
  tree: Tree;
  folder: string;
}

/** The files that a line uses, and what its earlier commands have done to the disk. */
export class Files {
  /** The names that it has written, by folder. */
  readonly written = new Map<string, Set<string>>();
  readonly links: string[] = [];
  /** Writing to /dev/stdout opens again whatever file that descriptor has, even one opened for reading. */
  readonly descriptors = { rearranged: false, reopened: false };
  readonly #listings: Listing[] = [];
  readonly #analysis: Analysis;

  constructor(analysis: Analysis) {
    this.#analysis = analysis;
  }

  /** A word that stands for any one of the listed files. */
  listing(listing: Listing): string {
    return `${FILES}${this.#listings.push(listing) - 1}${FILES}`;
  }

  /** The same listing, for a program that gets it cut at blanks. */
  splitListing(word: string, split: keyof typeof ODD_NAME): string {
    const listing = this.#listingOf(word);
    if (!listing || listing.roots.some((root) => ODD_NAME[split].test(root))) return TEXT;
    return this.listing({ ...listing, tree: { ...listing.tree, split } });
  }

  #listingOf(word: string): Listing | undefined {
    const [before, index, after, more] = word.split(FILES);
    return before === "" && after === "" && more === undefined ? this.#listings[Number(index)] : undefined;
  }

  /** Notes a path that is used from `folder`. `owner` is the command whose operand it is. */
  use(use: FileUse, folder: string, owner?: CommandAccess): void {
    const listing = this.#listingOf(use.path);
    // Relative names mean other files in another folder.
    if (listing && (listing.folder === folder || listing.roots.every((root) => isAbsolute(root)))) {
      // A recursive program goes on below the listed folders, whatever the listing left out.
      const tree: Tree = use.tree ? { split: listing.tree.split, follows: "folders" } : listing.tree;
      for (const path of listing.roots) {
        this.#use({ ...use, path, tree: use.role === "names" ? undefined : tree }, folder, owner);
      }
    } else if (/^\/dev\/(std(out|err)|fd\/[1-9]\d*)$/.test(use.path)) {
      this.descriptors.reopened ||= use.role === "write";
    } else if (use.path === "/dev/stdin" && use.role !== "write") {
      this.#analysis.inputReaders++;
    } else if (!/^(\/dev\/(null|zero|u?random))?$/.test(use.path)) {
      this.#use(use, folder, owner);
    }
  }

  #use(use: FileUse, folder: string, owner: CommandAccess | undefined): void {
    const analysis = this.#analysis;
    const { role, only, tree } = use;
    const path = pathFrom(folder, use.path);
    const from = use.from === undefined ? undefined : pathFrom(folder, use.from);
    const tidy = resolve("/", path);
    const why =
      path === TEXT || from === TEXT ? "it names a file that is known only when it runs" : this.#doubtAbout(path, tidy);
    if (why !== undefined) {
      const isGuess = only === "mention" || (only === "guess" && path === TEXT);
      if (!isGuess) analysis.unknown(why, role === "write" ? "file_write" : "file_read");
      return;
    }
    const { span } = analysis;
    const detail = tree ? JSON.stringify(tree) + from : "";
    const key = [span[0], span[1], role, only, owner?.words[0], owner?.kind, detail, path].join(" ");
    analysis.add(key, { action: "file", path, role, only, folder: use.folder, tree, from, owner, span });
    if (role === "write" && !only) this.#noteWritten(tidy);
  }

  #doubtAbout(path: string, tidy: string): string | undefined {
    if (/^\/(proc\/(thread-)?self|dev\/(fd|stdin|tcp|udp))(\/|$)/.test(tidy)) {
      return `${tidy} leads wherever the running command makes it lead`;
    }
    this.#analysis.spend(this.links.length * 10);
    const through = (link: string): boolean =>
      `${tidy}/`.startsWith(`${link}/`) || (path.includes("..") && path.includes(`/${basename(link)}/`));
    return this.links.some(through) ? "it goes through a link that the same line makes" : undefined;
  }

  #noteWritten(path: string): void {
    for (let rest = path; rest !== "/"; rest = dirname(rest)) {
      const folder = dirname(rest);
      const names = this.written.get(folder);
      this.#analysis.spend(rest.length);
      this.written.set(folder, (names ?? new Set<string>()).add(basename(rest)));
      // The folders above it are new only if they are missing.
      if (names || this.#analysis.surroundings.canEnter(folder)) return;
    }
  }

  /** Whether the line has so far written this path, or a folder above it. */
  hasWritten(path: string): boolean {
    for (let rest = path; rest !== "/" && this.written.size > 0; rest = dirname(rest)) {
      this.#analysis.spend(rest.length);
      if (this.written.get(dirname(rest))?.has(basename(rest))) return true;
    }
    return false;
  }
}
