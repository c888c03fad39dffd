// A request waits in the store. Each of the three parts could be a different process, days apart.
import { audit, createCortexCodeSession, openApprovals } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const cwd = sampleProject();
const store = sampleProject({});
const model = scriptedModel([call("Bash", { command: "node greet.js" }), "It prints a typo."]);

// 1. Park.
const canUseTool = async () => ({ behavior: "defer" });
const session = await createCortexCodeSession({ cwd, model, store, canUseTool });
await session.send("What does greet.js print?");
await printTurn(session); // approval_pending
await session.close();

// 2. Answer.
const approvals = await openApprovals({ store });
const [request] = await approvals.list();
await approvals.answer(request.id, { behavior: "allow" }, { by: "on-call" });

// 3. Go on.
const resumed = await createCortexCodeSession({ resume: request.sessionId, model, store, canUseTool });
await resumed.resumeTurn();
await printTurn(resumed); // success
await resumed.close();

for (const { toolName, verdict, by, outcome } of await audit({ store })) console.log(toolName, verdict, by, outcome);
