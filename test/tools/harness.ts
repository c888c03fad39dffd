import { readFileSync } from "node:fs";
import { createSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { onTestFinished } from "vitest";

/** A session whose model makes whatever call `run` is given. Every request is recorded, and allowed unless `answer` says otherwise. */
export async function agentIn(cwd, { answer = () => ({ behavior: "allow" }), ...options } = {}) {
  const steps = [];
  const asked = [];
  const model = scriptedModel(() => steps.shift() ?? "Done.");
  const session = await createSession({
    cwd,
    model,
    async canUseTool(tool, input, context) {
      asked.push({ tool, input, ...context });
      return answer(asked.at(-1));
    },
    ...options,
  });
  onTestFinished(() => session.close());

  /** One turn of these model steps, and its tool results. */
  async function turn(...script) {
    steps.splice(0, Infinity, ...script);
    await session.send("Go on.");
    const results = [];
    for await (const event of session.stream()) {
      if (event.type === "result") break;
      if (event.type !== "user") continue;
      for (const { type, content, is_error } of event.message.content) {
        if (type === "tool_result") results.push({ content, failed: is_error === true });
      }
    }
    return results;
  }
  const run = async (tool, input) => (await turn(call(tool, input)))[0];
  return { session, model, asked, turn, run };
}

/** A zombie has ended; only its parent has yet to notice. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
