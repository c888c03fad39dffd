// Runs commands in one confined session, as whoever started it, and prints their results.
import { createSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";

const { commands, options, leaveOpen } = JSON.parse(process.argv[2]);
const model = scriptedModel([...commands.map((command) => call("Bash", { command })), "Done."]);
const session = await createSession({ model, sandbox: true, ...options });
await session.send("Go.");
const results = [];
for await (const event of session.stream()) {
  if (event.type === "user") results.push(...event.message.content);
  if (event.type === "result") break;
}
if (!leaveOpen) await session.close();
console.log(JSON.stringify(results.map(({ content, is_error }) => ({ text: content, failed: Boolean(is_error) }))));
