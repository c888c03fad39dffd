import type { Environment } from "../core/environment.ts";
import { type Model, ModelError } from "../core/model.ts";
import { CLAUDE, OPENAI_DEFAULT } from "./catalog.ts";
import { baseUrl, cleanKey, type Dialect, type DialectOptions, type Endpoint, WireAdapter } from "./endpoint.ts";
import { RetryingModel } from "./retry.ts";

/** `import()` is slow even for a module that is loaded, and this runs for every session. */
export function once<Module>(load: () => Promise<Module>): () => Promise<Module> {
  let loaded: Promise<Module> | undefined;
  return () => {
    loaded ??= load();
    return loaded;
  };
}

type LoadDialect = () => Promise<new (options: DialectOptions) => Dialect>;

export const loadMessages: LoadDialect = once(async () => (await import("./anthropic.ts")).MessagesDialect);
export const loadChat: LoadDialect = once(async () => (await import("./openai.ts")).ChatDialect);

interface Provider {
  dialect: LoadDialect;
  /** The models that `auto` and other short names stand for. */
  aliases?: ReadonlyMap<string, string>;
  /** The variables that may hold its key, best first. */
  keys: [string, ...string[]];
  /** The variable that moves it from `home`. */
  address: string;
  home: string;
  /** The base URL for an address as people write it. */
  base(address: string): string;
  /** Its `home` is this machine, where it needs no key and no proxy. */
  local?: boolean;
  contextWindow?: number;
}

const PROVIDERS = {
  anthropic: {
    dialect: loadMessages,
    aliases: new Map(Object.entries({ ...CLAUDE, auto: CLAUDE.sonnet })),
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    address: "ANTHROPIC_BASE_URL",
    home: "https://api.anthropic.com",
    base: (address) => address.replace(/\/v1\/?$/, ""),
  },
  openai: {
    dialect: loadChat,
    aliases: new Map([["auto", OPENAI_DEFAULT]]),
    keys: ["OPENAI_API_KEY"],
    address: "OPENAI_BASE_URL",
    home: "https://api.openai.com/v1",
    base: (address) => address,
  },
  ollama: {
    dialect: loadChat,
    keys: ["OLLAMA_API_KEY"],
    address: "OLLAMA_HOST",
    home: "127.0.0.1",
    base(address) {
      const url = address.includes("://") ? address : `http://${address}${/:\d+/.test(address) ? "" : ":11434"}`;
      return url.replace(/(\/v1)?\/?$/, "/v1");
    },
    local: true,
    contextWindow: 32_768,
  },
} satisfies Record<string, Provider>;

export type ProviderName = keyof typeof PROVIDERS;
export const isProvider = (name: string): name is ProviderName => Object.hasOwn(PROVIDERS, name);

export const hasKey = (provider: ProviderName, env: Environment): boolean =>
  PROVIDERS[provider].keys.some((name) => env.get(name));

/** A server of the user's own may need no key. */
export const hasAddress = (provider: ProviderName, env: Environment): boolean =>
  env.get(PROVIDERS[provider].address) !== undefined;

/** Most sessions of a process have the same key and address. */
let last: { given: unknown[]; endpoint: Endpoint } | undefined;

function endpointOf(provider: Provider, source?: string, rawKey?: string, address?: string): Endpoint {
  const given = [provider, source, rawKey, address];
  if (last?.given.every((value, index) => value === given[index])) return last.endpoint;
  const key = source && cleanKey(rawKey ?? "", source);
  const headers: Record<string, string> = {};
  if (key && source === "ANTHROPIC_API_KEY") headers["x-api-key"] = key;
  else if (key) headers.authorization = `Bearer ${key}`;
  const endpoint: Endpoint = {
    base: baseUrl(provider.base(address ?? provider.home), provider.address),
    direct: provider.local && !address,
    cures: { key: source ?? provider.keys[0], address: provider.address },
    secrets: key ? [key] : [],
    authorize: () => headers,
  };
  last = { given, endpoint };
  return endpoint;
}

/** A model of a provider that is configured by variables. `asked` is the id as the user gave it. */
export async function providerModel(
  which: ProviderName,
  modelOrAlias: string,
  asked: string | undefined,
  env: Environment,
): Promise<Model> {
  const provider: Provider = PROVIDERS[which];
  const model = provider.aliases?.get(modelOrAlias) ?? modelOrAlias;
  const name = asked ?? model;
  const source = provider.keys.find((variable) => env.get(variable));
  const address = env.get(provider.address)?.trim();
  if (!source && !address && !provider.local) {
    const cure = `Set ${provider.keys[0]}, or ${provider.address} for a server that needs no key.`;
    throw new ModelError("authentication_failed", `There is no key for the model ${name}. ${cure}`);
  }
  const endpoint = endpointOf(provider, source, source && env.get(source), address);
  const id = `${which}/${model}`;
  const dialect = new (await provider.dialect())({ model, origin: id });
  const identity = { name, id, origin: id, keySource: source ?? "none", contextWindow: provider.contextWindow };
  return new RetryingModel(identity, new WireAdapter(endpoint, dialect, env), env);
}
