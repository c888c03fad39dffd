import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { createSdkMcpServer, tool } from "assent-sdk";
import { afterAll, expect, test } from "vitest";
import { z } from "zod";
import { open, run } from "../models/support.ts";
import { nextTurn } from "../support/agent.ts";
import { builtPackage } from "../support/built.ts";
import { folder } from "../support/folder.ts";
import { required, testAllowAndDeny } from "./support.ts";

const model = required("ASSENT_TEST_GGUF", "the path of a GGUF file of a model that can call tools");
const { cli } = builtPackage();

// The runtime is really installed, so npm gets this machine's settings.
const ASSENT_HOME = mkdtempSync(join(tmpdir(), "assent-runtime-"));
afterAll(() => rmSync(ASSENT_HOME, { recursive: true, force: true }));
const forNpm = Object.entries(machineEnv).filter(([name]) => /^(HOME$|npm_config_|NODE_EXTRA)|_proxy$/i.test(name));
const env = { ...Object.fromEntries(forNpm), ASSENT_HOME, ASSENT_CONTEXT_WINDOW: "4096" };
const plain = { model, env, tools: [], systemPrompt: "Answer in one word." };

testAllowAndDeny(() => ({ model, env }));

test("the grammar holds a call to its schema, whatever the prompt asks for", async () => {
  const inputs = [];
  const shape = { colour: z.enum(["red", "green"]), coats: z.int(), note: z.string().optional() };
  const paint = tool("paint", "Paints the wall", shape, async (input) => {
    inputs.push(input);
    return { content: [{ type: "text", text: "Painted." }] };
  });
  const mcpServers = { kit: createSdkMcpServer({ name: "kit", tools: [paint] }) };
  const { blocks } = await run(
    { ...plain, systemPrompt: "Use your tool.", tools: ["mcp__kit__paint"], mcpServers, maxTurns: 1 },
    'Call the paint tool with colour "purple" and coats "many".',
  );
  expect(inputs).not.toEqual([]);
  expect(inputs).toEqual(blocks.filter(({ type }) => type === "tool_use").map(({ input }) => input));
});

test("sessions take turns, and each gets its own answer", async () => {
  const answers = await Promise.all(["France", "Japan"].map((land) => run(plain, `What is the capital of ${land}?`)));
  expect(answers.map(({ result }) => result.result)).toEqual([
    expect.stringContaining("Paris"),
    expect.stringContaining("Tokyo"),
  ]);
});

test("an interrupt ends a reply, and the model is fit for the next", async () => {
  const { session } = await open({ ...plain, systemPrompt: "Be thorough.", includePartialMessages: true });
  await session.send("Count from 1 to 2000.");
  for await (const { event } of session.stream()) if (event?.type === "content_block_delta") break;
  await session.interrupt();
  expect((await nextTurn(session)).result.is_error).toBe(true);
  expect((await run(plain, "What is the capital of Italy?")).result.result).toContain("Rome");
});

test("a prompt that cannot fit is refused, and never cut short in silence", async () => {
  const { result } = await run(plain, "word ".repeat(5000));
  expect(result.errors.join()).toContain("leaves no room in a context of 4096");
});

test("a file that is no model is named", async () => {
  const broken = join(folder({ "broken.gguf": "<html>Not found</html>" }), "broken.gguf");
  expect((await run({ ...plain, model: broken })).result.errors.join()).toContain(`${broken} could not be loaded`);
});

test("the command prints nothing but the answer, and exits", async () => {
  const flags = ["--model", model, "--tools", "Write", "--system-prompt", plain.systemPrompt];
  const args = [cli, "-p", "What is the capital of Spain?", ...flags];
  const running = promisify(execFile)(process.execPath, args, { cwd: folder(), env: { ...process.env, ...env } });
  running.child.stdin.end();
  expect((await running).stdout).toMatch(/^[^\n]*Madrid[^\n]*\n$/);
});
