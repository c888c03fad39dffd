import { AssentError, messageOf } from "../../core/errors.ts";

export const codeOf = (error: unknown): string => String((error as { code?: unknown }).code ?? "");

/** Whether Postgres itself refused the statement, which then surely did nothing. */
const isRefusal = (error: unknown): boolean => error instanceof Error && "severity" in error;

/** A broken connection, a server that is stopping, starting, full or just demoted, or a lost race. */
export const isPassing = (error: unknown): boolean =>
  !isRefusal(error) || /^(08|57P0[1235]|53300|25006|40001|40P01)/.test(codeOf(error));

const CURES: [code: RegExp, cure: string][] = [
  [/^28/, "Check the user and password in its URL."],
  [/^3D000/, "Create the database, or correct its name in the URL."],
  [/^42501/, "Give the user the right to create and use the assent_* tables."],
  [/^(42704|42883)/, "Assent needs Postgres 14 or later."],
  [/^53100/, "Its disk is full: free some space and try again."],
  [/^53300/, "Raise its max_connections, or pass a smaller pool."],
  [/^ERR_INVALID_URL/, "Write it as postgres://user:password@host/database, with special characters percent-encoded."],
];

/** Has no `cause`: the driver's errors can hold the URL, and with it the password. */
export function storeFailure(error: unknown): AssentError {
  if (error instanceof AssentError) return error;
  const code = codeOf(error);
  const otherwise = isPassing(error) ? "Check that it is running and that its URL is right." : "See the server's log.";
  const cure = CURES.find(([pattern]) => pattern.test(code))?.[1] ?? otherwise;
  return new AssentError("store_failed", `Cannot use the Postgres store (${messageOf(error) || code}). ${cure}`);
}
