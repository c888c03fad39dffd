import type { Environment } from "../core/environment.ts";
import { type AiSdkModel, type Model, ModelError } from "../core/model.ts";
import { didYouMean } from "../core/nearest.ts";
import { CLAUDE, isAlias, OPENAI_DEFAULT } from "./catalog.ts";
import { hasAddress, hasKey, isProvider, once, providerModel } from "./providers.ts";

export { isAlias, knownModels } from "./catalog.ts";

const loadAiSdk = once(() => import("./ai-sdk.ts"));
const loadSnowflake = once(() => import("./snowflake/index.ts"));

const PREFIXES = ["anthropic", "openai", "ollama", "snowflake"];

export interface ModelChoice {
  model?: string | AiSdkModel | undefined;
  connection?: string | undefined;
  env: Environment;
}

/** Finds the model that the options and the environment name. It makes no request. */
export async function resolveModel({ model, connection, env }: ModelChoice): Promise<Model> {
  if (typeof model === "object") return (await loadAiSdk()).aiSdkModel(model, env);
  const id = model && model !== "auto" ? model : configuredId(env, connection);
  // Events report the id that was asked for or, with none, the model that was found.
  const name = model || (id === "auto" ? undefined : id);

  const [, prefix = "", named, rest] = /^([\w-]+)(?::([^/]+))?\/(.*)$/.exec(id) ?? [];
  if (rest === undefined) return withoutPrefix(id, name, connection, env);
  if (!rest) throw new ModelError("invalid_request", `The model "${id}" needs a name after the slash.`);
  if (prefix === "snowflake") return (await loadSnowflake()).snowflakeModel(rest, name, connection ?? named, env);
  if (prefix === "anthropic" && isAlias(rest)) return providerModel(prefix, CLAUDE[rest], name, env);
  if (isProvider(prefix) && !named) return providerModel(prefix, rest, name, env);
  throw new ModelError(
    "invalid_request",
    `The model "${id}" names no provider that is built in (${PREFIXES.join(", ")}).${didYouMean(prefix, PREFIXES)} ` +
      `For a compatible server, set OPENAI_BASE_URL and use "openai/${id}"; or pass an AI SDK model object.`,
  );
}

function configuredId(env: Environment, connection: string | undefined): string {
  const id = env.get("ASSENT_MODEL")?.trim();
  // A connection that was asked for outranks another provider named by the environment.
  return !id || (connection && /^(?!snowflake\b).*\//.test(id)) ? "auto" : id;
}

/** An id with no provider goes to the first one that is configured and can serve it. */
async function withoutPrefix(
  id: string,
  name: string | undefined,
  connection: string | undefined,
  env: Environment,
): Promise<Model> {
  if (connection) return (await loadSnowflake()).snowflakeModel(id, name, connection, env);
  const auto = id === "auto";
  const claude = isAlias(id) || id.startsWith("claude-");
  const gpt = /^(gpt-|o\d)/.test(id);
  const anthropic = (): Promise<Model> => {
    const model = auto ? CLAUDE.sonnet : isAlias(id) ? CLAUDE[id] : id;
    return providerModel("anthropic", model, name, env);
  };
  const openai = (): Promise<Model> => providerModel("openai", auto ? OPENAI_DEFAULT : id, name, env);

  if (gpt) return openai();
  if ((auto || claude) && hasKey("anthropic", env)) return anthropic();
  if (claude && hasAddress("anthropic", env)) return anthropic();
  if (auto ? hasKey("openai", env) || hasAddress("openai", env) : !claude && hasAddress("openai", env)) return openai();
  const snowflake = await loadSnowflake();
  if (snowflake.hasDefaultConnection(env)) return snowflake.snowflakeModel(id, name, undefined, env);
  if (claude || hasAddress("anthropic", env)) return anthropic();
  if (!auto) {
    const cure = `Write it as provider/${id}, where the provider is one of ${PREFIXES.join(", ")}.`;
    throw new ModelError("invalid_request", `It is not clear who serves the model "${id}". ${cure}`);
  }
  throw new ModelError(
    "authentication_failed",
    "No model is configured. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, name a Snowflake connection, " +
      "or set ASSENT_MODEL to a model on this machine, such as ollama/qwen3.",
  );
}
