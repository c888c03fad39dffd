// Three rule lists, a check with no model, and "always allow".
import { createCortexCodeSession, createPolicy } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const rules = {
  cwd: sampleProject(),
  allowedTools: ["Bash(@read-only)", "Bash(git:*)"],
  askTools: ["Bash(git commit:*)"],
  disallowedTools: ["Bash(git push:*)", "Read(.env)"],
};

const policy = await createPolicy(rules);
for (const command of ["git status | head", "git commit -m x", "sh -c 'git -C . push'"]) {
  const { behavior, reason } = await policy.check("Bash", { command });
  console.log(`${behavior}: ${reason}`);
}

async function canUseTool(_toolName, _input, { suggestions }) {
  console.log("Always allowing", suggestions[0]);
  return { behavior: "allow", remember: { rules: suggestions.slice(0, 1), scope: "session" } };
}

const model = scriptedModel([call("Bash", { command: "mkdir a" }), call("Bash", { command: "mkdir b" }), "Both made."]);
const session = await createCortexCodeSession({ ...rules, model, canUseTool });
await session.send("Make the folders a and b.");
await printTurn(session);
console.log(await session.grants());
await session.close();
