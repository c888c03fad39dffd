import { dirname, isAbsolute, join } from "node:path";
import type { Environment } from "../core/environment.ts";
import { below } from "../policy/path-pattern.ts";
import { entryAt, resolvePlace } from "../workspace/paths.ts";

const RUNTIME = "@anthropic-ai/sandbox-runtime";
/** The release that the tests run on. */
const RUNTIME_SPEC = `${RUNTIME}@0.0.84`;
const PACKAGES = { bwrap: "bubblewrap", socat: "socat", bash: "bash", nsenter: "util-linux", setpriv: "util-linux" };
const PROBE_TIMEOUT_MS = 20_000;

export interface LinuxParts {
  bwrap: string;
  socat: string;
  nsenter: string;
  /** For root alone. */
  setpriv: string | undefined;
}

/** Absolute paths of what the sandbox is made of. */
export interface Parts {
  runtime: string;
  bash: string;
  linux: LinuxParts | undefined;
}

const isRoot = (): boolean => process.geteuid?.() === 0;

function findRuntime(): string | undefined {
  try {
    return process
      .getBuiltinModule("module")
      .createRequire(import.meta.url)
      .resolve(RUNTIME);
  } catch {
    return undefined;
  }
}

/** Never from the workspace, where a confined command could put its own. */
export function findProgram(name: string, env: Environment, roots: readonly string[]): string | undefined {
  const isTrusted = (path: string): boolean => {
    const program = entryAt(path) && entryAt(resolvePlace(path, "/").realPath);
    if (!program?.isFile() || (program.mode & 0o111) === 0) return false;
    const folder = resolvePlace(dirname(path), "/").realPath;
    return !roots.some((root) => root !== "/" && below(root, folder) !== undefined);
  };
  return (env.get("PATH") ?? "")
    .split(":")
    .filter(isAbsolute)
    .map((folder) => join(folder, name))
    .find(isTrusted);
}

/** The programs that have been seen to work. A failure is tried again, since it may have been cured. */
const proven = new Set<string>();

/** Makes every kind of namespace that a command needs, the filter's nested one included. */
function probe(bwrap: string, { runtime, bash }: Parts): Promise<string | undefined> {
  const filter = join(dirname(runtime), "../vendor/seccomp", process.arch, "apply-seccomp");
  if (!entryAt(filter)) return Promise.resolve(`${RUNTIME} has no filter for Unix sockets on ${process.arch}.`);
  const args = [
    ..."--ro-bind / / --dev /dev --proc /proc --unshare-user --unshare-pid --unshare-net --cap-drop ALL".split(" "),
    ...(isRoot() ? ["--cap-add", "CAP_SETFCAP"] : []),
    ...["--", filter, bash, "-c", ":"],
  ];
  const options = { cwd: "/", env: {}, timeout: PROBE_TIMEOUT_MS };
  return new Promise((resolve) => {
    process.getBuiltinModule("child_process").execFile(bwrap, args, options, (error, _output, errors) => {
      resolve(
        error
          ? `bubblewrap cannot confine a command here (${errors.trim() || error.code || error.signal}). It needs ` +
              "unprivileged user namespaces: on Ubuntu, sysctl kernel.apparmor_restrict_unprivileged_userns=0; in " +
              "Docker, --security-opt with seccomp=unconfined, apparmor=unconfined and systempaths=unconfined."
          : undefined,
      );
    });
  });
}

/** Gives the parts, or else all that is missing and how to get it. `roots` are the workspace's real paths. */
export async function findParts(env: Environment, roots: readonly string[]): Promise<Parts | string> {
  const { platform } = process;
  if (platform !== "linux" && platform !== "darwin") return "The sandbox needs Linux or macOS. On Windows, use WSL 2.";
  const odd = platform === "darwin" && roots.find((root) => /[*?[\]]/.test(root));
  if (odd) return `On macOS the sandbox cannot open a folder with *, ?, [ or ] in its path: ${odd}. Rename it.`;

  const runtime = findRuntime();
  const needed: (keyof typeof PACKAGES)[] = platform === "linux" ? ["bash", "bwrap", "socat", "nsenter"] : ["bash"];
  if (platform === "linux" && isRoot()) needed.push("setpriv");
  const found = needed.map((name) => findProgram(name, env, roots));
  const [bash, bwrap, socat, nsenter, setpriv] = found;
  const missing = [...new Set(needed.flatMap((name, index) => (found[index] ? [] : PACKAGES[name])))];
  if (!runtime || !bash || missing.length > 0) {
    const programs = `The sandbox needs ${missing.join(" and ")} on the PATH: sudo apt-get install ${missing.join(" ")}`;
    const library =
      `The sandbox needs its runtime beside assent-sdk: npm install ${RUNTIME_SPEC} ` +
      `(for a global assent command, npm install -g ${RUNTIME_SPEC})`;
    return [...(missing.length > 0 ? [programs] : []), ...(runtime ? [] : [library])].join("\n");
  }
  const parts = { runtime, bash, linux: bwrap && socat && nsenter ? { bwrap, socat, nsenter, setpriv } : undefined };
  if (!bwrap || proven.has(bwrap)) return parts;
  const problem = await probe(bwrap, parts);
  if (!problem) proven.add(bwrap);
  return problem ?? parts;
}
