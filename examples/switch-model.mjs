// One conversation on two providers. A scripted server stands in for both, so it needs no key.
import { createSession } from "assent-sdk";
import { startMockModel } from "assent-sdk/testing";

const server = await startMockModel([
  { thinking: "A short name is best.", text: "Call it `retry`." },
  ({ messages }) => `I read ${messages.length} messages, and I agree.`,
]);
const session = await createSession({ model: "claude-sonnet-5-6", env: server.env });

async function ask(prompt) {
  await session.send(prompt);
  for await (const event of session.stream()) {
    if (event.type === "result") return event.result;
  }
}

console.log(await ask("What should this function be called?"));
await session.setModel("openai/gpt-5.2");
console.log(await ask("Do you agree?"));
console.log(server.requests.map(({ path, body }) => `${body.model} at ${path}`));

await session.close();
await server.close();
