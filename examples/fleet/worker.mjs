// Runs turns. Start as many as you like.
import { mkdir } from "node:fs/promises";
import { resolve } from "node:path";
import { NativeConnection, Worker } from "@temporalio/worker";
import { relayAnswers, workerOptions } from "assent-sdk/temporal";
import { call, scriptedModel } from "assent-sdk/testing";
import { address, client, store, taskQueue } from "./services.mjs";

// Stands in for a model unless ASSENT_MODEL names one.
const script = ({ messages }) =>
  messages.at(-1).content.some((block) => block.type === "tool_result")
    ? "That is all."
    : call("Bash", { command: "date >> visits.txt" });

async function options({ sessionId }) {
  // Every worker must see the same files here: across machines, a shared volume.
  const cwd = resolve(process.env.WORKSPACES ?? "workspaces", sessionId);
  await mkdir(cwd, { recursive: true });
  return {
    cwd,
    model: process.env.ASSENT_MODEL ?? scriptedModel(script),
    allowReads: true,
    approvalTimeoutMs: 24 * 60 * 60 * 1000,
    // Keeps it out of the commands that the agent runs.
    env: { FLEET_PASSWORD: undefined },
  };
}

const connection = await NativeConnection.connect({ address });
const worker = await Worker.create({ connection, taskQueue, ...workerOptions({ store, options }) });
const stopRelay = await relayAnswers({ store, client });
await worker.run().finally(stopRelay);
await connection.close();
