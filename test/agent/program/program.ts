// Compiled, never run: what programs written for the interface do with its types.
import type * as sdk from "assent-sdk";
import { createCortexCodeSession, createSession, forkSession, query } from "assent-sdk";

export type Exported = [
  [sdk.CortexCodeSessionOptions, sdk.SessionOptions, sdk.CortexCodeSession, sdk.Query, sdk.CortexCodeEvent],
  [sdk.SDKAssistantMessage, sdk.SDKUserMessage, sdk.SDKSystemMessage, sdk.SDKResultMessage, sdk.SDKResultSuccess],
  [sdk.SDKPartialAssistantMessage, sdk.StdErrEvent, sdk.ParseErrorEvent, sdk.ContentBlock, sdk.TextBlock],
  [sdk.ThinkingBlock, sdk.ToolUseBlock, sdk.ToolResultBlock, sdk.CanUseTool, sdk.ToolPermissionContext],
  [sdk.PermissionResult, sdk.PermissionResultAllow, sdk.PermissionResultDeny, sdk.PermissionMode, sdk.HookEvent],
  [sdk.HookMatcher, sdk.HookCallback, sdk.HookInput, sdk.HookOutput, sdk.HookContext, sdk.SystemPromptPreset],
  [sdk.SettingSource, sdk.QueryInitializationResult, sdk.SlashCommand, sdk.ModelInfo, sdk.AgentInfo, sdk.AccountInfo],
  [sdk.McpServerStatus, sdk.ForkSessionResult],
];

const session = await createCortexCodeSession({
  cwd: process.cwd(),
  canUseTool: async (toolName, input) => {
    if (toolName === "AskUserQuestion") {
      const answers: Record<string, string> = {};
      for (const q of input.questions) answers[q.question] = q.options.map((option) => option.label).join(", ");
      return { behavior: "allow", updatedInput: { questions: input.questions, answers } };
    }
    if (toolName === "ExitPlanMode") return { behavior: "deny", message: input.plan.toUpperCase() };
    return input.resource.includes("rm") ? { behavior: "deny" } : { behavior: "allow", updatedInput: input };
  },
  hooks: {
    PreToolUse: [
      {
        matcher: "Bash",
        hooks: [
          async (input) => {
            if (!input.tool_input?.command.includes("rm")) return {};
            return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny" } };
          },
        ],
      },
    ],
    Stop: [
      { hooks: [async (input, toolUseId, { signal }) => console.log(input.tool_name, toolUseId, signal.aborted)] },
    ],
  },
});
await session.send({ type: "user", message: { role: "user", content: "Go." } });
for await (const event of session.stream()) {
  if (event.type === "assistant") for (const block of event.content) if (block.type === "text") console.log(block.text);
  if (
    event.type === "stream_event" &&
    event.event.type === "content_block_delta" &&
    event.event.delta.type === "text_delta"
  ) {
    console.log(event.event.delta.text);
  }
  if (event.type === "system" && event.subtype === "init") console.log(event.tools);
  if (event.type === "result" && event.subtype === "approval_pending") console.log(event.pending.map(({ id }) => id));
  if (event.type === "result" && event.is_error) console.log(event.errors.join());
}

const annotated = async (_name: string, input: Record<string, unknown>): Promise<sdk.PermissionResult> => ({
  behavior: "allow",
  updatedInput: input,
});
await using second = await createSession({
  canUseTool: annotated,
  resume: (await forkSession(session.sessionId)).sessionId,
});
await second.setPermissionMode("plan");
for await (const event of query({ prompt: "Go.", options: { env: { DEBUG: undefined } } })) console.log(event.type);

// @ts-expect-error: an option that does not exist
await createSession({ disalowedTools: [] });
