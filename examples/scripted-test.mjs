// Tests an approval callback against a model that tries something it should not.
import assert from "node:assert/strict";
import { query } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";

const canUseTool = (toolName) =>
  toolName === "Bash" ? { behavior: "deny", message: "No commands today." } : { behavior: "allow" };

const model = scriptedModel([call("Bash", { command: "echo deploying" }), "I was not allowed to deploy."]);
for await (const event of query({ prompt: "Deploy it.", options: { model, canUseTool, persistSession: false } })) {
  if (event.type === "result") assert.equal(event.subtype, "success");
}

const [result] = model.requests[1].messages.at(-1).content;
assert.equal(result.is_error, true);
assert.match(result.content, /No commands today/);
console.log("The model was told:", result.content);
