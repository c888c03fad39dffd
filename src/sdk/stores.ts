import { Environment } from "../core/environment.ts";
import { AssentError } from "../core/errors.ts";
import type { Store } from "../core/store.ts";
import type { Entry } from "../log/entries.ts";
import { fileStore } from "../stores/file/index.ts";
import { badOption } from "./options.ts";
import type { StoreOptions } from "./types.ts";

const byUrl = new Map<string, Promise<Store>>();

export function storeOf({ store, env: overlay }: StoreOptions): Store | Promise<Store> {
  if (typeof store === "object") return store;
  const env = new Environment(overlay);
  const place = store ?? env.get("ASSENT_STORE") ?? env.assentHome;
  // Taken for a folder, a mistyped URL would show an empty store, and put its password in a file name.
  const scheme = /^[a-z][\w+.:-]+:\/+/i.exec(place)?.[0];
  if (!scheme) return fileStore(place);
  if (!/^postgres(ql)?:\/\/$/i.test(scheme))
    throw badOption(`A store is a folder or a postgres:// URL, not ${scheme}.`);
  return byUrl.getOrInsertComputed(place, () =>
    import("../stores/postgres/index.ts").then(({ postgresStore }) => postgresStore(place)),
  );
}

/** To a caller that names a tenant, another tenant's session does not exist. */
export async function readEntries(id: string, options: StoreOptions): Promise<Entry[]> {
  const { tenant } = options;
  const entries = (await (await storeOf(options)).read(id)) as Entry[];
  if (tenant === undefined || (entries[0]?.type === "session" && entries[0].tenant === tenant)) return entries;
  throw new AssentError("session_not_found", `There is no session "${id}" for the tenant "${tenant}".`);
}
