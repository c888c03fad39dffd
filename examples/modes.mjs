// A change of mode is queued with the prompts, and holds for the turns sent after it.
import { createCortexCodeSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const write = call("Write", { file_path: "notes.txt", content: "Hello\n" });
const model = scriptedModel([write, "I may not write while planning.", write, "Written."]);

const session = await createCortexCodeSession({
  cwd: sampleProject(),
  model,
  permissionMode: "plan",
  allowDangerouslySkipPermissions: true,
});
await session.send("Write notes.txt.");
await session.setPermissionMode("bypassPermissions");
await session.send("Now write it.");

await printTurn(session);
await printTurn(session);
await session.close();
