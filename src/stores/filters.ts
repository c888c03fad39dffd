/** Whether `value` has every field that `filter` sets, among `keys`. */
export function matches<Key extends string>(
  value: Partial<Record<Key, unknown>>,
  filter: Partial<Record<Key, unknown>>,
  keys: readonly Key[],
): boolean {
  return keys.every((key) => filter[key] === undefined || filter[key] === value[key]);
}

export const projectKey = ({ cwd, tenant }: { cwd: string; tenant?: string | undefined }): string =>
  JSON.stringify([cwd, tenant]);
