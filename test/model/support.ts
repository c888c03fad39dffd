import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open } from "../models/support.ts";
import { recording } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

export function required(name, what) {
  if (process.env[name]) return process.env[name];
  throw new Error(`Set ${name} to ${what}. "Testing with a real model" in docs/models.md has the steps.`);
}

/** The two cases that every way of running a real model must pass. */
export function testAllowAndDeny(options) {
  async function write(answer) {
    const cwd = folder();
    const file = join(cwd, "hello.txt");
    let existedWhenAsked = false;
    const canUseTool = recording(async () => {
      existedWhenAsked ||= canUseTool.asked.length === 1 && existsSync(file);
      return answer;
    });
    const { turn } = await open({ ...options(), cwd, canUseTool, tools: ["Write"], maxTurns: 5 });
    const outcome = await turn("Use the Write tool to create the file hello.txt with the content: pelican");
    expect(outcome.result.errors ?? []).toEqual([]);
    expect(canUseTool.asked[0]).toMatchObject({ name: "Write", input: { content: expect.stringMatching(/pelican/i) } });
    expect(existedWhenAsked).toBe(false);
    expect(outcome.result.subtype).toBe("success");
    // Each step reads only what is new.
    expect(outcome.result.usage.cache_read_input_tokens).toBeGreaterThan(200);
    const [toolResult] = outcome.events.find(({ type }) => type === "user").message.content;
    return { file, toolResult };
  }

  test("an allowed call runs, and the model goes on", async () => {
    const { file, toolResult } = await write({ behavior: "allow" });
    expect(toolResult.is_error).toBeFalsy();
    expect(readFileSync(file, "utf8")).toMatch(/pelican/i);
  });

  test("a denied call does not run, and the model goes on", async () => {
    const { file, toolResult } = await write({ behavior: "deny", message: "Write no file. Just say goodbye." });
    expect(toolResult).toMatchObject({ is_error: true, content: expect.stringContaining("Just say goodbye") });
    expect(existsSync(file)).toBe(false);
  });
}
