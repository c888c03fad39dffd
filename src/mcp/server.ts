import type { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import type { McpScope, McpServerConfig, McpServerStatus } from "../core/mcp.ts";
import type { Arguments } from "../core/messages.ts";
import type { Tool } from "../core/tool.ts";
import type { Connection, Listing } from "./connection.ts";
import { listInProcess } from "./in-process.ts";
import { offerTools } from "./tools.ts";

/** After this long the session goes on, and the server joins when it is ready. */
const PATIENCE_MS = 10_000;

export interface Host {
  cwd: string;
  env: Environment;
  warn(text: string): void;
  toolsChanged(): void;
}

type State =
  | { status: "pending" | "disabled" }
  | { status: "failed" | "needs-auth"; error: string }
  | { status: "connected"; listing: Listing; tools: Tool[] };

/** One entry of `mcpServers`, through all its connections. */
export class Server {
  readonly name: string;
  readonly config: McpServerConfig;
  readonly scope: McpScope;
  readonly #host: Host;
  #state: State = { status: "disabled" };
  #connection: Connection | undefined;
  /** Stands for the latest start. What an earlier one still reports is dropped. */
  #attempt: object | undefined;

  constructor(name: string, config: McpServerConfig, scope: McpScope, host: Host) {
    this.name = name;
    this.config = config;
    this.scope = scope;
    this.#host = host;
  }

  get inProcess(): boolean {
    return this.config?.type === "sdk";
  }

  get tools(): Tool[] {
    return this.#state.status === "connected" ? this.#state.tools : [];
  }

  #enter(state: State): void {
    this.#state = state;
    this.#host.toolsChanged();
  }

  #warn(text: string): void {
    this.#host.warn(`The MCP server "${this.name}" ${text}`);
  }

  fail(error: string, status: "failed" | "needs-auth" = "failed"): void {
    this.#enter({ status, error });
    this.#warn(`failed, so its tools are not offered. ${error}`);
  }

  async #connect(attempt: object): Promise<void> {
    const current = (): boolean => this.#attempt === attempt;
    const listed = (listing: Listing): void => {
      if (!current()) return;
      const tools = offerTools(this.name, listing.tools, (text) => this.#warn(text));
      this.#enter({ status: "connected", listing, tools });
    };
    const failed = (problem: string, status?: "needs-auth"): void => {
      if (current()) this.fail(problem, status);
    };
    try {
      if (!this.config || typeof this.config !== "object") throw new Error('Give it a "command" or a "url".');
      if (this.config.type === "sdk") return listed(await listInProcess(this.config));
      const { OutsideConnection } = await import("./client.ts");
      // The last process may hold a port or a lock that the next one needs.
      await this.#connection?.close();
      if (!current()) return;
      this.#connection = new OutsideConnection(this.config, this.#host.cwd, this.#host.env, { listed, failed });
      await this.#connection.ready;
    } catch (error) {
      failed(messageOf(error));
    }
  }

  /** Resolves when the server has connected or failed, or has been waited for long enough. */
  async start(): Promise<void> {
    const attempt = {};
    this.#attempt = attempt;
    this.#enter({ status: "pending" });
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([this.#connect(attempt), new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE_MS)))]);
    clearTimeout(timer);
    if (this.#attempt === attempt && this.#state.status === "pending") {
      this.#warn("is still starting. Its tools will be offered once it is ready.");
    }
  }

  async stop(): Promise<void> {
    this.#attempt = undefined;
    this.#enter({ status: "disabled" });
    await this.#connection?.close();
  }

  status(): McpServerStatus {
    const { name, scope } = this;
    const state = this.#state;
    // As it was written, with its variables unexpanded.
    const config: Arguments =
      this.config?.type === "sdk" ? { type: "sdk", name: this.config.name } : { ...this.config };
    if (state.status !== "connected") return { name, scope, config, ...state };
    const { serverInfo, tools } = state.listing;
    return {
      name,
      scope,
      config,
      status: "connected",
      tools: tools.map(({ name, description }) => ({ name, description })),
      ...(serverInfo && { serverInfo }),
    };
  }
}
