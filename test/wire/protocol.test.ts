import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { openApprovals } from "assent-sdk";
import { call, startMockModel } from "assent-sdk/testing";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { REQUESTS } from "../../src/wire/requests.ts";
import { builtPackage, projectRoot } from "../support/built.ts";
import { folder } from "../support/folder.ts";
import { drive, prompt, WIRE_FLAGS } from "./client.ts";

const { cli } = builtPackage();
const ASK = ["--permission-prompt-tool", "stdio"];
const WRITE = call("Write", { file_path: "new.txt", content: "new\n" });
const SLEEP = call("Bash", { command: "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600" });

const pending = async () => (await (await openApprovals()).list()).map(({ toolName }) => toolName);
const isError = ({ response }) => response?.subtype === "error";

async function sleeper(cwd) {
  await expect.poll(() => existsSync(join(cwd, "pid"))).toBe(true);
  const pid = Number(readFileSync(join(cwd, "pid"), "utf8"));
  return () => {
    try {
      return process.kill(pid, 0);
    } catch {
      return false;
    }
  };
}

describe("a session", () => {
  test("has the library's defaults, needs no handshake, and shows a call before it asks", async () => {
    const wire = await drive(
      cli,
      [call("Read", { file_path: "a.txt" }), call("Bash", { command: "ls" }), "Done."],
      ASK,
    );
    wire.send(prompt("Go."));
    const read = await wire.asked("can_use_tool");
    expect(read.request).toMatchObject({
      tool_name: "Read",
      input: { action: "file_read", resource: join(wire.cwd, "a.txt") },
      tool_use_id: wire.messages()[1].message.content[0].id,
      permission_suggestions: expect.any(Array),
    });
    wire.reply(read, { behavior: "allow", message: "fine", updatedInput: null });
    wire.reply(await wire.asked("can_use_tool"), { behavior: "deny", message: "no listing" });
    await wire.result();
    wire.child.stdin.end();
    expect(await wire.exited).toBe(0);

    const step = ["assistant", "control_request", "user"];
    expect(wire.messages().map(({ type }) => type)).toEqual(["system", ...step, ...step, "assistant", "result"]);
    expect(wire.messages()[0]).toMatchObject({ subtype: "init", sandbox: false });
    expect(JSON.stringify(wire.model.requests[2].messages)).toMatch(/alpha.*no listing/);
  });

  test("follows the handshake's reply with init, and keeps the flags' rules beside the handshake's", async () => {
    const wire = await drive(cli, [], ["--disallowed-tools", "Bash"]);
    const reply = await wire.request("initialize", { hooks: null, options: { disallowedTools: ["Write"] } });
    const init = await wire.next(({ subtype }) => subtype === "init");
    expect(wire.messages().map(({ type }) => type)).toEqual(["control_response", "system"]);
    expect(reply.response).toMatchObject({ commands: expect.any(Array), session_id: init.session_id });
    expect(init.tools.filter((tool) => ["Read", "Bash", "Write"].includes(tool))).toEqual(["Read"]);
    expect((await wire.request("initialize")).error).toMatch(/only once/);
    expect(await wire.request("set_permission_mode", { mode: "bypassPermissions" })).toMatchObject({
      code: "invalid_option",
    });
  });

  test.each([
    ["a malformed hook", { hooks: { PreToolUse: [{ matcher: "Write" }] } }, /hookCallbackIds/],
    ["a misspelt option", { options: { disalowedTools: ["Write"] } }, /disallowedTools/],
  ])("does not start after a handshake with %s", async (_, handshake, cause) => {
    const wire = await drive(cli, [WRITE], ["--bypass"]);
    const reply = wire.request("initialize", handshake);
    wire.send(prompt("Go."));
    expect((await reply).error).toMatch(cause);
    expect(await wire.exited).toBe(1);
    expect(wire.model.requests).toEqual([]);
  });

  test("withdraws a request that is settled elsewhere, and ignores a late reply", async () => {
    const wire = await drive(cli, [WRITE, "Done."], ASK);
    wire.send(prompt("Go."));
    const asked = await wire.asked("can_use_tool");
    await (await openApprovals()).answer(asked.request.approval_id, { behavior: "deny" });
    expect((await wire.next(({ type }) => type === "control_cancel_request")).request_id).toBe(asked.request_id);
    wire.reply(asked, { behavior: "allow" });
    await wire.request("idle");
    expect(wire.messages().filter(isError)).toEqual([]);
    expect(existsSync(join(wire.cwd, "new.txt"))).toBe(false);
  });

  test.each([
    ["nothing", null],
    ["a string", "allow"],
    ["an unknown behavior", { behavior: "yes" }],
    ["a grant that cannot be kept", { behavior: "allow", updatedPermissions: [{ type: "setMode", mode: "plan" }] }],
    ["grants that are no list", { behavior: "allow", updatedPermissions: "Write" }],
  ])("runs nothing on a reply of %s", async (_, answer) => {
    const wire = await drive(cli, [WRITE, "Done."], ASK);
    wire.send(prompt("Go."));
    wire.reply(await wire.asked("can_use_tool"), answer);
    expect((await wire.result()).permission_denials).toHaveLength(1);
    expect(existsSync(join(wire.cwd, "new.txt"))).toBe(false);
  });

  test("speaks JSON-RPC to a server that the client only names", async () => {
    const wire = await drive(cli, [call("mcp__mine__ping", {}), "Done."], ["--allowed-tools", "mcp__mine"]);
    const started = wire.request("initialize", { sdkMcpServers: ["mine"] });
    wire.send(prompt("Go."));
    for (const [method, result] of [
      ["initialize", {}],
      ["notifications/initialized", {}],
      ["tools/list", { tools: [], nextCursor: "2" }],
      ["tools/list", { tools: [{ name: "ping", inputSchema: { type: "object" } }] }],
      ["tools/call", { content: [{ type: "text", text: "pong" }] }],
    ]) {
      const asked = await wire.asked("mcp_message");
      expect(asked.request).toMatchObject({ server_name: "mine", message: { method } });
      wire.reply(asked, { mcp_response: { jsonrpc: "2.0", id: asked.request.message.id, result } });
    }
    expect((await started).subtype).toBe("success");
    await wire.result();
    expect(JSON.stringify(wire.model.requests[1].messages)).toContain("pong");
  });

  test("loses and reorders nothing for a client that reads late", async () => {
    const text = Array.from({ length: 10_000 }, (_, index) => `${index} `);
    const wire = await drive(cli, [{ text, ...WRITE }], [...ASK, "--include-partial-messages"]);
    wire.child.stdout.pause();
    wire.send(prompt("Go."));
    await expect.poll(pending).toEqual(["Write"]);
    wire.child.stdout.resume();
    const asked = await wire.asked("can_use_tool");
    expect(wire.messages().flatMap(({ event }) => event?.delta?.text ?? [])).toEqual(text);
    expect(wire.messages().at(-1)).toBe(asked);
  });
});

