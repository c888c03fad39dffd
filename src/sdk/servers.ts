import type { Environment } from "../core/environment.ts";
import type { McpHub } from "../core/mcp.ts";
import { textOf } from "../core/messages.ts";
import type { CanUseTool } from "../core/permissions.ts";
import type { Settings } from "../core/settings.ts";
import type { RunContext } from "../core/tool.ts";
import type { SessionConfig } from "../log/entries.ts";
import type { SessionOptions } from "./types.ts";

/** A session's MCP servers. Nothing of MCP is loaded until there is one. */
export class Servers {
  hub: McpHub | undefined;
  #opening: Promise<McpHub> | undefined;
  readonly #config: SessionConfig;
  readonly #env: Environment;
  readonly #warn: (text: string) => void;

  constructor(config: SessionConfig, env: Environment, warn: (text: string) => void) {
    this.#config = config;
    this.#env = env;
    this.#warn = warn;
  }

  async start(given: SessionOptions["mcpServers"] = {}, fromFiles: Settings["mcpServers"]): Promise<void> {
    const { noMcp, onlyExplicitMcpServers } = this.#config;
    const servers = onlyExplicitMcpServers ? {} : { ...fromFiles };
    for (const [name, config] of Object.entries(given)) servers[name] = { config, scope: "session" };
    if (!noMcp && Object.keys(servers).length > 0) await this.open(servers);
  }

  async open(servers: Settings["mcpServers"] = {}): Promise<McpHub> {
    const request = { servers, cwd: this.#config.cwd, env: this.#env, warn: this.#warn };
    this.#opening ??= import("../mcp/hub.ts").then(({ openMcp }) => openMcp(request));
    this.hub = await this.#opening;
    return this.hub;
  }

  async close(): Promise<void> {
    await (await this.#opening)?.close();
  }

  /** `permissionPromptToolName`: one of their tools stands in for the callback. */
  asCallback(name: string): CanUseTool {
    return async (toolName, input, { signal, toolUseID }) => {
      const tool = this.hub?.tools().find((candidate) => candidate.name === name);
      if (!tool) throw new Error(`no connected MCP server has the tool "${name}". Check permissionPromptToolName.`);
      const request = { tool_name: toolName, input, tool_use_id: toolUseID };
      // An MCP tool uses nothing else of its context.
      const context = { signal, callId: toolUseID } as RunContext;
      const { content, isError } = await tool.run(request, await tool.prepare(request, context), context);
      if (isError) throw new Error(textOf(content));
      return JSON.parse(textOf(content));
    };
  }
}
