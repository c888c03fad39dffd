// A mock that others wrote does not share our mistakes.
import { createOpenAI } from "@ai-sdk/openai";
import { LLMock } from "@copilotkit/aimock";
import { describe, expect, onTestFinished, test } from "vitest";
import { run } from "./support.ts";

describe.each([
  ["Messages", () => "claude-sonnet-4-6"],
  ["Chat Completions", () => "openai/gpt-5.2"],
  [
    "Responses, through the AI SDK",
    (url) => createOpenAI({ baseURL: `${url}/v1`, apiKey: "dummy" }).responses("gpt-5.2"),
  ],
])("%s", (_, modelAt) => {
  async function start() {
    const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 3 });
    mock.onToolResult("call_1", { content: "It says alpha." });
    mock.onMessage("Go", { toolCalls: [{ id: "call_1", name: "Read", arguments: { file_path: "a.txt" } }] });
    const url = await mock.start();
    onTestFinished(() => mock.stop());
    return { mock, options: { model: modelAt(url), env: { ANTHROPIC_BASE_URL: url, OPENAI_BASE_URL: `${url}/v1` } } };
  }

  test("a call, its result and the answer", async () => {
    const { mock, options } = await start();
    const { result, asked } = await run(options);
    expect([result.result, asked.map(({ name }) => name)]).toEqual(["It says alpha.", ["Read"]]);
    expect(mock.getLastRequest().body.messages.at(-1)).toMatchObject({
      role: "tool",
      content: expect.stringContaining("alpha"),
    });
  });

  test("a server error is retried, and a bad key is not", async () => {
    const { mock, options } = await start();
    mock.nextRequestError(503);
    const { result, turn } = await run(options);
    expect(result.result).toBe("It says alpha.");
    mock.nextRequestError(401);
    expect((await turn()).error).toBe("authentication_failed");
  });
});
