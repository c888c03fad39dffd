// Commands run unasked, since the sandbox holds the rules for them. See docs/sandbox.md for what to install.
import { createCortexCodeSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const cwd = sampleProject({ "build.sh": "echo built > out.txt; cat out.txt salaries.csv", "salaries.csv": "private" });
const model = scriptedModel([
  call("Bash", { command: "sh build.sh" }),
  call("Bash", { command: "curl -sS https://registry.invalid/" }),
  "It builds, but it may not read the salaries or reach the registry.",
]);

const session = await createCortexCodeSession({
  cwd,
  model,
  sandbox: { autoAllow: true },
  disallowedTools: ["Read(salaries.csv)"],
  allowedTools: ["WebFetch(domain:registry.npmjs.org)"],
  async canUseTool(_tool, input, { accesses }) {
    if (input.action === "web_access") console.log(`asked about ${accesses[0].host}`);
    return { behavior: "deny", message: "Work with what is here." };
  },
});
await session.send("Build the project.");
await printTurn(session);
await session.close();
