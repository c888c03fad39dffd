import { renameSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { entryAt } from "../workspace/paths.ts";
import { type Control, namesIn, smallText } from "./git.ts";
import { within } from "./profile.ts";

/** The lines that `git init`, `clone` and `remote add` write, and a name to commit under. None runs a program. */
const HARMLESS_LINE =
  /^\s*(\[(core|user|extensions|(remote|branch|submodule) "[\w./@+-]+")\]|(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|worktree|objectformat|refstorage|name|email|url|fetch|remote|merge|active) = (?!.*::)[^\\]*)?\s*$/i;

/** Nothing is deleted: a person may have made it while the command ran. */
export function setAside(path: string): string {
  let aside = `${path}.untrusted`;
  for (let count = 2; entryAt(aside); count++) aside = `${path}.untrusted-${count}`;
  renameSync(path, aside);
  return aside;
}

/** Makes a control that a command created harmless. Gives where the original now is, if it had to be moved. */
export function disarm(control: Control, writable: readonly string[]): string | undefined {
  const { path, kind } = control;
  const entry = entryAt(path);
  if (!entry || kind === "scripts") return undefined;
  if (control.kind === "link") return within(writable, control.target) ? undefined : setAside(path);
  if (kind === "hooks") {
    const listable = entry.isDirectory() && (entry.mode & 0o500) === 0o500;
    return listable && namesIn(path).every((name) => name.endsWith(".sample")) ? undefined : setAside(path);
  }
  const text = smallText(path);
  if (kind === "commondir") {
    return text.trim() === "../.." && basename(dirname(dirname(path))) === "worktrees" ? undefined : setAside(path);
  }
  const lines = text.split("\n");
  if (entry.isFile() && (text !== "" || entry.size === 0) && lines.every((line) => HARMLESS_LINE.test(line))) {
    return undefined;
  }
  const aside = setAside(path);
  const kept = text
    .split(/^(?=[ \t]*\[)/m)
    .map((section) => section.split("\n"))
    .filter(([header = ""]) => HARMLESS_LINE.test(header))
    .flatMap((section) => section.filter((line) => line && HARMLESS_LINE.test(line)));
  writeFileSync(path, `${kept.join("\n")}\n`, { flag: "wx" });
  return aside;
}
