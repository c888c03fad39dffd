import { homedir } from "node:os";
import { resolve } from "node:path";

export type EnvOverlay = Record<string, string | undefined>;

/** Credentials for models, the inbox and the store. No command or MCP server inherits them. */
const CREDENTIAL =
  /^(ANTHROPIC_(API_KEY|AUTH_TOKEN)|OPENAI_API_KEY|OLLAMA_API_KEY|ASSENT_(INBOX_SECRET|STORE)|SNOWFLAKE_(\w+_)?(PASSWORD|TOKEN|PAT|PRIVATE_KEY_RAW|PRIVATE_KEY_FILE_PWD|PASSPHRASE)|PRIVATE_KEY_PASSPHRASE)$/i;

/** The process's environment with the `env` option laid over it. */
export class Environment {
  readonly overlay: EnvOverlay;
  #assentHome: string | undefined;

  constructor(overlay: EnvOverlay = {}) {
    this.overlay = overlay;
  }

  /** An empty variable counts as unset. */
  get(name: string): string | undefined {
    return (Object.hasOwn(this.overlay, name) ? this.overlay[name] : process.env[name]) || undefined;
  }

  get home(): string {
    return this.get("HOME") ?? homedir();
  }

  get assentHome(): string {
    this.#assentHome ??= resolve(this.get("ASSENT_HOME") ?? `${this.home}/.assent`);
    return this.#assentHome;
  }

  /** What a command, a hook or an MCP server starts with. */
  forChildren(): Record<string, string> {
    const variables: Record<string, string> = {};
    for (const [name, value] of Object.entries({ ...process.env, ...this.overlay })) {
      if (value !== undefined && !CREDENTIAL.test(name)) variables[name] = value;
    }
    return variables;
  }

  /** The credentials' values, those that the overlay hides included. */
  secrets(): string[] {
    return [process.env, this.overlay].flatMap((variables) =>
      Object.keys(variables).flatMap((name) => (CREDENTIAL.test(name) && variables[name]) || []),
    );
  }
}
