import { abortable, follow, LONGEST_TIMER_MS } from "../core/abortable.ts";
import { AssentError, messageOf } from "../core/errors.ts";
import type { HookCallback, HookEvent, HookInput, HookOutput, Hooks } from "../core/hooks.ts";
import { copyOf, jsonCopy } from "../core/json.ts";
import type { Arguments } from "../core/messages.ts";
import type { Situation } from "../core/rules.ts";
import { problemsWith } from "../core/schema.ts";
import { BUILT_IN_TOOLS, spellingsOf } from "../core/tool-names.ts";
import { type Agent, halt } from "./session.ts";

interface Hook {
  /** Empty where it matches everything. */
  matcher: string;
  pattern: RegExp | undefined;
  callback: HookCallback;
  seconds: number;
}

export type HookTable = Partial<Record<HookEvent, Hook[]>>;
type Specific = NonNullable<HookOutput["hookSpecificOutput"]>;

/** What the hooks of one event said, taken together. */
export interface Said {
  block?: string;
  halt?: string;
  context: readonly string[];
  permission?: Situation["hook"];
  input?: Arguments;
  decision?: Specific["decision"];
  output?: unknown;
}

const SILENCE: Said = { context: [] };

/** What each event's matcher is held against. The other events ignore theirs. */
const SUBJECTS: Partial<Record<HookEvent, readonly string[]>> = {
  PreToolUse: BUILT_IN_TOOLS,
  PostToolUse: BUILT_IN_TOOLS,
  PostToolUseFailure: BUILT_IN_TOOLS,
  PermissionRequest: BUILT_IN_TOOLS,
  Notification: ["permission_prompt"],
  PreCompact: ["manual", "auto"],
  SessionStart: ["startup", "resume"],
};

const text = { type: ["string", "null"] };
const OUTPUT_SCHEMA = {
  type: "object",
  properties: {
    continue: { type: ["boolean", "null"] },
    decision: { enum: ["block", "approve", null] },
    reason: text,
    stopReason: text,
    systemMessage: text,
    // Here it would be ignored, and a veto must not be lost in silence.
    permissionDecision: false,
    behavior: false,
    hookSpecificOutput: {
      type: ["object", "null"],
      properties: {
        permissionDecision: { enum: ["allow", "ask", "deny", null] },
        permissionDecisionReason: text,
        additionalContext: text,
        updatedInput: { type: ["object", "null"] },
        decision: {
          type: ["object", "null"],
          required: ["behavior"],
          properties: {
            behavior: { enum: ["allow", "deny"] },
            message: text,
            updatedInput: { type: ["object", "null"] },
          },
        },
      },
    },
  },
};

export function compileHooks(sets: readonly (Hooks | undefined)[]): HookTable {
  const table: HookTable = {};
  for (const [name, entries] of sets.flatMap((set) => Object.entries(set ?? {}))) {
    const event = name as HookEvent;
    for (const { matcher: given, hooks, timeout } of entries ?? []) {
      const matcher = !given || given === "*" || !SUBJECTS[event] ? "" : given;
      const pattern = matcher ? compileMatcher(event, matcher) : undefined;
      table[event] = [
        ...(table[event] ?? []),
        ...hooks.map((callback) => ({ matcher, pattern, callback, seconds: timeout ?? 60 })),
      ];
    }
  }
  return table;
}

function compileMatcher(event: HookEvent, matcher: string): RegExp {
  try {
    return new RegExp(`^(?:${matcher.replaceAll("%", "|")})$`, "i");
  } catch {
    throw new AssentError(
      "invalid_option",
      `The ${event} matcher "${matcher}" is not a regular expression. Write one like "Write|Edit".`,
    );
  }
}

const matches = ({ pattern }: Hook, subject: string): boolean =>
  !pattern || spellingsOf(subject).some((name) => pattern.test(name));

export function deadMatcherWarnings(table: HookTable, mcpTools: readonly string[]): string[] {
  const warnings = Object.entries(table).flatMap(([event, hooks]) => {
    const known = SUBJECTS[event as HookEvent] ?? [];
    const onTools = known === BUILT_IN_TOOLS;
    const subjects = onTools ? [...known, ...mcpTools] : known;
    // A server may be added later.
    const mayMatchLater = ({ matcher }: Hook): boolean =>
      onTools && /mcp__(.+__.|.*\.[*+])/i.test(matcher) && !/__\*/.test(matcher);
    return hooks
      .filter((hook) => hook.pattern && !subjects.some((subject) => matches(hook, subject)) && !mayMatchLater(hook))
      .map(
        ({ matcher }) =>
          `The ${event} matcher "${matcher}" matches nothing. It is a regular expression for a whole name: ${known.join(", ")}${onTools ? ", mcp__server__.*" : ""}.`,
      );
  });
  return [...new Set(warnings)];
}

