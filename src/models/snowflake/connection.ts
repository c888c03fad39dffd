import { existsSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse, TomlError } from "smol-toml";
import type { Environment } from "../../core/environment.ts";
import { messageOf } from "../../core/errors.ts";
import type { Arguments } from "../../core/messages.ts";
import { ModelError } from "../../core/model.ts";
import { didYouMean } from "../../core/nearest.ts";
import { parseJson } from "../failure.ts";
import { isObject } from "../reply.ts";

const MAX_FILE_BYTES = 2 ** 20;

export interface Connection {
  name: string;
  /** A setting by any of its names: its own variable, else the file, else the generic variable. */
  get(...keys: string[]): string | undefined;
}

/** A small file's text. Windows editors and PowerShell save with a byte order mark, often as UTF-16. */
export function readText(path: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) throw new Error("it is not a file of at most 1 MB");
    const bytes = readFileSync(path);
    return new TextDecoder(bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8").decode(bytes);
  } catch (error) {
    throw new ModelError("authentication_failed", `Cannot read ${path}: ${messageOf(error)}`);
  }
}

export const expandPath = (path: string, env: Environment): string =>
  resolve(path.replace(/^~(?=[\\/]|$)/, () => env.home));

const parsed = new Map<string, { version: string; table: Arguments }>();

/** Undefined where there is no such file. It is parsed again only when it has changed. */
function tableIn(path: string): Arguments | undefined {
  if (!existsSync(path)) return undefined;
  const stats = statSync(path);
  const version = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  const known = parsed.get(path);
  if (known?.version === version) return known.table;
  const text = readText(path);
  const table = path.endsWith(".json") ? ((parseJson(text) ?? {}) as Arguments) : parseToml(text, path);
  parsed.set(path, { version, table });
  return table;
}

function parseToml(text: string, path: string): Arguments {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the message quotes the file, passwords included.
    const [reason] = error.message.split("\n");
    const cure = "Write a Windows path in single quotes.";
    throw new ModelError(
      "invalid_request",
      `${path}, line ${error.line}: ${reason}. ${/escape/.test(error.message) ? cure : ""}`.trim(),
    );
  }
}

/** The first of the folders that Snowflake's own tools look in. */
function configFolder(env: Environment): string {
  const chosen = env.get("SNOWFLAKE_HOME");
  if (chosen) return expandPath(chosen, env);
  const usual = join(env.home, ".snowflake");
  const system: Partial<Record<NodeJS.Platform, string>> = {
    darwin: join(env.home, "Library", "Application Support"),
    win32: join(env.home, "AppData", "Local"),
  };
  const other = join(system[process.platform] ?? env.get("XDG_CONFIG_HOME") ?? join(env.home, ".config"), "snowflake");
  return [usual, other].find(existsSync) ?? usual;
}

/** The named connection, which must exist; or the default one, if there is any. */
export function findConnection(asked: string | undefined, env: Environment): Connection | undefined {
  const folder = configFolder(env);
  const config = tableIn(join(folder, "config.toml"));
  const file = tableIn(join(folder, "connections.toml"));
  const tables: Arguments = file ?? config?.connections ?? {};
  const chosen: unknown =
    asked ??
    tableIn(join(folder, "cortex", "settings.json"))?.cortexAgentConnectionName ??
    env.get("SNOWFLAKE_DEFAULT_CONNECTION_NAME") ??
    config?.default_connection_name ??
    file?.default_connection_name;
  const name = String(chosen || "default");
  const names = Object.keys(tables).filter((key) => isObject(tables[key]));
  const match = names.find((key) => key === name) ?? names.find((key) => key.toLowerCase() === name.toLowerCase());
  const values = new Map(Object.entries(match ? tables[match] : {}).map(([key, value]) => [key.toLowerCase(), value]));
  const own = (key: string): string | undefined =>
    env.get(`SNOWFLAKE_CONNECTIONS_${name}_${key}`.toUpperCase()) ?? (String(values.get(key) ?? "") || undefined);
  const generic = (key: string): string | undefined => env.get(`SNOWFLAKE_${key.toUpperCase()}`);
  const connection: Connection = { name, get: (...keys) => [...keys.map(own), ...keys.map(generic)].find(Boolean) };

  // A misspelt name must not fall back on the generic variables, which may be another account's.
  if (match || own("account") || own("host")) return connection;
  if (name === "default" && (connection.get("account") || connection.get("host"))) return connection;
  if (!chosen) return undefined;
  const where = join(folder, file || !config ? "connections.toml" : "config.toml");
  const others = names.length > 0 ? ` It has: ${names.join(", ")}.${didYouMean(name, names)}` : "";
  throw new ModelError("invalid_request", `There is no Snowflake connection "${name}" in ${where}.${others}`);
}
