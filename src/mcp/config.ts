import type { Environment } from "../core/environment.ts";
import type { Arguments } from "../core/messages.ts";
import { didYouMean } from "../core/nearest.ts";

export type Endpoint =
  | { type: "stdio"; command: string; args: string[]; env: Record<string, string> }
  | { type: "http" | "sse"; url: URL; headers: Record<string, string>; guessed: boolean };

const TYPES = ["stdio", "http", "sse"];
/** Shorter values, such as a port, would blot out innocent parts of a message. */
const SHORTEST_SECRET = 6;

/** Expands `${NAME}` and `${NAME:-default}`, and remembers the values so that no message shows them. */
export class Variables {
  readonly #env: Environment;
  readonly #used = new Map<string, string>();

  constructor(env: Environment) {
    this.#env = env;
  }

  expand(text: string): string {
    return text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback: string | undefined) => {
      const value = this.#env.forChildren()[name];
      if (value === undefined && this.#env.get(name) !== undefined) {
        throw new Error(`${name} is the session's own credential. Give the server one in a variable of another name.`);
      }
      if (value === undefined && fallback === undefined) {
        throw new Error(`The variable ${name} is not set. Set it, or give a default as in \${${name}:-value}.`);
      }
      if (value && value.length >= SHORTEST_SECRET) this.#used.set(value, name);
      return value || (fallback ?? "");
    });
  }

  conceal(text: string): string {
    const longestFirst = [...this.#used].sort(([one], [other]) => other.length - one.length);
    return longestFirst.reduce(
      (rest, [value, name]) =>
        rest.replaceAll(value, `\${${name}}`).replaceAll(encodeURIComponent(value), `\${${name}}`),
      text,
    );
  }
}

/** Checks the config of an outside server, which may come from a file, and fills in its variables. */
export function endpointOf(config: Arguments, variables: Variables): Endpoint {
  const text = (key: string, value: unknown): string => {
    // People write ports and switches without quotes.
    if (/^(string|number|boolean)$/.test(typeof value)) return variables.expand(String(value));
    throw new Error(`"${key}" must be a string.`);
  };
  const table = (key: string): Record<string, string> => {
    const value = config[key] ?? {};
    if (typeof value !== "object" || Array.isArray(value)) throw new Error(`"${key}" must map names to strings.`);
    const given = Object.entries(value).filter(([, item]) => item !== undefined);
    return Object.fromEntries(given.map(([name, item]) => [name, text(`${key}.${name}`, item)]));
  };

  const type = String(config.type ?? (config.url ? "http" : "stdio")).replace(/^streamable-?http$/i, "http");
  if (type === "stdio") {
    if (!config.command) throw new Error('Give it a "command" to start, or a "url" to reach.');
    const args: unknown = config.args ?? [];
    if (!Array.isArray(args)) throw new Error('"args" must be a list of strings.');
    const command = text("command", config.command);
    return { type, command, args: args.map((arg, index) => text(`args[${index}]`, arg)), env: table("env") };
  }
  if (type === "http" || type === "sse") {
    const url = URL.parse(text("url", config.url));
    if (!url || !/^https?:$/.test(url.protocol)) throw new Error('"url" must start with http:// or https://.');
    return { type, url, headers: table("headers"), guessed: !config.type };
  }
  const hint = type.startsWith("snowflake-") ? " It runs only on Snowflake's servers." : didYouMean(type, TYPES);
  throw new Error(`The type "${type}" is not supported: use stdio, http or sse.${hint}`);
}
