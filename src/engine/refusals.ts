import type { ApprovalRequest, Ending } from "../core/permissions.ts";
import type { CallOutcome, Denial } from "../log/entries.ts";
import type { GatedTool } from "./gated-tool.ts";
import type { Agent } from "./session.ts";

/** Why a call does not run, in words for the model. */
export interface Refusal {
  outcome: CallOutcome;
  content: string;
  /** Lists the call in `permission_denials`. */
  denial?: Denial;
  /** Also ends the turn, for this reason. */
  halt?: string | undefined;
}

export const isRefusal = (value: object): value is Refusal => "content" in value;

export const BY_HOOK = "PermissionRequest hook";

export const denied = (reason: string): Refusal => ({
  outcome: "denied",
  content: `Permission denied: ${reason}`,
  denial: "refused",
});

export const invalid = (problem: string): Refusal => ({
  outcome: "invalid",
  content: `Invalid call, so nothing ran. ${problem}`,
});

export const stale = (what: string): Refusal => ({
  outcome: "stale",
  content: `Not run: ${what} while the call waited for approval. Look again, and make a new call if it is still needed.`,
});

/** Nobody could answer: there is no callback, or it failed for `cause`. */
export function unanswered(
  { session }: Agent,
  tool: GatedTool,
  { reason, suggestions: [rule] }: Pick<ApprovalRequest, "reason" | "suggestions">,
  cause?: string,
): Refusal {
  const cure = `${cause ? "Mend the callback" : "Pass a canUseTool callback"}${rule ? `, or add "${rule}" to allowedTools` : ""}.`;
  const warning = `${tool.name} needed an answer and did not run. ${cause ?? "There is nobody to ask."} ${cure}`;
  session.parts.warn(warning);
  return {
    ...denied(
      `${reason} Nobody could be asked.${rule ? ` The rule ${rule} would cover it.` : ""} Do not try to get around this.`,
    ),
    denial: "unanswered",
    halt: tool.dialog ? warning : undefined,
  };
}

/** Undefined where the ending lets the call go on. */
export function refusalFor(
  agent: Agent,
  tool: GatedTool,
  request: ApprovalRequest,
  ending: Ending,
): Refusal | undefined {
  switch (ending.outcome) {
    case "granted":
      return undefined;
    case "answered": {
      if (ending.answer.behavior === "allow") return undefined;
      const { message, interrupt } = ending.answer;
      const halt = interrupt ? message || "Interrupted by the approver." : undefined;
      if (ending.by === BY_HOOK) return { ...denied(message || "a hook declined this call."), halt };
      const declined =
        tool.dialog?.declined ?? "Permission denied: the user declined this call. Do not try to get around it.";
      const content = message ? `${declined}\nTheir message: ${message}` : declined;
      return { outcome: "denied", content, halt };
    }
    case "failed":
      return unanswered(agent, tool, request, ending.reason);
    case "refused":
      return denied(ending.reason);
    case "expired":
      return { ...denied("the request expired (timed out) before anyone answered."), denial: "unanswered" };
    default:
      return { outcome: "cancelled", content: `Not run: the request was ${ending.outcome}.` };
  }
}
