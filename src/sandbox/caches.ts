import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Environment } from "../core/environment.ts";
import { smallText } from "./git.ts";
import { shortHash } from "./runtime.ts";

const OWN_FOLDERS = {
  XDG_CACHE_HOME: "xdg",
  GOCACHE: "go-build",
  GOMODCACHE: "go-mod",
  npm_config_cache: "npm",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  YARN_CACHE_FOLDER: "yarn",
  CCACHE_DIR: "ccache",
};

/** Programs that were installed into the user's cache, and are still run from there. */
const INSTALLED = { PLAYWRIGHT_BROWSERS_PATH: "ms-playwright", COREPACK_HOME: "node/corepack", HF_HOME: "huggingface" };

const userCache = (env: Environment): string => env.get("XDG_CACHE_HOME") ?? join(env.home, ".cache");

/**
 * A cache for this workspace alone, kept between sessions. The user's own would carry what a confined command
 * wrote into builds that are not confined. Undefined for a user who has nowhere to keep one.
 */
export function cacheFolder(env: Environment, cwd: string): string | undefined {
  const folder = join(userCache(env), "assent-sandbox", shortHash(cwd));
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return realpathSync(folder);
  } catch {
    return undefined;
  }
}

export function cacheVariables(env: Environment, folder: string): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const [name, own] of Object.entries(OWN_FOLDERS)) variables[name] = join(folder, own);
  if (process.platform === "linux") {
    for (const [name, own] of Object.entries(INSTALLED)) variables[name] = env.get(name) ?? join(userCache(env), own);
  }
  // Go takes modules that the user already has from there, with no network.
  const modules = env.get("GOMODCACHE") ?? join(env.get("GOPATH")?.split(":")[0] ?? join(env.home, "go"), "pkg/mod");
  const next = env.get("GOPROXY") ?? /^GOPROXY=(.+)/m.exec(smallText(join(env.home, ".config/go/env")))?.[1];
  variables.GOPROXY = `${pathToFileURL(join(modules, "cache/download"))},${next ?? "https://proxy.golang.org,direct"}`;
  return variables;
}
