import { listSessions, type SessionOptions, type StoreOptions } from "../index.ts";

const SEARCHED = 1000;
const GENERATED = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

export async function latestSessionId(options: SessionOptions): Promise<string | undefined> {
  const { store, tenant, cwd = process.cwd() } = options;
  return (await listSessions({ store, tenant, cwd, limit: 1 }))[0]?.id;
}

/**
 * The session that a person means by the start of its id. Only generated ids may be shortened:
 * "release-4" is a name of its own, and must never stand for "release-42".
 */
export async function fullSessionId(given: string, { store, tenant }: StoreOptions): Promise<string> {
  if (!/^[\da-f]{6}[\da-f-]{0,29}$/.test(given)) return given;
  const ids = (await listSessions({ store, tenant, limit: SEARCHED })).map(({ id }) => id);
  if (ids.includes(given)) return given;
  const matches = ids.filter((id) => id.startsWith(given) && GENERATED.test(id));
  if (matches.length > 1)
    throw new Error(`"${given}" starts several sessions: ${matches.join(", ")}. Give more of it.`);
  return matches[0] ?? given;
}
