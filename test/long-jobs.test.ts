// On the built package, since a thread cannot load the source.
import { execFile } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { builtPackage } from "./support/built.ts";
import { folder } from "./support/folder.ts";

const PROGRAM = `
import { createPolicy, createSdkMcpServer, query, tool } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
let answered = 0;
process.on("worker", (worker) => worker.on("message", (message) => "watch:import" in message || answered++));

const policy = await createPolicy({
  allowedTools: ["Bash(npm test:*)", "Bash(@read-only)"],
  disallowedTools: ["Bash(git push:*)", "Read(private.txt)"],
  env: { token: "set" },
});
const commands = [];
for (const end of ["true", "git push", "cat link", "token=1", "other=1", "ssh host git push"]) {
  const [short, long] = await Promise.all(
    [1, 4000].map((times) => policy.check("Bash", { command: "npm test && ".repeat(times) + end })),
  );
  commands.push([short.behavior, long.behavior, long.reason === short.reason]);
}

const schema = { type: "object", properties: { name: { type: "string", pattern: "^(a+)+$|c$" } } };
const named = tool("named", "Takes a name.", schema, () => ({ content: [{ type: "text", text: "ran" }] }));
const names = ["a".repeat(22) + "c", "a".repeat(22) + "b", "a".repeat(60) + "b"];
const options = {
  model: scriptedModel([...names.map((name) => call("mcp__own__named", { name })), "Done."]),
  mcpServers: { own: createSdkMcpServer({ name: "own", tools: [named] }) },
  allowedTools: ["mcp__own"],
};
const threadsForCommands = answered;
const results = [];
for await (const event of query({ prompt: "Go.", options })) {
  if (event.type === "user") results.push(JSON.stringify(event.message.content[0].content));
}
console.log(JSON.stringify({ commands, results, threadsForCommands, threadsForSchemas: answered - threadsForCommands }));
`;

const WATCH_NOTE = 'process.getBuiltinModule("worker_threads").parentPort.postMessage({ "watch:import": [] });';

describe.each([
  ["on another thread", true, () => {}],
  ["under node --watch", true, (file) => writeFileSync(file, WATCH_NOTE + readFileSync(file, "utf8"))],
  ["where a bundler has lost the thread's file", false, (file) => rmSync(file)],
  ["where the thread ends with no answer", false, (file) => writeFileSync(file, "")],
])("long work %s", (_, withThreads, change) => {
  test("comes to the same verdicts as short work", async () => {
    const root = folder();
    cpSync(builtPackage().root, root, { recursive: true, verbatimSymlinks: true });
    change(join(root, "dist/chunks/job-worker.js"));
    writeFileSync(join(root, "program.mjs"), PROGRAM);
    const cwd = folder({ "private.txt": "" });
    await promisify(execFile)("ln", ["-s", "private.txt", "link"], { cwd });
    const seen = JSON.parse((await promisify(execFile)(process.execPath, [join(root, "program.mjs")], { cwd })).stdout);

    expect(seen.commands).toEqual(["allow", "deny", "deny", "ask", "allow", "ask"].map((one) => [one, one, true]));
    expect(seen.results).toEqual([
      expect.stringContaining('"ran"'),
      expect.stringContaining("does not match pattern"),
      expect.stringContaining("The schema check took over 1000 ms"),
    ]);
    expect([seen.threadsForCommands, seen.threadsForSchemas > 0]).toEqual(withThreads ? [6, true] : [0, false]);
  });
});
