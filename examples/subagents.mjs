// A subagent passes the same gate as its parent, and can only narrow it.
import { createCortexCodeSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const model = scriptedModel([
  call("Task", { subagent_type: "proofreader", description: "Find typos", prompt: "Proofread greet.js." }),
  call("Read", { file_path: "greet.js" }),
  '"Helo" should be "Hello".',
  "The proofreader found one typo.",
]);

const agents = {
  proofreader: { description: "Finds typos.", prompt: "You proofread code.", tools: ["Read", "Grep"] },
};

async function canUseTool(toolName, input, { agentID }) {
  console.log(`${agentID ?? "The main agent"} asks for ${toolName} ${input.resource}`);
  return { behavior: "allow" };
}

const session = await createCortexCodeSession({ cwd: sampleProject(), model, agents, canUseTool });
await session.send("Are there typos?");
await printTurn(session);
await session.close();
