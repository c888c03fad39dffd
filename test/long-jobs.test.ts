// On the built package, since a thread cannot load the source.
import { execFile } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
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

const STRAY = 'process.getBuiltinModule("worker_threads").parentPort.postMessage({});';
const built = builtPackage();

/** On a copy of the package whose thread's file has been through `change`. */
async function run(program, cwd, change) {
  const root = folder();
  cpSync(built.root, root, { recursive: true });
  change(join(root, "dist/chunks/assent-job-worker.js"));
  writeFileSync(join(root, "program.mjs"), program);
  const options = { cwd, timeout: 40_000 };
  return JSON.parse((await promisify(execFile)(process.execPath, [join(root, "program.mjs")], options)).stdout);
}

describe.each([
  ["on another thread", true, () => {}],
  ["under node --watch", true, (file) => writeFileSync(file, WATCH_NOTE + readFileSync(file, "utf8"))],
  ["where a bundler has lost the thread's file", false, (file) => rmSync(file)],
  ["where the thread says something else", true, (file) => writeFileSync(file, STRAY)],
  ["where the thread ends with no answer", false, (file) => writeFileSync(file, "")],
])("long work %s", (_, withThreads, change) => {
  test("comes to the same verdicts as short work", async () => {
    const cwd = folder({ "private.txt": "" });
    symlinkSync("private.txt", join(cwd, "link"));
    const seen = await run(PROGRAM, cwd, change);

    expect(seen.commands).toEqual(["allow", "deny", "deny", "ask", "allow", "ask"].map((one) => [one, one, true]));
    expect(seen.results).toEqual([
      expect.stringContaining('"ran"'),
      expect.stringContaining("does not match pattern"),
      expect.stringContaining("The schema check took over 1000 ms"),
    ]);
    expect([seen.threadsForCommands, seen.threadsForSchemas > 0]).toEqual(withThreads ? [6, true] : [0, false]);
  });
});

test("a large value is checked on another thread, whatever its schema's keywords", async () => {
  const program = `
    import { query } from "assent-sdk";
    import { scriptedModel } from "assent-sdk/testing";
    let threads = 0;
    process.on("worker", () => threads++);
    const anyOf = Array.from({ length: 20 }, (_, kind) => ({ type: "object", properties: { kind: { const: kind } } }));
    const schema = { type: "object", properties: { all: { type: "array", items: { anyOf } } } };
    const answer = (last) => JSON.stringify({ all: [...Array(10_000).fill({ kind: 19 }), { kind: last }] });
    const options = { model: scriptedModel([answer(20), answer(0)]), outputFormat: { type: "json_schema", schema } };
    for await (const { type, structured_output } of query({ prompt: "Go.", options })) {
      if (type === "result") console.log(JSON.stringify([threads, structured_output.all.at(-1)]));
    }`;
  expect(await run(program, folder(), () => {})).toEqual([2, { kind: 0 }]);
});

test("a stop waits neither for its own long work nor for another session's", async () => {
  const program = `
    import { once } from "node:events";
    import { createSession } from "assent-sdk";
    import { call, scriptedModel } from "assent-sdk/testing";
    const command = "true && ".repeat(4000) + "touch ran";
    const open = () => createSession({ model: scriptedModel([call("Bash", { command })]), allowedTools: ["Bash"] });
    const [first, second] = [await open(), await open()];
    await Promise.all([first.send("Go."), once(process, "worker")]);
    await second.send("Go.");
    for await (const event of second.stream()) if (event.type === "assistant") break;
    await new Promise((resolve) => setTimeout(resolve, 100));
    await second.interrupt();
    await first.close();
    for await (const event of second.stream()) if (event.type === "result") {
      console.log(JSON.stringify(event.result));
      break;
    }`;
  const cwd = folder();
  const said = await run(program, cwd, (file) => writeFileSync(file, "setInterval(() => {}, 1000);"));
  expect([said, readdirSync(cwd)]).toEqual(["Interrupted by the user.", []]);
});

test("a first WebFetch does not stop to load Node's `fetch`", async () => {
  const program = `
    import { once } from "node:events";
    import { query } from "assent-sdk";
    import { call, scriptedModel } from "assent-sdk/testing";
    const server = process.getBuiltinModule("http").createServer((_, response) => response.end("served"));
    await once(server.listen(0, "127.0.0.1").unref(), "listening");
    const model = scriptedModel([call("WebFetch", { url: "http://127.0.0.1:" + server.address().port }), "Done."]);
    const options = { model, canUseTool: async () => ({ behavior: "allow" }) };
    let page;
    for await (const { type, message } of query({ prompt: "Go.", options })) {
      if (type === "user") page = message.content[0].content;
    }
    const loaded = () => process.moduleLoadList.some((name) => name.endsWith("undici/undici"));
    const afterTurn = loaded();
    new Headers();
    console.log(JSON.stringify([page, afterTurn, loaded()]));`;
  expect(await run(program, folder(), () => {})).toEqual(["served", false, true]);
});
