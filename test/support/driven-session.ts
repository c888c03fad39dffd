import { createSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { onTestFinished } from "vitest";
import { folder } from "./folder.ts";

/** A session whose model makes the calls that the test asks for, one turn at a time. */
export async function drivenSession(options) {
  const steps = [];
  const warnings = [];
  const model = scriptedModel(() => steps.shift() ?? "Done.");
  const cwd = options.cwd ?? folder();
  const session = await createSession({ model, stderr: (line) => warnings.push(line), ...options, cwd });
  onTestFinished(() => session.close());

  async function turn(script = [], prompt = "Go.") {
    steps.push(...script);
    await session.send(prompt);
    const events = [];
    for await (const event of session.stream()) {
      events.push(event);
      if (event.type === "result") return events;
    }
  }

  return {
    session,
    model,
    cwd,
    warnings,
    turn,
    /** The result of one tool call. */
    async use(name, input = {}) {
      const events = await turn([call(name, input)]);
      return events.findLast((event) => event.type === "user").message.content[0];
    },
    async offered() {
      await turn();
      return model.requests.at(-1).tools;
    },
    status: async (name) => (await session.mcpServerStatus()).find((server) => server.name === name),
  };
}
