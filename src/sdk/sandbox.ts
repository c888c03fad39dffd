import type { Environment } from "../core/environment.ts";
import { AssentError } from "../core/errors.ts";
import type { Rules } from "../core/rules.ts";
import type { Shell } from "../core/tool.ts";
import type { SessionConfig } from "../log/entries.ts";
import { hostShell } from "../workspace/processes.ts";
import type { SessionOptions } from "./types.ts";

const NOT_BUILT = "The sandbox is not built yet.";

/** Why commands cannot be confined here, and what to install; undefined if they can. */
export async function sandboxProblem(_options: SessionOptions = {}): Promise<string | undefined> {
  return NOT_BUILT;
}

export async function shellFor(config: SessionConfig, env: Environment, _rules: Rules): Promise<Shell> {
  if (config.sandbox) throw new AssentError("sandbox_unavailable", NOT_BUILT);
  return hostShell(config.cwd, env);
}
