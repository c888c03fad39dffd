// A fleet's worker. It is copied into a built package, so that it imports Assent as a user would.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Connection } from "@temporalio/client";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { postgresStore } from "assent-sdk/postgres";
import { relayAnswers, workerOptions } from "assent-sdk/temporal";
import { scriptedModel } from "assent-sdk/testing";

const { url, address, taskQueue, workspaces, leaseTimeoutMs, relay = true } = JSON.parse(process.argv[2]);

/** A prompt is a JSON list of steps, and a step a list of commands to call together. */
async function script({ messages }) {
  const stepsIn = ({ role, content }) => role === "user" && content.findLast(({ text }) => text?.startsWith("["))?.text;
  const at = messages.findLastIndex(stepsIn);
  const taken = messages.slice(at).filter(({ role }) => role === "assistant").length;
  const commands = JSON.parse(stepsIn(messages[at]))[taken];
  await sleep(1);
  return commands ? { calls: commands.map((command) => ({ name: "Bash", input: { command } })) } : "Finished.";
}

const options = ({ sessionId }) => ({
  cwd: join(workspaces, sessionId),
  model: scriptedModel(script),
  approvalTimeoutMs: sessionId.startsWith("hurried") ? 1500 : undefined,
});

const onEvent = (event, { sessionId }) => event.type === "result" && process.send([sessionId, event.subtype]);

Runtime.install({
  logger: new DefaultLogger("ERROR"),
  telemetryOptions: { logging: { filter: { core: "ERROR", other: "ERROR" } } },
});
const store = postgresStore(url, { leaseTimeoutMs });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  // One slot shows that a parked session holds none.
  maxConcurrentActivityTaskExecutions: taskQueue.startsWith("narrow") ? 1 : 20,
  stickyQueueScheduleToStartTimeout: "2s",
  ...workerOptions({ store, options, onEvent }),
});
if (relay) await relayAnswers({ store, client: new Client({ connection: await Connection.connect({ address }) }) });
process.on("disconnect", () => process.exit());
process.send("ready");
await worker.run();
process.exit();
