import type { Grant } from "../core/permissions.ts";
import type { Project } from "../core/store.ts";

/** Whether `value` has every field that `filter` sets, among `keys`. */
export function matches<Key extends string>(
  value: Partial<Record<Key, unknown>>,
  filter: Partial<Record<Key, unknown>>,
  keys: readonly Key[],
): boolean {
  return keys.every((key) => filter[key] === undefined || filter[key] === value[key]);
}

export const projectKey = ({ cwd, tenant }: Project): string => JSON.stringify([cwd, tenant]);

export const byAge = (a: Grant, b: Grant): number => a.at - b.at || (a.rule < b.rule ? -1 : 1);
