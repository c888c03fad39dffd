// Nothing changes until a plan is approved.
import { createCortexCodeSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const model = scriptedModel([
  call("ExitPlanMode", { plan: "1. Write a README." }),
  call("ExitPlanMode", { plan: "1. Write a README.\n2. Run the tests." }),
  call("Write", { file_path: "README.md", content: "# Greet\n" }),
  "The README is written.",
]);

async function canUseTool(toolName, input) {
  if (toolName !== "ExitPlanMode") return { behavior: "allow" };
  if (!input.plan.includes("tests")) return { behavior: "deny", message: "Say how you will check it." };
  return { behavior: "allow", updatedInput: { message: "Keep it short." } };
}

const session = await createCortexCodeSession({ cwd: sampleProject(), model, canUseTool, permissionMode: "plan" });
await session.send("Document this project.");
await printTurn(session);
await session.close();
