// Works on one session until it ends or parks, and kills itself at the `dieAt`th point on the way.
// A point lies before and after every write to the disk that the store makes, and around every callback.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { approved, dieAt, defers } = JSON.parse(process.argv[2]);
const { appendFileSync } = fs;
let points = 0;
let armed = false;
function point() {
  if (armed && ++points === dieAt) process.kill(process.pid, "SIGKILL");
}
for (const name of ["writeSync", "writevSync", "linkSync", "renameSync", "unlinkSync", "fdatasyncSync"]) {
  const real = fs[name];
  fs[name] = (...given) => {
    point();
    const result = real(...given);
    point();
    return result;
  };
}
syncBuiltinESMExports();

const { createCortexCodeSession, listSessions } = await import("assent-sdk");
const { call, scriptedModel } = await import("assent-sdk/testing");

const mark = (name) => ({ name: "Bash", input: { command: `echo ${name} >> ran`, description: name } });
const scripts = {
  parent: [
    { calls: [mark("a"), mark("b")] },
    call("Task", { subagent_type: "general-purpose", description: "d", prompt: "child" }),
    { calls: [mark("d")] },
    "Done.",
  ],
  child: [{ calls: [mark("c")] }, "Child done."],
};
// The scripted model fails the turn on a history that is not valid.
const model = scriptedModel(
  ({ messages }) => scripts[messages[0].content[0].text][messages.filter(({ role }) => role === "assistant").length],
);

async function canUseTool(_, input, { requestId }) {
  appendFileSync("asked", `${requestId}\n`);
  point();
  return { behavior: defers ? "defer" : approved.includes(input.description) ? "allow" : "deny" };
}

const [known] = await listSessions();
const session = await createCortexCodeSession({ model, canUseTool, allowedTools: ["Task"], resume: known?.id });
armed = true;
if (known?.task && known.status === "idle") process.stdout.write("success");
else {
  if (known && known.status !== "idle") await session.resumeTurn();
  else await session.send("parent");
  for await (const event of session.stream()) {
    if (event.type !== "result") continue;
    armed = false;
    process.stdout.write(event.is_error ? event.result : event.subtype);
    break;
  }
}
