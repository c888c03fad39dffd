// Save, fork, resume and compact a conversation.
import { createCortexCodeSession, forkSession, readSession } from "assent-sdk";
import { scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const store = sampleProject({});
const model = scriptedModel(["Noted: tabs.", "The user prefers tabs.", "Tabs."]);

const first = await createCortexCodeSession({ cwd: sampleProject(), model, store });
await first.send("I prefer tabs.");
await printTurn(first);
await first.close();

const { sessionId } = await forkSession(first.sessionId, { store });
const fork = await createCortexCodeSession({ resume: sessionId, model, store });
await fork.send("/compact keep my preferences");
await fork.send("Tabs or spaces?");
await printTurn(fork);
await printTurn(fork);
await fork.close();

console.log(`The source still has ${(await readSession(first.sessionId, { store })).length} events.`);
