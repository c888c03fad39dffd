import { Environment } from "../core/environment.ts";
import { AssentError } from "../core/errors.ts";
import type { Places, Rules } from "../core/rules.ts";
import type { Shell } from "../core/tool.ts";
import { sandboxSituation } from "../engine/judge.ts";
import type { SessionConfig } from "../log/entries.ts";
import type { Parts } from "../sandbox/requirements.ts";
import { hostShell } from "../workspace/host-shell.ts";
import { findPlaces } from "../workspace/paths.ts";
import type { SessionOptions } from "./types.ts";

async function partsFor(env: Environment, { roots }: Places): Promise<Parts | string> {
  const { findParts } = await import("../sandbox/requirements.ts");
  return findParts(
    env,
    roots.map(({ realPath }) => realPath),
  );
}

/** Why commands cannot be confined here, and what to install; undefined if they can. */
export async function sandboxProblem(options: SessionOptions = {}): Promise<string | undefined> {
  const { cwd = ".", additionalDirectories } = options;
  const env = new Environment(options.env);
  const parts = await partsFor(env, findPlaces({ cwd, additionalDirectories, home: env.home }));
  return typeof parts === "string" ? parts : undefined;
}

/** A sandbox is checked now, and started by its first command. */
export async function shellFor({ cwd, sandbox }: SessionConfig, env: Environment, rules: Rules): Promise<Shell> {
  const host = hostShell(cwd, env);
  const wanted = sandboxSituation(sandbox);
  if (!wanted) return host;
  const parts = await partsFor(env, rules.places);
  if (typeof parts === "string") throw new AssentError("sandbox_unavailable", parts);

  let confined: Promise<Shell> | undefined;
  return {
    async start(command, options) {
      if (options.outsideSandbox) return host.start(command, options);
      confined ??= import("../sandbox/shell.ts").then(
        ({ ConfinedShell }) => new ConfinedShell({ cwd, env, parts, ...wanted }),
      );
      return (await confined).start(command, options);
    },
    async close() {
      await Promise.all([host.close(), confined?.then((shell) => shell.close())]);
    },
  };
}