/** Runs an event's hooks in order. `subject` is what their matchers are held against. */
export function fire(
  agent: Agent,
  event: HookEvent,
  fields: Partial<HookInput>,
  subject = "",
  { rewrites = false } = {},
): Said | Promise<Said> {
  const hooks = agent.session.parts.hooks[event]?.filter((hook) => matches(hook, subject));
  return hooks?.length ? runHooks(agent, event, hooks, fields, rewrites) : SILENCE;
}

/** Passes on what hooks said: context goes to the model, and a halt is thrown. */
export async function heed(agent: Agent, { context, halt: why }: Said): Promise<void> {
  if (context.length > 0) {
    await agent.session.record(
      context.map((text) => ({ type: "note", agentId: agent.thread.id, kind: "context", text })),
    );
  }
  if (why !== undefined) throw halt(agent, why);
}

async function runHooks(
  agent: Agent,
  event: HookEvent,
  hooks: Hook[],
  fields: Partial<HookInput>,
  rewrites: boolean,
): Promise<Said> {
  const { state, parts } = agent.session;
  const child = agent.thread.agent;
  const common = {
    hook_event_name: event,
    session_id: state.id,
    transcript_path: parts.lease.path,
    cwd: state.config.cwd,
    permission_mode: state.mode,
    ...(child && { agent_id: child.agentId, agent_type: child.agentType }),
  };
  const said: Said = { context: [] };
  for (const hook of hooks) {
    const input = copyOf({ ...common, ...fields, ...(said.input && { tool_input: said.input }) });
    try {
      const output = await runHook(hook, input, agent.controller.signal);
      if (output.systemMessage)
        parts.emit({ type: "system_message", content: output.systemMessage, session_id: state.id });
      merge(said, output, event);
      if (rewrites && output.hookSpecificOutput?.updatedInput) said.input = output.hookSpecificOutput.updatedInput;
    } catch (error) {
      agent.controller.signal.throwIfAborted();
      const failure = `A ${event} hook failed: ${messageOf(error)}`;
      parts.warn(failure);
      if (event === "PreToolUse") said.block ??= failure;
    }
  }
  return said;
}

async function runHook({ callback, seconds }: Hook, input: HookInput, signal: AbortSignal): Promise<HookOutput> {
  signal.throwIfAborted();
  const controller = new AbortController();
  const unfollow = follow(signal, controller);
  const late = (): void =>
    controller.abort(new Error(`it timed out after ${seconds} s. Raise its "timeout" if it needs longer.`));
  const timer = setTimeout(late, Math.min(seconds * 1000, LONGEST_TIMER_MS));
  try {
    const returned = await abortable(
      callback(input, input.tool_use_id ?? null, { signal: controller.signal }),
      controller.signal,
    );
    controller.signal.throwIfAborted();
    const output: unknown = jsonCopy(returned ?? {}, "its output");
    const problem = problemsWith(output, OUTPUT_SCHEMA);
    if (problem) throw new Error(`its output is not valid. ${problem}`);
    return output as HookOutput;
  } finally {
    clearTimeout(timer);
    unfollow();
  }
}

/** The strictest word stands. */
function merge(said: Said, output: HookOutput, event: HookEvent): void {
  const specific = output.hookSpecificOutput ?? {};
  const reason = specific.permissionDecisionReason ?? output.reason ?? specific.decision?.message;
  const misplacedVeto = event === "PreToolUse" && specific.decision?.behavior === "deny";
  const permission = specific.permissionDecision ?? (output.decision === "approve" ? "allow" : undefined);
  if (output.continue === false) said.halt ??= output.stopReason || `A ${event} hook stopped the turn.`;
  if (output.decision === "block" || permission === "deny" || misplacedVeto)
    said.block ??= reason || `A ${event} hook blocked it.`;
  else if (permission && said.permission?.behavior !== "ask") said.permission = { behavior: permission, reason };
  if (specific.additionalContext) said.context = [...said.context, specific.additionalContext];
  if (specific.decision && said.decision?.behavior !== "deny") said.decision = specific.decision;
  said.output = specific.updatedMCPToolOutput ?? said.output;
}
