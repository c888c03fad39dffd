import type { Environment } from "../core/environment.ts";
import { AssentError } from "../core/errors.ts";
import {
  type McpHub,
  type McpScope,
  type McpServerConfig,
  type McpServerStatus,
  type McpSetServersResult,
  providerSafe,
} from "../core/mcp.ts";
import { didYouMean } from "../core/nearest.ts";
import type { Tool } from "../core/tool.ts";
import { type Host, Server } from "./server.ts";

/** Leaves room for a tool's checksum in a name of 64 characters. */
const MAX_SERVER_NAME = 48;

export interface McpOptions {
  servers: Record<string, { config: McpServerConfig; scope: McpScope }>;
  cwd: string;
  env: Environment;
  warn(text: string): void;
}

function sameConfig(one: McpServerConfig, other: McpServerConfig): boolean {
  return process.getBuiltinModule("util").isDeepStrictEqual(one, other);
}

class Hub implements McpHub {
  readonly #servers = new Map<string, Server>();
  readonly #host: Host;
  #tools: readonly Tool[] | undefined;
  #closed = false;

  constructor({ cwd, env, warn }: McpOptions) {
    const toolsChanged = (): void => {
      this.#tools = undefined;
    };
    this.#host = { cwd, env, warn, toolsChanged };
  }

  /** A rule for one server must never reach the tools of another. */
  #nameProblem(server: Server): string | undefined {
    const spelling = (name: string): string => providerSafe(name).toLowerCase();
    const name = spelling(server.name);
    if (!name || name.length > MAX_SERVER_NAME || /__|_$/.test(name)) {
      return `Rename it: use up to ${MAX_SERVER_NAME} letters, digits, hyphens and single underscores between them.`;
    }
    const first = [...this.#servers.values()].find((other) => spelling(other.name) === name);
    return first === server ? undefined : `Rename it: rules could not tell it from "${first?.name}".`;
  }

  async #start(server: Server): Promise<void> {
    if (this.#closed || this.#servers.get(server.name) !== server) return;
    const problem = this.#nameProblem(server);
    if (problem) server.fail(problem);
    else await server.start();
  }

  async add(name: string, config: McpServerConfig, scope: McpScope): Promise<void> {
    const replaced = this.#servers.get(name);
    const server = new Server(name, config, scope, this.#host);
    this.#servers.set(name, server);
    await replaced?.stop();
    // Editors mark a server this way when it is switched off.
    if (!(config as { disabled?: boolean } | undefined)?.disabled) await this.#start(server);
  }

  #named(name: string): Server {
    const server = this.#servers.get(name);
    if (server) return server;
    throw new AssentError(
      "mcp_failed",
      `There is no MCP server "${name}".${didYouMean(name, [...this.#servers.keys()])}`,
    );
  }

  tools(): readonly Tool[] {
    this.#tools ??= [...this.#servers.values()].flatMap((server) => server.tools);
    return this.#tools;
  }

  inProcessTools(): string[] {
    return [...this.#servers.values()].flatMap((server) =>
      server.inProcess ? server.tools.map(({ name }) => name) : [],
    );
  }

  status(): McpServerStatus[] {
    return [...this.#servers.values()].map((server) => server.status());
  }

  async set(servers: Record<string, McpServerConfig>): Promise<McpSetServersResult> {
    if (!servers || typeof servers !== "object" || Array.isArray(servers)) {
      throw new AssentError("invalid_option", "setMcpServers takes an object that maps names to server configs.");
    }
    const removed = [...this.#servers.values()].filter(
      ({ name, scope }) => scope === "session" && !Object.hasOwn(servers, name),
    );
    const added = Object.entries(servers).filter(([name, config]) => {
      const server = this.#servers.get(name);
      return !server || !sameConfig(server.config, config) || server.status().error !== undefined;
    });
    for (const { name } of removed) this.#servers.delete(name);
    await Promise.all([
      ...removed.map((server) => server.stop()),
      ...added.map(([name, config]) => this.add(name, config, "session")),
    ]);
    const failed = this.status().filter(({ name, error }) => error && Object.hasOwn(servers, name));
    return {
      added: added.map(([name]) => name),
      removed: removed.map(({ name }) => name),
      errors: Object.fromEntries(failed.map(({ name, error }) => [name, error as string])),
    };
  }

  async toggle(name: string, enabled: boolean): Promise<void> {
    const server = this.#named(name);
    if (server.inProcess) {
      throw new AssentError("mcp_failed", `"${name}" runs in this process and cannot be toggled. Use setMcpServers.`);
    }
    if (!enabled) await server.stop();
    else if (server.status().status !== "connected") await this.#restart(server);
  }

  async reconnect(name: string): Promise<void> {
    const server = this.#named(name);
    if (server.status().status === "disabled") {
      throw new AssentError("mcp_failed", `The MCP server "${name}" is switched off. Use toggleMcpServer.`);
    }
    await this.#restart(server);
  }

  async #restart(server: Server): Promise<void> {
    await this.#start(server);
    const { error } = server.status();
    if (error) throw new AssentError("mcp_failed", `The MCP server "${server.name}" did not connect. ${error}`);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#servers.values()].map((server) => server.stop()));
  }
}

/** Starts the servers side by side. One that fails is reported, and costs only its own tools. */
export async function openMcp(options: McpOptions): Promise<McpHub> {
  const hub = new Hub(options);
  await Promise.all(Object.entries(options.servers).map(([name, { config, scope }]) => hub.add(name, config, scope)));
  return hub;
}
