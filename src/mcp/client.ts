import {
  Client,
  type Tool as ListedTool,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
  type Transport,
} from "@modelcontextprotocol/client";
import manifest from "../../package.json" with { type: "json" };
import type { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import type { McpToolResult } from "../core/mcp.ts";
import type { Arguments } from "../core/messages.ts";
import { type Endpoint, endpointOf, Variables } from "./config.ts";
import type { Connection, ConnectionEvents } from "./connection.ts";
import { httpTransport } from "./http-transport.ts";
import { ProcessTransport } from "./process-transport.ts";

const TIMEOUTS = { MCP_TIMEOUT: 60_000, MCP_TOOL_TIMEOUT: 600_000 };
/** Progress starts a call's timeout again, up to this many times its length in all. */
const TIMEOUTS_PER_CALL = 10;
const LONGEST_TIMER = 2 ** 31 - 1;
const MAX_PAGES = 2000;
const MAX_PROBLEM = 2000;

const statusOf = (error: unknown): number | undefined =>
  error instanceof SdkHttpError ? error.status : error instanceof SseError ? error.code : undefined;

/** The protocol has 404 for this, and the reference servers answer 400. Either way the call did not run. */
const forgotSession = (error: unknown): boolean =>
  statusOf(error) === 404 || (statusOf(error) === 400 && /session/i.test(messageOf(error)));

/** Keeps a request to a silent server from holding the host alive. The client has no option for its timers. */
function unreferenceTimers(client: Client): void {
  const timers: Map<number, { timeoutId: NodeJS.Timeout }> = Reflect.get(client, "_timeoutInfo");
  timers.set = (id, timer) => {
    timer.timeoutId.unref();
    return Map.prototype.set.call(timers, id, timer);
  };
}

/** A server in another process, or on another machine. */
export class OutsideConnection implements Connection {
  readonly ready: Promise<void>;
  readonly #cwd: string;
  readonly #env: Environment;
  readonly #events: ConnectionEvents;
  readonly #variables: Variables;
  #endpoint: Endpoint;
  #client: Client | undefined;
  #transport: Transport | undefined;
  #renewal: Promise<void> | undefined;
  #closing: Promise<void> | undefined;
  #lastListing: Promise<unknown> = Promise.resolve();
  #nextListing: Promise<void> | undefined;

  constructor(config: Arguments, cwd: string, env: Environment, events: ConnectionEvents) {
    this.#cwd = cwd;
    this.#env = env;
    this.#events = events;
    this.#variables = new Variables(env);
    this.#endpoint = endpointOf(config, this.#variables);
    this.ready = this.#open();
  }

  #timeout(name: keyof typeof TIMEOUTS): number {
    const given = Number(this.#env.get(name));
    return given > 0 ? Math.min(given, LONGEST_TIMER) : TIMEOUTS[name];
  }

  async #open(): Promise<void> {
    const timeout = this.#timeout("MCP_TIMEOUT");
    const late = new Error(`It did not answer within ${timeout} ms. MCP_TIMEOUT sets that limit.`);
    let deadline: NodeJS.Timeout | undefined;
    const expired = new Promise((_, reject) => (deadline = setTimeout(reject, timeout, late).unref()));
    await Promise.race([this.#reach().then(() => this.#refresh()), expired]).catch((error) => this.#fail(error));
    clearTimeout(deadline);
  }

  /** A URL with no `type` may be that of an SSE server, which refuses the first POST. */
  async #reach(): Promise<void> {
    try {
      await this.#handshake();
    } catch (error) {
      const endpoint = this.#endpoint;
      if (endpoint.type !== "http" || !endpoint.guessed || ![400, 404, 405].includes(statusOf(error) ?? 0)) throw error;
      await this.#transport?.close();
      if (this.#closing) return;
      this.#endpoint = { ...endpoint, type: "sse" };
      await this.#connect("legacy").catch(() => Promise.reject(error));
    }
  }

  /** Some older servers exit when probed for the 2026 protocol, so only one that refuses the older handshake is. */
  async #handshake(): Promise<void> {
    try {
      await this.#connect("legacy");
    } catch (error) {
      if (!(error instanceof ProtocolError || statusOf(error) === 400)) throw error;
      await this.#transport?.close();
      if (!this.#closing) await this.#connect("auto");
    }
  }

  #newTransport(): Transport {
    const endpoint = this.#endpoint;
    if (endpoint.type !== "stdio") return httpTransport(endpoint, this.#env);
    const env = { ...this.#env.forChildren(), ...endpoint.env };
    return new ProcessTransport(endpoint.command, endpoint.args, this.#cwd, env);
  }

  async #connect(mode: "legacy" | "auto"): Promise<void> {
    // A failed refresh leaves the tools as they were.
    const onChanged = (): void => void this.#refresh().catch(() => {});
    const client = new Client(
      { name: "assent", version: manifest.version },
      {
        versionNegotiation: { mode },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
        listMaxPages: MAX_PAGES,
        logger: {},
      },
    );
    unreferenceTimers(client);
    this.#client = client;
    this.#transport = this.#newTransport();
    await client.connect(this.#transport, { timeout: 2 * this.#timeout("MCP_TIMEOUT") });
    client.onclose = () => {
      if (this.#client === client) this.#fail(new Error("The connection closed."));
    };
    // Over SSE the stream is the session: a stream opened again would not be initialised.
    client.onerror = (error) => {
      if (error instanceof SseError) this.#fail(error);
    };
  }

  /** One listing at a time, however many changes a server announces. */
  #refresh(): Promise<void> {
    this.#nextListing ??= this.#lastListing.then(() => {
      this.#nextListing = undefined;
      return this.#list();
    });
    this.#lastListing = this.#nextListing.catch(() => {});
    return this.#nextListing;
  }

  async #list(): Promise<void> {
    const client = this.#client as Client;
    const { tools } = await client.listTools(undefined, {
      cacheMode: "refresh",
      timeout: this.#timeout("MCP_TIMEOUT"),
    });
    if (this.#closing) return;
    const info = client.getServerVersion();
    this.#events.listed({
      serverInfo: info && { name: info.name, version: info.version },
      tools: tools.map((tool) => ({
        name: tool.name,
        description: tool.description ?? "",
        inputSchema: tool.inputSchema,
        readOnly: false,
        call: (input, { signal }) => this.#call(tool, input, signal),
      })),
    });
  }

  async #call(tool: ListedTool, input: Arguments, interrupt: AbortSignal): Promise<McpToolResult> {
    const timeout = this.#timeout("MCP_TOOL_TIMEOUT");
    const longest = Math.min(timeout * TIMEOUTS_PER_CALL, LONGEST_TIMER);
    const overdue = new AbortController();
    // This timer is also what keeps Node alive for the answer.
    const timer = setTimeout(() => overdue.abort(), longest);
    const signal = AbortSignal.any([interrupt, overdue.signal]);
    const options = { signal, timeout, resetTimeoutOnProgress: true, onprogress() {} };
    try {
      return await this.#inSession((client) => client.callTool({ name: tool.name, arguments: input }, options));
    } catch (error) {
      const silent = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
      if (!silent && !overdue.signal.aborted) throw new Error(this.#explain(error));
      const limit = overdue.signal.aborted ? longest : timeout;
      throw new Error(`No answer came within ${limit} ms (MCP_TOOL_TIMEOUT). The call may still have taken effect.`);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Sends once more, in a new session, if the server has forgotten this one. */
  async #inSession(send: (client: Client) => Promise<McpToolResult>): Promise<McpToolResult> {
    await this.#renewal;
    const client = this.#client as Client;
    try {
      return await send(client);
    } catch (error) {
      if (statusOf(error) === 401) this.#fail(error);
      if (!forgotSession(error) || !client.transport?.sessionId || this.#closing) throw error;
      if (this.#client === client) this.#renewal = this.#open().finally(() => client.close());
      await this.#renewal;
      return send(this.#client as Client);
    }
  }

  #explain(error: unknown): string {
    const status = statusOf(error);
    const ending = this.#transport instanceof ProcessTransport ? this.#transport.ending : undefined;
    const cause = ending ?? (messageOf(error) || String((error as NodeJS.ErrnoException).code));
    const cure = status === 401 ? ' Put its credentials in "headers".' : "";
    return this.#variables.conceal(status ? `HTTP ${status}.${cure} ${cause}` : cause).slice(0, MAX_PROBLEM);
  }

  #fail(error: unknown): void {
    if (this.#closing) return;
    this.#events.failed(this.#explain(error), statusOf(error) === 401 ? "needs-auth" : undefined);
    void this.close();
  }

  close(): Promise<void> {
    // A step later, so that the transport's own callbacks find this connection closing.
    this.#closing ??= Promise.resolve().then(() => this.#transport?.close());
    return this.#closing;
  }
}
