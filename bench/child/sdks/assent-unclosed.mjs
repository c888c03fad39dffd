// For `session` alone. Unlike `query`, this gives the result before it closes, as the peers do.
import { createSession } from "assent-sdk";

export default async function turn(prompt) {
  const session = await createSession({ model: "claude-sonnet-4-6", canUseTool: async () => ({ behavior: "allow" }) });
  await session.send(prompt);
  for await (const { type, result } of session.stream()) {
    if (type === "result") return { text: result, close: () => session.close() };
  }
}
