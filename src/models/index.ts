import type { Environment } from "../core/environment.ts";
import { type AiSdkModel, type Model, ModelError } from "../core/model.ts";
import { didYouMean } from "../core/nearest.ts";
import { isAlias } from "./catalog.ts";
import { hasAddress, hasKey, isProvider, once, providerModel } from "./providers.ts";

export { isAlias, knownModels } from "./catalog.ts";

const loadAiSdk = once(() => import("./ai-sdk.ts"));
const loadLocal = once(() => import("./local/index.ts"));
const loadSnowflake = once(() => import("./snowflake/index.ts"));

const PREFIXES = ["anthropic", "openai", "ollama", "snowflake"];

interface ModelOptions {
  model?: string | AiSdkModel | undefined;
  connection?: string | undefined;
  env: Environment;
}

/** Finds the model that the options and the environment name. It makes no request. */
export async function resolveModel({ model, connection, env }: ModelOptions): Promise<Model> {
  if (typeof model === "object") return (await loadAiSdk()).aiSdkModel(model, env);
  const id = model && model !== "auto" ? model : configuredId(env, connection);
  // Events report the id that was asked for or, with none, the model that was found.
  const name = model || (id === "auto" ? undefined : id);
  if (isLocal(id, env)) return (await loadLocal()).localModel(id, name, env);

  const [, prefix, named, rest] = /^([\w-]+)(?::([^/]+))?\/(.*)$/.exec(id) ?? [];
  if (rest === "") throw new ModelError("invalid_request", `The model "${id}" needs a name after the slash.`);
  const provider = prefix ?? (connection ? "snowflake" : await providerFor(id, env));
  const bare = rest ?? id;
  if (provider === "snowflake") return (await loadSnowflake()).snowflakeModel(bare, name, connection ?? named, env);
  if (isProvider(provider) && !named) return providerModel(provider, bare, name, env);
  throw new ModelError(
    "invalid_request",
    `The model "${id}" names no provider that is built in (${PREFIXES.join(", ")}).${didYouMean(provider, PREFIXES)} ` +
      `For a compatible server, set OPENAI_BASE_URL and use "openai/${id}"; or pass an AI SDK model object.`,
  );
}

function configuredId(env: Environment, connection: string | undefined): string {
  const id = env.get("ASSENT_MODEL")?.trim();
  // A connection that was asked for outranks another provider named by the environment.
  return !id || (connection && (isLocal(id, env) || /^(?!snowflake\b).*\//.test(id))) ? "auto" : id;
}

/** llama.cpp's server names a model after its file, so with a provider or a server in view that name is no path. */
function isLocal(id: string, env: Environment): boolean {
  if (!/\.gguf$/i.test(id)) return id === "local";
  return /[\\/]/.test(id) ? !PREFIXES.some((prefix) => id.startsWith(`${prefix}/`)) : !hasAddress("openai", env);
}

/** An id with no provider goes to the first one that is configured and can serve it. */
async function providerFor(id: string, env: Environment): Promise<string> {
  const claude = isAlias(id) || id.startsWith("claude-");
  if (/^(gpt-|o\d)/.test(id)) return "openai";
  if (claude && (hasKey("anthropic", env) || hasAddress("anthropic", env))) return "anthropic";
  if (id === "auto" && hasKey("anthropic", env)) return "anthropic";
  if (id === "auto" && hasKey("openai", env)) return "openai";
  if (!claude && hasAddress("openai", env)) return "openai";
  if ((await loadSnowflake()).hasDefaultConnection(env)) return "snowflake";
  if (claude || hasAddress("anthropic", env)) return "anthropic";
  if (id !== "auto") {
    const cure = `Write it as provider/${id}, where the provider is one of ${PREFIXES.join(", ")}.`;
    throw new ModelError("invalid_request", `It is not clear who serves the model "${id}". ${cure}`);
  }
  throw new ModelError(
    "authentication_failed",
    "No model is configured. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, name a Snowflake connection, " +
      "or set ASSENT_MODEL to a model on this machine, such as local or ollama/qwen3.",
  );
}
