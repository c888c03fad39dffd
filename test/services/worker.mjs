// A fleet's worker. It is copied into a built package, so that it imports Assent as a user would.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Context } from "@temporalio/activity";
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

function options({ sessionId }) {
  Context.current().cancelled.catch(() => process.send([sessionId, "activity_cancelled"]));
  return {
    cwd: join(workspaces, sessionId),
    model: scriptedModel(script),
    approvalTimeoutMs: sessionId === "hurried" ? 6000 : undefined,
  };
}

function onEvent({ type, subtype }, { sessionId }) {
  if (type === "result") process.send([sessionId, subtype]);
  if (subtype === "init") appendFileSync(join(workspaces, sessionId, "holders"), `${process.pid} ${Date.now()}\n`);
}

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
const running = worker.run();
process.send("ready");
await running;
process.exit();
