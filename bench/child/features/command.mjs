// The least that a client of the stdio protocol can be.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { CLI } from "../cli.mjs";
import { timed } from "../probes.mjs";
import { check } from "../script.mjs";
import { clientFor, TOOL } from "./client.mjs";

export default async function command(turn) {
  const client = clientFor(turn);
  const replies = {
    can_use_tool: client.answer,
    hook_callback: client.hook,
    mcp_tool_call: (request) => ({ result: client.tool(request.arguments) }),
  };
  const args = [CLI, "--input-format", "stream-json", "--output-format", "stream-json"];
  const engine = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(engine.stdout)[Symbol.asyncIterator]();
  const write = (message) => engine.stdin.write(`${JSON.stringify(message)}\n`);

  /** Sends a message, and serves the engine until it sends one of type `last`. */
  async function exchange(sent, last) {
    write(sent);
    for (;;) {
      const { value, done } = await lines.next();
      check(!done, "the engine has ended");
      const message = JSON.parse(value);
      const { type, request_id, request } = message;
      if (type === "control_request") {
        const response = replies[request.subtype](request);
        write({ type: "control_response", response: { subtype: "success", request_id, response } });
      } else client.hear(message);
      if (type === last) return message;
    }
  }

  async function control(request) {
    const { response } = await exchange({ type: "control_request", request_id: 1, request }, "control_response");
    check(response.subtype === "success", response.error);
    return response.response;
  }

  await control({
    subtype: "initialize",
    options: turn.options,
    sdkManagedPermissions: true,
    hooks: Object.fromEntries(turn.hooks.map((event) => [event, [{ hookCallbackIds: [event] }]])),
    sdkMcpToolDefinitions: turn.toolPadding === undefined ? {} : { bench: [TOOL] },
  });
  // No stall is given: the session has its process to itself.
  const { ms } = await timed(() =>
    exchange({ type: "user", message: { role: "user", content: turn.prompt } }, "result"),
  );
  const { grants } = await control({ subtype: "session_grants" });
  engine.stdin.end();
  await once(engine, "close");
  return { ...client.seen, ms, grants: grants.length };
}
