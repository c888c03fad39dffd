import { call, scriptedModel } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { mockModel, run } from "./support.ts";

describe.each([
  ["scriptedModel", async (script) => ({ model: scriptedModel(script) })],
  ["startMockModel", async (script) => ({ env: (await mockModel(script)).env })],
])("%s", (_, optionsFor) => {
  test.each([
    ["runs out", [call("Read", { file_path: "a.txt" })], /ran out: it has 1 step, and this is request 2/],
    ["throws", [() => JSON.parse("{")], /A step of the script failed: .*JSON/],
    ["returns nothing", () => undefined, /returned no step/],
    ["has a misspelt field", [{ txt: "Hi" }], /"txt".*Did you mean "?text/],
  ])("a script that %s fails clearly, with no retry", async (_, script, words) => {
    const { result, warnings } = await run(await optionsFor(script));
    expect([result.errors, warnings]).toEqual([[expect.stringMatching(words)], []]);
  });

  test("one function serves many sessions at once, and may wait", async () => {
    const prompts = Array.from({ length: 20 }, (_, index) => `Task ${index}`);
    const waiting = [];
    const options = await optionsFor(async ({ messages }) => {
      await new Promise((resolve) => {
        if (waiting.push(resolve) === prompts.length) for (const release of waiting) release();
      });
      return messages[0].content[0].text;
    });
    const runs = await Promise.all(prompts.map((prompt) => run(options, prompt)));
    expect(runs.map(({ result }) => result.result)).toEqual(prompts);
  });
});

const user = (...content) => ({ role: "user", content });
const assistant = (...content) => ({ role: "assistant", content });
const text = { type: "text", text: "Hi" };
const use = { type: "tool_use", id: "a", name: "Read", input: {} };
const result = { type: "tool_result", tool_use_id: "a", content: "ok" };

test.each([
  [[], /start with a user/],
  [[user(text), assistant(text)], /end with a user/],
  [[user(text), user(text)], /same role/],
  [[user()], /is empty/],
  [[user({ ...text, text: " " })], /blank text/],
  [[user(result)], /awaits none/],
  [[user(text), assistant(use), user(text)], /start with the result of a/],
  [[user(text), assistant(use), user(text, result)], /start with the result of a/],
  [[user(text), assistant(use), user(result, result)], /awaits none/],
  [[user(text), assistant(use), user(result), assistant(use), user(result)], /call id a again/],
])("the mock server rejects an invalid history (%#)", async (messages, words) => {
  const mock = await mockModel(["Unreached"]);
  const response = await fetch(`${mock.url}/v1/messages`, {
    method: "POST",
    body: JSON.stringify({ stream: true, messages }),
  });
  expect([response.status, await response.text()]).toEqual([400, expect.stringMatching(words)]);
});

test("the scripted model rejects an invalid history", async () => {
  const prompt = [
    user(text),
    assistant({ type: "tool-call", toolCallId: "a", toolName: "Read", input: {} }),
    user(text),
  ];
  await expect(scriptedModel(["Unreached"]).doStream({ prompt })).rejects.toThrow(/Invalid history/);
});
