import type { Pool } from "pg";

/** The variables of this process that would let a child into the database, where it could answer its own requests. */
export function credentialVariables(source: string | Pool): string[] {
  const url = typeof source === "string" ? source : source.options.connectionString;
  const login = url?.match(/\/\/[^/@]*:[^/]+@/)?.[0];
  const isCredential = (name: string, value: string): boolean =>
    name === "PGPASSWORD" || value === url || (login !== undefined && value.includes(login));
  return Object.entries(process.env).flatMap(([name, value]) => (value && isCredential(name, value) ? name : []));
}
