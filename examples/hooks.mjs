// Hooks see every call, pre-approved ones too.
import { createCortexCodeSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const model = scriptedModel([
  call("Write", { file_path: "a.js", content: "debugger;\n" }),
  call("Write", { file_path: "a.js", content: "export {};\n" }),
  "Written.",
]);

async function noDebugger({ tool_input }) {
  if (!/\bdebugger\b/.test(tool_input.content ?? tool_input.new_string)) return {};
  return { hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: "No debugger statements." } };
}

const hooks = {
  PreToolUse: [{ matcher: "Write|Edit", hooks: [noDebugger] }],
  PostToolUse: [{ hooks: [async ({ tool_name }) => console.log(`${tool_name} ran`)] }],
};

const session = await createCortexCodeSession({ cwd: sampleProject(), model, hooks, allowedTools: ["Write"] });
await session.send("Add a.js.");
await printTurn(session);
await session.close();
