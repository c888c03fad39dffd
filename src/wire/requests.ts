import type { Arguments, JsonSchema } from "../core/messages.ts";
import {
  type Approvals,
  audit,
  type CortexCodeSession,
  forkSession,
  listGrants,
  listSessions,
  type Policy,
  readSession,
  replayAudit,
  revokeGrant,
  type SessionOptions,
  type StoreOptions,
} from "../index.ts";
import type { Client } from "./client.ts";
import { fields, listOf, mapOf, OBJECT, TEXT } from "./messages.ts";
import { answerOf } from "./permissions.ts";
import { TOOL_DEFINITIONS, withClientTools } from "./servers.ts";

/** What a request may use. The session, the policy and the approvals are each opened on first use. */
export interface Context {
  client: Client;
  options: SessionOptions;
  store: StoreOptions;
  session(): Promise<CortexCodeSession>;
  policy(): Promise<Policy>;
  approvals(): Promise<Approvals>;
  /** Aborts when the client withdraws the request, or closes its input. */
  signal: AbortSignal;
  /** Writes a line that belongs to this request, before its reply. */
  report(event: unknown): Promise<void>;
}

export interface Request {
  shape: JsonSchema;
  /** Later lines wait for its reply. Any other request only starts in its turn. */
  queued?: true;
  // biome-ignore lint/suspicious/noConfusingVoidType: many have nothing to reply
  run(request: Arguments, context: Context): Promise<object | void>;
}

function onSession(
  shape: JsonSchema,
  run: (session: CortexCodeSession, request: Arguments, context: Context) => ReturnType<Request["run"]>,
): Request {
  return { shape, run: async (request, context) => run(await context.session(), request, context) };
}

const queued = (request: Request): Request => ({ ...request, queued: true });
const COUNT = { type: "integer", minimum: 0 };

const SESSION_REQUESTS: Record<string, Request> = {
  interrupt: onSession(OBJECT, (session) => session.interrupt()),
  set_permission_mode: queued(
    onSession(fields({ mode: TEXT }), (session, { mode }) => session.setPermissionMode(mode)),
  ),
  set_model: queued(onSession(fields({}, { model: TEXT }), (session, { model }) => session.setModel(model))),
  resume_turn: queued(onSession(OBJECT, (session) => session.resumeTurn())),
  idle: onSession(OBJECT, (session) => session.idle()),
  stop_task: onSession(fields({ task_id: TEXT }), (session, { task_id }) => session.stopTask(task_id)),
  session_grants: onSession(OBJECT, async (session) => ({ grants: await session.grants() })),
  revoke_session_grant: onSession(fields({ rule: TEXT }), async (session, { rule }) => ({
    revoked: await session.revokeGrant(rule),
  })),

  mcp_status: onSession(OBJECT, async (session) => ({ mcpServers: await session.mcpServerStatus() })),
  mcp_set_servers: onSession(
    fields({ servers: mapOf(OBJECT) }, { sdkMcpToolDefinitions: TOOL_DEFINITIONS }),
    async (session, { servers, sdkMcpToolDefinitions }, { client }) =>
      session.setMcpServers(await withClientTools(client, servers, sdkMcpToolDefinitions)),
  ),
  mcp_toggle: onSession(fields({ serverName: TEXT, enabled: { type: "boolean" } }), (session, request) =>
    session.toggleMcpServer(request.serverName, request.enabled),
  ),
  mcp_reconnect: onSession(fields({ serverName: TEXT }), (session, { serverName }) =>
    session.reconnectMcpServer(serverName),
  ),
  mcp_authenticate: {
    shape: OBJECT,
    run: () => Promise.reject(new Error('Signing in to MCP servers is not supported. Put a token in "headers".')),
  },
};

const POLICY_REQUESTS: Record<string, Request> = {
  policy_check: {
    shape: fields({ tool_name: TEXT, input: OBJECT }),
    run: async ({ tool_name, input }, { policy }) => (await policy()).check(tool_name, input),
  },
  policy_info: {
    shape: OBJECT,
    async run(_, context) {
      const { warnings, settingsFiles } = await context.policy();
      return { warnings, settingsFiles };
    },
  },
  policy_lint: { shape: OBJECT, run: async (_, { policy }) => ({ findings: (await policy()).lint() }) },
};

const APPROVAL_REQUESTS: Record<string, Request> = {
  approvals_list: {
    shape: fields({}, { session_id: TEXT, after: TEXT, limit: COUNT }),
    run: async ({ session_id: sessionId, after, limit }, { approvals }) => ({
      requests: await (await approvals()).list({ sessionId, after, limit }),
    }),
  },
  approvals_get: {
    shape: fields({ approval_id: TEXT }),
    run: async ({ approval_id }, { approvals }) => (await approvals()).get(approval_id),
  },
  approvals_answer: {
    shape: fields({ approval_id: TEXT, answer: OBJECT }, { by: TEXT }),
    run: async ({ approval_id, answer, by }, { approvals }) =>
      (await approvals()).answer(approval_id, answerOf(answer), { by }),
  },
  approvals_watch: {
    shape: fields({}, { session_id: TEXT }),
    async run({ session_id: sessionId }, { approvals, signal, report }) {
      for await (const event of (await approvals()).watch({ sessionId, signal })) await report(event);
    },
  },
};

const STORE_REQUESTS: Record<string, Request> = {
  read_session: {
    shape: fields({ session_id: TEXT }),
    run: async ({ session_id }, { store }) => ({ events: await readSession(session_id, store) }),
  },
  list_sessions: {
    shape: fields({}, { cwd: TEXT, limit: COUNT }),
    run: async ({ cwd, limit }, { store }) => ({ sessions: await listSessions({ ...store, cwd, limit }) }),
  },
  fork_session: {
    shape: fields({ session_id: TEXT }, { up_to_message_id: TEXT }),
    run: ({ session_id, up_to_message_id: upToMessageId }, { options }) =>
      forkSession(session_id, { ...options, upToMessageId }),
  },
  audit: {
    shape: fields({}, { session_id: TEXT }),
    run: async ({ session_id: sessionId }, { store }) => ({ records: await audit({ ...store, sessionId }) }),
  },
  replay_audit: {
    shape: fields({ settings: listOf(TEXT) }, { session_id: TEXT }),
    run: async ({ session_id: sessionId, settings }, { store }) => ({
      changes: await replayAudit({ ...store, sessionId, settings }),
    }),
  },
  list_grants: {
    shape: fields({}, { cwd: TEXT }),
    run: async ({ cwd }, { store, options }) => ({ grants: await listGrants({ ...store, cwd: cwd ?? options.cwd }) }),
  },
  revoke_grant: {
    shape: fields({ rule: TEXT }, { cwd: TEXT }),
    run: async ({ rule, cwd }, { store, options }) => ({
      revoked: await revokeGrant(rule, { ...store, cwd: cwd ?? options.cwd }),
    }),
  },
};

/** Every request of a client but `initialize`, by subtype. */
export const REQUESTS = { ...SESSION_REQUESTS, ...POLICY_REQUESTS, ...APPROVAL_REQUESTS, ...STORE_REQUESTS };
