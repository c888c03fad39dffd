// A command goes on in the background while the agent works, and ends with the session at the latest.
import { createCortexCodeSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const shellIn = ({ messages }) => /bash_\d+/.exec(messages[2].content[0].content)[0];
const model = scriptedModel([
  call("Bash", { command: "echo listening; sleep 60", run_in_background: true }),
  (request) => call("BashOutput", { bash_id: shellIn(request), wait: true, timeout_ms: 300 }),
  (request) => call("KillShell", { shell_id: shellIn(request) }),
  "It started, and I stopped it.",
]);

const session = await createCortexCodeSession({ cwd: sampleProject(), model, allowedTools: ["Bash"] });
await session.send("Check that the server starts.");
await printTurn(session);
await session.close();
