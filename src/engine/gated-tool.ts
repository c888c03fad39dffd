import type { Arguments } from "../core/messages.ts";
import type { Prepared, RunContext, Tool, ToolOutput } from "../core/tool.ts";
import type { CallState } from "../log/state.ts";
import type { Agent } from "./session.ts";

export interface EngineContext extends RunContext {
  agent: Agent;
  call: CallState;
}

/** A tool as the gate sees it. The engine's own tools (questions, plans, subagents) use the additions. */
export interface GatedTool extends Omit<Tool, "run"> {
  /** All that it does is in the log, so a call that was cut off goes on. */
  readonly resumable?: true;
  /** Subagents do not get it. */
  readonly mainOnly?: true;
  /** A question or a plan: the callback gets `fields`, and its `updatedInput` is the reply, never arguments. */
  readonly dialog?: { fields(input: Arguments): Arguments; declined: string };
  run(input: Arguments, prepared: Prepared, context: EngineContext): Promise<ToolOutput | "parked">;
}

export const isMcpTool = ({ name }: { name: string }): boolean => name.startsWith("mcp__");

/** For a tool whose only access is its own use. */
export const usesItself = (resource: string): Prepared => ({
  resource,
  accesses: [{ action: "use_tool", resource, readOnly: true }],
});
