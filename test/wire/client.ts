import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { startMockModel } from "assent-sdk/testing";
import { expect, onTestFinished } from "vitest";
import { folder } from "../support/folder.ts";

export const WIRE_FLAGS = ["--input-format", "stream-json", "--output-format", "stream-json"];
export const prompt = (content) => ({ type: "user", message: { role: "user", content } });

/** Drives the built command by hand, as a program with no client library would. */
export async function drive(cli, steps, flags = []) {
  const model = await startMockModel(steps);
  const cwd = folder({ "a.txt": "alpha\n" });
  const child = spawn(process.execPath, [cli, ...WIRE_FLAGS, ...flags], { cwd, env: { ...process.env, ...model.env } });
  const exited = once(child, "close").then(([code]) => code);
  onTestFinished(async () => {
    child.kill();
    child.stdout.resume();
    await Promise.all([exited, model.close()]);
  });

  const lines = [];
  const stderr = [];
  createInterface({ input: child.stdout }).on("line", (line) => lines.push(line));
  child.stderr.on("data", (chunk) => stderr.push(chunk));
  const parsed = [];
  /** Throws if anything but JSON was written. */
  const messages = () => {
    while (parsed.length < lines.length) parsed.push(JSON.parse(lines[parsed.length]));
    return parsed;
  };
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const taken = new Set();
  /** The first matching message that no earlier call returned. */
  async function next(matches) {
    const find = () => messages().find((message) => !taken.has(message) && matches(message));
    await expect.poll(find, { interval: 5 }).toBeDefined();
    const found = find();
    taken.add(found);
    return found;
  }

  let count = 0;
  return {
    child,
    cwd,
    model,
    exited,
    lines,
    messages,
    send,
    next,
    stderr: () => stderr.join(""),
    result: () => next(({ type }) => type === "result"),
    asked: (subtype) => next(({ request }) => request?.subtype === subtype),
    reply: ({ request_id }, response) =>
      send({ type: "control_response", response: { subtype: "success", request_id, response } }),
    async request(subtype, fields = {}) {
      const id = `test_${++count}`;
      send({ type: "control_request", request_id: id, request: { subtype, ...fields } });
      return (await next(({ response }) => response?.request_id === id)).response;
    },
  };
}
