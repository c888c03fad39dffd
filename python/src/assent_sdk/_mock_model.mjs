// Serves the engine's mock model for testing.py. Each request goes out as a line, and its step comes back as one.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { startMockModel } = await import(new URL("testing.js", pathToFileURL(process.argv[2])));
const waiting = [];
const model = await startMockModel(
  ({ system, tools, messages }) =>
    new Promise((resolve, reject) => {
      waiting.push(({ step, error }) => (error === undefined ? resolve(step) : reject(new Error(error))));
      console.log(JSON.stringify({ system, tools, messages }));
    }),
);
console.log(JSON.stringify({ url: model.url, env: model.env }));
for await (const line of createInterface({ input: process.stdin })) waiting.shift()(JSON.parse(line));
await model.close();
