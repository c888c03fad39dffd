// Text as it arrives.
import { query } from "assent-sdk";
import { scriptedModel } from "assent-sdk/testing";

const model = scriptedModel([{ text: ["One ", "word ", "at ", "a ", "time.\n"] }]);

for await (const message of query({ prompt: "Talk.", options: { model, includePartialMessages: true } })) {
  const delta = message.type === "stream_event" && message.event.delta;
  if (delta?.type === "text_delta") process.stdout.write(delta.text);
}
