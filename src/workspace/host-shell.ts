import { existsSync } from "node:fs";
import type { Environment } from "../core/environment.ts";
import type { Shell } from "../core/tool.ts";
import { Launcher } from "./launcher.ts";
import { ProcessFamily } from "./processes.ts";

/** These would make a command line mean something other than what it says. */
const CHANGES_MEANING = /^(BASH_ENV|ENV|CDPATH|OLDPWD|SHELLOPTS|BASHOPTS|GLOBIGNORE|BASH_FUNC_.*)$/s;
const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
};

export function shellEnvironment(env: Environment): Record<string, string> {
  const variables = env.forChildren();
  for (const name in variables) if (CHANGES_MEANING.test(name)) delete variables[name];
  return Object.assign(variables, UNATTENDED);
}

let bash: string | undefined;

/** Runs each command in a fresh bash on this machine. */
export function hostShell(cwd: string, env: Environment): Shell {
  const family = new ProcessFamily();
  let launcher: Launcher | undefined;
  let commands = 0;
  return {
    async start(command, { onOutput, signal }) {
      bash ??= existsSync("/bin/bash") ? "/bin/bash" : "bash";
      const variables = Object.assign(shellEnvironment(env), { PWD: cwd });
      // For a single command, a launcher would only be one more process to start.
      if (++commands > 1) launcher = Launcher.for(variables, launcher);
      const started = existsSync(cwd) && (await launcher?.start(command, cwd, { onOutput, signal }));
      if (started) return family.adopt(started);
      signal.throwIfAborted();
      // Under ssh, bash would read ~/.bashrc even for `-c`.
      return family.start({ file: bash, args: ["--norc", "-c", "--", command], cwd, env: variables, onOutput });
    },
    close() {
      launcher?.retire();
      return family.close();
    },
  };
}
