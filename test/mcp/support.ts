import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { projectRoot } from "../support/built.ts";

export const fixture = (name) => join(projectRoot, "test/mcp/servers", name);
export const official = (name) => join(projectRoot, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
export const node = (...args) => ({ command: process.execPath, args });
export const moody = (mood = "plain") => node(fixture("moody.mjs"), mood);
export const say = (text) => ({ content: [{ type: "text", text }] });

export async function everythingOver(type) {
  const child = fork(official("everything"), [type === "sse" ? "sse" : "streamableHttp"], {
    execArgv: ["--import", fixture("on-loopback.mjs")],
    stdio: "ignore",
  });
  onTestFinished(() => void child.kill());
  const [port] = await once(child, "message");
  return { child, config: { type, url: `http://127.0.0.1:${port}/${type === "sse" ? "sse" : "mcp"}` } };
}

export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

export const pidsIn = (cwd) => JSON.parse(readFileSync(join(cwd, "pids"), "utf8"));

export function alive(pid) {
  try {
    // An orphan that has ended stays a zombie where nothing reaps it.
    if (process.platform === "linux") return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
