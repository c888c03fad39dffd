import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { builtPackage } from "../support/built.ts";
import { folder } from "../support/folder.ts";
import { alive, everythingOver, listen, moody, pidsIn } from "./support.ts";

const { root } = builtPackage();

/** Runs a host that uses each server once and never closes its session. */
async function runHost(cwd, mcpServers, ending) {
  const script = join(root, "host.mjs");
  writeFileSync(
    script,
    `import { createSession } from "assent-sdk";
     import { call, scriptedModel } from "assent-sdk/testing";
     const mcpServers = ${JSON.stringify(mcpServers)};
     const tools = Object.keys(mcpServers).map((name) => "mcp__" + name + "__echo");
     const model = scriptedModel([...tools.map((name) => call(name, { text: "hi", message: "hi" })), "Done."]);
     const session = await createSession({ model, mcpServers, allowedTools: tools });
     await session.send("Go.");
     for await (const event of session.stream()) {
       if (event.type === "user") console.log(event.message.content[0].content);
       if (event.type === "result") break;
     }
     ${ending}`,
  );
  return promisify(execFile)(process.execPath, [script], { cwd, timeout: 50_000 }).catch((error) => error);
}

test("idle servers let the host exit, and end with it", async () => {
  const cwd = folder();
  const [http, sse] = await Promise.all([everythingOver("http"), everythingOver("sse")]);
  const outcome = await runHost(cwd, { local: moody("stubborn"), http: http.config, sse: sse.config }, "");
  expect(outcome).toEqual({ stdout: "hi\nEcho: hi\nEcho: hi\n", stderr: "" });
  await expect.poll(() => pidsIn(cwd).map(alive)).toEqual([false, false]);
});

test("servers that never start let the host exit", async () => {
  const cwd = folder();
  const url = await listen(() => {});
  const mcpServers = { local: moody("late"), http: { url }, sse: { type: "sse", url } };
  const outcome = await runHost(cwd, mcpServers, 'console.log("Ended");');
  expect([outcome.stdout, outcome.signal]).toEqual([expect.stringContaining("Ended"), undefined]);
  await expect.poll(() => pidsIn(cwd).map(alive)).toEqual([false]);
});

test("a server ends with a host that is killed", async () => {
  const cwd = folder();
  const outcome = await runHost(cwd, { local: moody("stubborn") }, 'process.kill(process.pid, "SIGKILL");');
  expect(outcome.signal).toBe("SIGKILL");
  await expect.poll(() => pidsIn(cwd).map(alive)).toEqual([false, false]);
});
