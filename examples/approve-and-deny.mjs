// The callback allows, changes or denies each call that no rule has settled.
import { createCortexCodeSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const model = scriptedModel([
  call("Read", { file_path: "greet.js" }),
  call("Edit", { file_path: "greet.js", old_string: "Helo", new_string: "Hello" }),
  call("Bash", { command: "node greet.js" }),
  call("Bash", { command: "rm greet.js" }),
  "The typo is fixed.",
]);

async function canUseTool(toolName, input, { preview }) {
  console.log(`${toolName} asks for ${input.action} on ${input.resource}`, preview ?? "");
  if (toolName !== "Bash") return { behavior: "allow" };
  if (input.command === "node greet.js") {
    return { behavior: "allow", updatedInput: { command: "node --check greet.js" } };
  }
  return { behavior: "deny", message: "Run nothing else." };
}

const session = await createCortexCodeSession({ cwd: sampleProject(), model, canUseTool });
await session.send("Fix the typo in greet.js.");
await printTurn(session);
await session.close();