describe("a bad line", () => {
  test("gets an error that names its fault, and the session goes on", async () => {
    const wire = await drive(cli, ["Still here."]);
    const control = (request) => JSON.stringify({ type: "control_request", request_id: "r", request });
    const deep = `${"[".repeat(100_000)}${"]".repeat(100_000)}`;
    for (const [line, request_id, fault] of [
      ["hello", null, /no JSON/],
      [Buffer.from([0x22, 0xff, 0x22]), null, /UTF-8/],
      ["null", null, /Invalid message/],
      [deep, null, /Invalid message/],
      ['{"type":"usr"}', null, /Did you mean "user"/],
      ['{"type":"constructor"}', null, /Unknown message type/],
      ['{"type":"user"}', null, /message/],
      [JSON.stringify(prompt([{ type: "video" }])), null, /./],
      [control(7), "r", /request/],
      [control({ subtype: "interupt" }), "r", /Did you mean "interrupt"/],
      [control({ subtype: "stop_task" }), "r", /task_id/],
      [Buffer.alloc(256 * 2 ** 20 + 1, "x"), null, /256 MiB/],
    ]) {
      wire.child.stdin.write(line);
      wire.child.stdin.write("\n");
      expect((await wire.next(isError)).response).toMatchObject({ request_id, error: expect.stringMatching(fault) });
    }
    // As an editor on Windows saves it, with no last newline.
    wire.child.stdin.end(`\uFEFF${JSON.stringify(prompt("Hello?"))}\r\n\r\n{"type":"keep_alive"}`);
    expect((await wire.result()).result).toBe("Still here.");
    expect(await wire.exited).toBe(0);
    expect(wire.messages().filter(isError)).toHaveLength(12);
  });

  test("of any shape leaves every request with one reply, and the process alive", async () => {
    const word = fc.constantFrom("", "x", "plan", "Read", "allow", "__proto__");
    const value = fc.oneof(word, fc.jsonValue({ maxDepth: 2 }));
    const names = ["mode", "task_id", "rule", "serverName", "enabled", "tool_name", "input", "session_id", "limit"];
    const fields = fc.dictionary(fc.constantFrom(...names, "approval_id", "answer", "after", "by"), value);
    const subtype = fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...Object.keys(REQUESTS)) }, value);
    const requests = await fc.sample(fc.tuple(subtype, fields), { seed: 6, numRuns: 600 });
    const type = fc.constantFrom("user", "control_request", "control_response", "control_cancel_request");
    const noise = fc.oneof(
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
      fc.json(),
      fc.record({ type, message: value, request: value, response: value }).map((line) => JSON.stringify(line)),
    );

    const wire = await drive(cli, () => "Alive.");
    for (const [id, junk] of (await fc.sample(noise, { seed: 6, numRuns: requests.length })).entries()) {
      const [subtype, fields] = requests[id];
      wire.child.stdin.write(junk);
      wire.child.stdin.write("\n");
      wire.send({ type: "control_request", request_id: id, request: { ...fields, subtype } });
    }
    await wire.request("idle");
    wire.send(prompt("Alive?"));
    wire.child.stdin.end();
    expect(await wire.exited).toBe(0);
    const replies = wire.messages().flatMap(({ response }) => response ?? []);
    const ids = replies.map(({ request_id }) => request_id).filter(Number.isInteger);
    expect(ids.sort((a, b) => a - b)).toEqual([...requests.keys()]);
    expect(replies.filter(({ error }) => /Cannot read prop|is not a function|not iterable/.test(error))).toEqual([]);
    expect((await wire.result()).result).toBe("Alive.");
  });
});

