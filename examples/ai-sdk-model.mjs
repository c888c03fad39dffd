// Any AI SDK language model can be the `model`. This one is pointed at a scripted server, so it needs no key.
import { createOpenAI } from "@ai-sdk/openai";
import { query } from "assent-sdk";
import { call, startMockModel } from "assent-sdk/testing";

const server = await startMockModel([call("Glob", { pattern: "*.md" }), "I listed the Markdown files."]);
const openai = createOpenAI({ baseURL: `${server.url}/v1`, apiKey: "no-key-needed" });

const options = { model: openai.chat("gpt-5.2"), effort: "low", allowedTools: ["Glob"] };
for await (const event of query({ prompt: "Which Markdown files are here?", options })) {
  if (event.type === "result") console.log(event.subtype, event.result);
}
await server.close();
