import type { CommandAccess, UnknownAccess } from "../core/access.ts";

/** Which of the files below a folder a program takes in. */
export interface Tree {
  /** It reads through links to files, or also descends through links to folders. */
  follows?: "files" | "folders" | undefined;
  skipsHidden?: boolean;
  skipsIgnored?: boolean;
  /** Globs for file names. */
  include?: string[] | undefined;
  /** What matches `include` is taken even if it is hidden or ignored. */
  includeOverrides?: boolean;
  exclude?: string[] | undefined;
  excludeFolders?: string[] | undefined;
  /** The names reach the program cut at blanks, or globbed too, so an odd one could stand for any word. */
  split?: keyof typeof ODD_NAME | undefined;
}

/** The names that would not come through each kind of splitting whole. */
export const ODD_NAME = { blanks: /[\s'"\\]/, globs: /[\s'"\\*?[]/ };

/** A path among a command's words, and what is done to it. */
export interface FileUse {
  path: string;
  role: "read" | "write" | "names";
  /** The word may be no path at all. `existing` counts if it exists; `guess` only if that could matter; and a `mention`, in code, only if it is restricted. */
  only?: "existing" | "guess" | "mention" | undefined;
  folder?: true | undefined;
  tree?: Tree | undefined;
  /** The folder whose files are copied or moved to `path`. */
  from?: string | undefined;
}

/** Its paths are absolute, with their links and `..` still in them. */
export interface FileEffect extends FileUse {
  action: "file";
  owner: CommandAccess | undefined;
  span: [number, number];
}

export type Effect = CommandAccess | UnknownAccess | FileEffect;

/** All that analysis may ask of the world. */
export interface Surroundings {
  readonly cwd: string;
  readonly home: string;
  isInherited(variable: string): boolean;
  /** Whether a deny or ask rule may reach the command. */
  restricts(command: CommandAccess): boolean;
  inWorkspace(path: string): boolean;
  canEnter(path: string): boolean;
  /** The top of the git repository around a folder. `planted` is a bare one, whose settings any write can change. */
  repository(folder: string): { root: string; planted: boolean };
  /** A glob's matches as bash spells them, or undefined for too many. `written` has the line's new names, by folder. */
  glob(pattern: string, folder: string, written: ReadonlyMap<string, ReadonlySet<string>>): string[] | undefined;
}