describe("the end of input", () => {
  test("with no message starts no session", async () => {
    const wire = await drive(cli, []);
    wire.child.stdin.end();
    expect([await wire.exited, wire.lines]).toEqual([0, []]);
  });

  test("lets queued turns finish, in whole lines, and fails what nobody can answer", async () => {
    const script = [call("Bash", { command: "sleep 0.3" }), "One.", WRITE, "Two."];
    const wire = await drive(cli, script, [...ASK, "--allowed-tools", "Bash"]);
    wire.send(prompt("First."));
    wire.send(prompt("Second."));
    wire.child.stdin.end();
    expect(await wire.exited).toBe(0);
    expect(await wire.result()).toMatchObject({ result: "One.", permission_denials: [] });
    expect(await wire.result()).toMatchObject({ result: "Two.", permission_denials: [{ tool_name: "Write" }] });
    expect(wire.lines.filter((line) => !/^\{"type":"(system|assistant|user|result|control_\w+)"/.test(line))).toEqual(
      [],
    );
    expect(wire.stderr()).toMatch(/closed its input/);
    expect(await pending()).toEqual([]);
  });

  test("starts no line that the turn may not finish", async () => {
    let answer;
    const reply = new Promise((resolve) => {
      answer = resolve;
    });
    const wire = await drive(cli, [() => reply]);
    const chunks = [];
    wire.child.stdout.on("data", (chunk) => chunks.push(chunk));
    wire.send(prompt("Go."));
    wire.child.stdin.end();
    await wire.next(({ subtype }) => subtype === "init");
    await setTimeout(200);
    expect(chunks.join("")).toMatch(/\n$/);
    answer("Done.");
    expect([await wire.exited, wire.messages().at(-1).type]).toEqual([0, "result"]);
  });

  test("from a dead client leaves its request stored", async () => {
    const wire = await drive(cli, [WRITE], ASK);
    wire.send(prompt("Go."));
    await wire.asked("can_use_tool");
    for (const stream of wire.child.stdio) stream.destroy();
    expect(await wire.exited).toBe(1);
    expect(await pending()).toEqual(["Write"]);
  });

  test("does not hide a later death: the running command stops", async () => {
    const model = await startMockModel([SLEEP]);
    onTestFinished(() => model.close());
    const cwd = folder();
    const client = `
      const engine = require("node:child_process").spawn(process.execPath, ${JSON.stringify([cli, ...WIRE_FLAGS, "--bypass"])});
      engine.stdin.write(${JSON.stringify(`${JSON.stringify(prompt("Go."))}\n`)});
      engine.stdout.on("data", (chunk) => {
        if (chunk.includes('"tool_use"')) engine.stdin.end();
        if (chunk.at(-1) !== 10) console.log("probed");
      });`;
    const parent = spawn(process.execPath, ["-e", client], { cwd, env: { ...process.env, ...model.env } });
    onTestFinished(() => void parent.kill());
    await once(parent.stdout, "data");
    const alive = await sleeper(cwd);
    parent.kill("SIGKILL");
    await expect.poll(alive).toBe(false);
  });
});

test("SIGTERM stops a running command", async () => {
  const wire = await drive(cli, [SLEEP], ["--bypass"]);
  wire.send(prompt("Go."));
  const alive = await sleeper(wire.cwd);
  wire.child.kill("SIGTERM");
  expect(await wire.exited).toBe(143);
  await expect.poll(alive).toBe(false);
});

test("SIGTERM ends the process though the client has stopped reading", async () => {
  const wire = await drive(cli, [{ text: "x".repeat(2_000_000), ...WRITE }], ASK);
  wire.child.stdout.pause();
  wire.send(prompt("Go."));
  await expect.poll(pending).toEqual(["Write"]);
  wire.child.kill("SIGTERM");
  expect(await once(wire.child, "exit")).toEqual([143, null]);
  expect(await pending()).toEqual(["Write"]);
});

test("the manual names every request", () => {
  const manual = readFileSync(join(projectRoot, "docs/protocol.md"), "utf8");
  expect(Object.keys(REQUESTS).filter((subtype) => !manual.includes(`\`${subtype}\``))).toEqual([]);
});
