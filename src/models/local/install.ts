import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Environment } from "../../core/environment.ts";
import type { ModelRequest } from "../../core/model.ts";
import { baseUrl } from "../endpoint.ts";
import { Failure } from "../failure.ts";
import { download } from "./download.ts";
import { draftPath, draftsOf } from "./drafts.ts";
import { progress, sizeOf } from "./progress.ts";
import type { Setup } from "./protocol.ts";

const VERSION = "3.22.3";
const RUNTIME_SIZE = 200e6;
const NPM_TIMEOUT_MS = 1_800_000;
const NPM_FLAGS = "--prefix=. --global=false --ignore-scripts --omit=optional --no-audit --no-fund --loglevel=error";

/** Metal and Vulkan reach most graphics cards. The CUDA builds are several times the size. */
const BINARIES: Record<string, string[]> = {
  "darwin-arm64": ["mac-arm64-metal"],
  "darwin-x64": ["mac-x64"],
  "linux-arm64": ["linux-arm64"],
  "linux-x64": ["linux-x64", "linux-x64-vulkan"],
  "win32-arm64": ["win-arm64"],
  "win32-x64": ["win-x64", "win-x64-vulkan"],
};

const WEIGHTS = {
  repository: "unsloth/Qwen3-4B-Instruct-2507-GGUF",
  revision: "a06e946bb6b655725eafa393f4a9745d460374c9",
  file: "Qwen3-4B-Instruct-2507-Q4_K_M.gguf",
  size: 2_497_281_120,
  sha256: "3605803b982cb64aead44f6c1b2ae36e3acdb41d8e46c8a94c6533bc4c67e597",
};

/** Fetches what is missing of the runtime and, unless the user has `ownWeights`, the default model. */
export async function install(
  ownWeights: string | undefined,
  env: Environment,
  { signal, warn }: ModelRequest,
): Promise<Pick<Setup, "runtime" | "weights">> {
  const platform = `${process.platform}-${process.arch}`;
  const folder = join(env.assentHome, "local");
  const runtime = join(folder, `node-llama-cpp-${VERSION}-${platform}`);
  const weights = ownWeights ?? join(folder, WEIGHTS.file);
  const needsRuntime = !isInstalled(runtime);
  const needsWeights = !ownWeights && !existsSync(weights);
  if (!needsRuntime && !needsWeights) return { runtime, weights };

  const binaries = BINARIES[platform];
  if (!binaries) throw new Failure("invalid_request", `its runtime has no build for ${platform}. Use a model server`);
  const hub = baseUrl(env.get("HF_ENDPOINT") ?? "https://huggingface.co", "HF_ENDPOINT");
  const url = new URL(
    [hub.href.replace(/\/$/, ""), WEIGHTS.repository, "resolve", WEIGHTS.revision, WEIGHTS.file].join("/"),
  );
  const wanted = [
    needsRuntime && `node-llama-cpp ${VERSION} (up to ${sizeOf(RUNTIME_SIZE)}, from npm)`,
    needsWeights && `${WEIGHTS.file} (${sizeOf(WEIGHTS.size)}, from ${url.host})`,
  ];
  warn(`Downloading ${wanted.filter(Boolean).join(" and ")} into ${folder}. This is needed only once.`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  // The small part first: where it cannot be had, the large one is of no use.
  if (needsRuntime) await installRuntime(runtime, binaries, env, signal);
  if (needsWeights) {
    await download({ ...WEIGHTS, url, target: weights, env, signal, onProgress: progress(WEIGHTS.size, warn) });
  }
  return { runtime, weights };
}

/** Tools that free disk space delete every `node_modules` that they find. */
const isInstalled = (runtime: string): boolean => existsSync(join(runtime, "node_modules", "node-llama-cpp"));

async function installRuntime(
  target: string,
  binaries: string[],
  env: Environment,
  signal: AbortSignal,
): Promise<void> {
  for (const { path, live } of draftsOf(target, NPM_TIMEOUT_MS)) if (!live) await remove(path);
  const draft = draftPath(target);
  const packages = ["node-llama-cpp", ...binaries.map((name) => `@node-llama-cpp/${name}`)];
  const dependencies = Object.fromEntries(packages.map((name) => [name, VERSION]));
  try {
    await mkdir(draft, { mode: 0o700 });
    await writeFile(join(draft, "package.json"), JSON.stringify({ private: true, dependencies }));
    await npmInstall(draft, env, signal);
    if (existsSync(target) && !isInstalled(target)) await remove(target);
    await rename(draft, target).catch((error) => {
      // Another process may have finished first, with the same files.
      if (!isInstalled(target)) throw error;
    });
  } finally {
    await remove(draft);
  }
}

const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });

async function npmInstall(cwd: string, env: Environment, signal: AbortSignal): Promise<void> {
  // On Windows npm is a batch file, which only a shell can start.
  const shell = process.platform === "win32";
  const options = {
    cwd,
    env: env.forChildren(),
    signal,
    shell,
    timeout: NPM_TIMEOUT_MS,
    killSignal: "SIGKILL" as const,
  };
  try {
    await promisify(execFile)("npm", ["install", ...NPM_FLAGS.split(" ")], options);
  } catch (error) {
    const { code, stderr, message } = error as NodeJS.ErrnoException & { stderr?: string };
    const cause = code === "ENOENT" ? "npm is not on PATH. Install it" : (stderr?.trim() || message).slice(0, 1000);
    throw new Failure("invalid_request", `its runtime could not be installed: ${cause}`);
  }
}
