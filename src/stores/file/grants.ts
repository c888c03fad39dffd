import { existsSync } from "node:fs";
import type { Grant } from "../../core/permissions.ts";
import type { Project } from "../../core/store.ts";
import { digest } from "../digest.ts";
import { byAge, projectKey } from "../filters.ts";
import { claimDurably, flushNames, namesIn, parseRecord, readText, remove, stampOf } from "./disk.ts";

const MAX_CACHED_PROJECTS = 1000;

function grantAt(path: string): Grant | undefined {
  const grant = parseRecord<{ grant?: Grant }>(readText(path))?.grant;
  return typeof grant?.rule === "string" ? grant : undefined;
}

const filesIn = (folder: string): string[] => namesIn(folder, ".json").map((name) => `${folder}/${name}.json`);

/** A folder for each project and a file for each rule, so that writers need no lock. */
export class Grants {
  readonly #root: string;
  readonly #cache = new Map<string, { stamp: string; grants: Grant[] }>();

  constructor(root: string) {
    this.#root = root;
  }

  /** It never pauses: a list that took long to read could hold a grant that was revoked meanwhile. */
  list(project: Project): Grant[] {
    // Most people have none, and need not pay for loading crypto.
    if (!existsSync(`${this.#root}/grants`)) return [];
    const folder = this.#folderOf(project);
    const stamp = stampOf(folder);
    const cached = this.#cache.get(folder);
    if (cached && cached.stamp === stamp) return [...cached.grants];
    const grants = filesIn(folder)
      .flatMap((path) => grantAt(path) ?? [])
      .sort(byAge);
    if (this.#cache.size >= MAX_CACHED_PROJECTS) this.#cache.clear();
    if (stamp) this.#cache.set(folder, { stamp, grants });
    return [...grants];
  }

  async add(project: Project, grants: readonly Grant[]): Promise<void> {
    for (const grant of grants) {
      // The project is there for people who read the file.
      const text = JSON.stringify({ cwd: project.cwd, tenant: project.tenant, grant });
      const path = this.#pathOf(project, grant.rule);
      // A file that was emptied or edited would keep the rule from ever being granted again.
      if (existsSync(path) && grantAt(path)?.rule !== grant.rule) remove(path);
      await claimDurably(this.#root, path, text);
    }
  }

  async revoke(project: Project, rule: string): Promise<boolean> {
    const folder = this.#folderOf(project);
    // By content, as `list` goes, since a file may have been copied or edited.
    const removed = filesIn(folder).filter((path) => grantAt(path)?.rule === rule && remove(path));
    if (removed.length === 0) return false;
    await flushNames(folder);
    return true;
  }

  #folderOf(project: Project): string {
    return `${this.#root}/grants/${digest(projectKey(project))}`;
  }

  #pathOf(project: Project, rule: string): string {
    return `${this.#folderOf(project)}/${digest(rule)}.json`;
  }
}
