import type { Environment } from "../../core/environment.ts";
import { type Model, ModelError } from "../../core/model.ts";
import { type Alias, isAlias } from "../catalog.ts";
import { baseUrl, type Endpoint, WireAdapter } from "../endpoint.ts";
import { loadChat, loadMessages } from "../providers.ts";
import { RetryingModel } from "../retry.ts";
import { type Connection, findConnection } from "./connection.ts";
import { credentialsOf } from "./credentials.ts";

/** Snowflake serves a model some time after Anthropic does. */
const CLAUDE: Record<Alias, string> = {
  sonnet: "claude-sonnet-4-6",
  opus: "claude-opus-4-6",
  haiku: "claude-haiku-4-5",
};

export const hasDefaultConnection = (env: Environment): boolean => findConnection(undefined, env) !== undefined;

/** A model on Snowflake's Cortex REST API. `asked` is the id as the user gave it. */
export async function snowflakeModel(
  id: string,
  asked: string | undefined,
  connectionName: string | undefined,
  env: Environment,
): Promise<Model> {
  const connection = findConnection(connectionName, env);
  if (!connection) {
    const cure = "Pass `connection`, add [default] to connections.toml, or set SNOWFLAKE_ACCOUNT and SNOWFLAKE_TOKEN.";
    throw new ModelError("authentication_failed", `There is no default Snowflake connection. ${cure}`);
  }
  const chosen = id === "auto" ? (env.get("CORTEX_AGENT_MODEL") ?? id) : id;
  const model = chosen === "auto" ? CLAUDE.sonnet : isAlias(chosen) ? CLAUDE[chosen] : chosen;
  const claude = model.startsWith("claude-");
  const label = `the Snowflake connection "${connection.name}"`;
  const endpoint: Endpoint = {
    base: baseUrl(`${accountUrl(connection)}/api/v2/cortex${claude ? "" : "/v1"}`, `The address of ${label}`),
    cures: {
      key: `the token or key of ${label}, and that its user's default role has SNOWFLAKE.CORTEX_USER`,
      address: `the account or host of ${label}`,
    },
    ...credentialsOf(connection, env),
  };
  const origin = `snowflake/${model}`;
  const dialect = new (await (claude ? loadMessages() : loadChat()))({ model, origin, snowflake: true });
  const identity = { name: asked ?? id, id: `snowflake:${connection.name}/${model}`, origin, keySource: "snowflake" };
  return new RetryingModel(identity, new WireAdapter(endpoint, dialect, env), env);
}

/** An account may name its region itself, as `xy12345.eu-west-1` does. The first region has no name in a host. */
export function accountHost(account: string, region: string | undefined): string {
  const located = region && region !== "us-west-2" && !account.includes(".") ? `${account}.${region}` : account;
  const domain = `.snowflakecomputing.${/\.cn-/i.test(located) ? "cn" : "com"}`;
  // Certificates do not cover the underscores that an account's name may have.
  return located.replaceAll("_", "-") + (/\.snowflakecomputing\.(com|cn)$/i.test(located) ? "" : domain);
}

function accountUrl({ name, get }: Connection): string {
  const account = get("account");
  const host = get("host") ?? (account && accountHost(account, get("region")));
  if (!host || !/^([\w.-]+|\[[\da-f:]+\])(:\d+)?$/i.test(host)) {
    const cure = 'needs an account such as "myorg-myaccount", or a host name with no scheme or path';
    throw new ModelError("invalid_request", `The Snowflake connection "${name}" ${cure}.`);
  }
  return `${get("protocol") ?? "https"}://${host}${get("port") ? `:${get("port")}` : ""}`;
}
