import type { Arguments } from "../core/messages.ts";
import type { Answer, CanUseTool, Remember } from "../core/permissions.ts";
import type { Client } from "./client.ts";
import { assertShape, fields, listOf, TEXT, withoutNulls } from "./messages.ts";

type PermissionUpdate = string | { rules: { toolName: string; ruleContent?: string | null }[]; destination?: string };

const UPDATES = listOf({
  ...fields(
    { type: { const: "addRules" }, rules: listOf(fields({ toolName: TEXT }, { ruleContent: TEXT })) },
    {
      behavior: { type: "string", enum: ["allow", null] },
      destination: { type: "string", enum: ["session", "projectSettings", "localSettings", null] },
    },
  ),
  type: ["object", "string"],
});

/** One answer has one scope, so the grants outlast the session only if every update asks for that. */
function rememberOf(updates: PermissionUpdate[]): Remember {
  assertShape("updatedPermissions: only allow rules can be added, for the session or the project", updates, UPDATES);
  const rules = updates.flatMap((update) =>
    typeof update === "string"
      ? update
      : update.rules.map(({ toolName, ruleContent }) =>
          ruleContent == null ? toolName : `${toolName}(${ruleContent})`,
        ),
  );
  const lasting = updates.every((update) => typeof update !== "string" && update.destination?.endsWith("Settings"));
  return { rules, scope: lasting ? "project" : "session" };
}

/** The library judges the rest of the reply. */
export function answerOf(reply: Arguments): Answer {
  const { updatedPermissions: updates = [], ...answer } = withoutNulls(reply);
  if (answer.behavior !== "allow" || updates.length === 0) return answer as Answer;
  if (answer.remember) throw new Error("Give either updatedPermissions or remember, not both.");
  return { ...answer, behavior: "allow", remember: rememberOf(updates) };
}

export function canUseToolOf(client: Client): CanUseTool {
  return async (toolName, input, context) => {
    const request = {
      subtype: "can_use_tool",
      tool_name: toolName,
      input,
      tool_use_id: context.toolUseID,
      permission_suggestions: context.suggestions,
      blocked_path: context.blockedPath ?? null,
      decision_reason: context.decisionReason,
      agent_id: context.agentID,
      approval_id: context.requestId,
      session_id: context.sessionId,
      accesses: context.accesses,
      preview: context.preview,
    };
    return answerOf(await client.ask(request, context.signal));
  };
}
