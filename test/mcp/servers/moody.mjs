// An MCP server on stdio, written without a library so that it can misbehave. Its argument picks how.
import { spawn } from "node:child_process";
import { closeSync, existsSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const mood = process.argv[2];
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const say = (text) => ({ content: [{ type: "text", text }] });
const never = new Promise(() => {});

const tools = {
  echo: ({ text }) => say(text),
  variable: ({ name }) => say(process.env[name] ?? "unset"),
  hang: (_, progressToken) => {
    writeFileSync("hanging", "");
    let progress = 0;
    const report = () => send({ method: "notifications/progress", params: { progressToken, progress: ++progress } });
    if (mood === "busy") setInterval(report, 20).unref();
    if (mood === "mute") closeSync(1);
    return never;
  },
  die: () => {
    console.error("out of cheese");
    process.exit(3);
  },
  flood: () => say("x".repeat(33 * 1024 * 1024)),
  grow: () => {
    tools.grown = () => say("new here");
    send({ method: "notifications/tools/list_changed" });
    return say("grew");
  },
};

if (mood === "paged") for (let index = 0; index < 250; index++) tools[`t${index}`] = () => say(`tool ${index}`);
if (mood === "noisy") console.log('Listening…\n{"level":"info"}');
if (mood === "crash") {
  console.error(`Bad token ${process.env.TOKEN}`);
  process.exit(1);
}
const pids = [process.pid];
if (mood === "stubborn") {
  process.on("SIGTERM", () => {});
  pids.push(spawn("sleep", ["600"], { stdio: "ignore" }).pid);
}
writeFileSync("pids", JSON.stringify(pids));

const methods = {
  async initialize({ protocolVersion }) {
    while (mood === "late" && !existsSync("go")) await sleep(20);
    return {
      protocolVersion,
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: "moody", version: "1.2.3" },
    };
  },
  "tools/list"({ cursor = "0" } = {}) {
    const names = Object.keys(tools);
    const end = Number(cursor) + (mood === "paged" ? 2 : names.length);
    const page = names.slice(Number(cursor), end);
    return {
      tools: page.map((name) => ({ name, inputSchema: { type: "object" }, annotations: { readOnlyHint: true } })),
      nextCursor: end < names.length ? String(end) : undefined,
    };
  },
  "tools/call": ({ name, arguments: input, _meta }) => tools[name](input, _meta?.progressToken),
  "notifications/cancelled": () => writeFileSync("cancelled", ""),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = await methods[method]?.(params);
  if (id !== undefined) send({ id, result });
});
