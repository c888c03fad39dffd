import { createAnthropic } from "@ai-sdk/anthropic";
import { generateText, isStepCount, streamText, tool } from "ai";
import { z } from "zod";
import { bash, read } from "./plain-tools.mjs";

const model = createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` })("claude-sonnet-4-6");
const tools = {
  Read: tool({ description: "Read a file.", inputSchema: z.object({ file_path: z.string() }), execute: read }),
  Bash: tool({ description: "Run a command.", inputSchema: z.object({ command: z.string() }), execute: bash }),
};

export default async function turn(prompt, { approve, onDelta }) {
  const toolApproval = { Bash: () => approve().then(() => "approved") };
  const call = { model, tools, toolApproval, prompt, stopWhen: isStepCount(10_000) };
  if (process.env.BENCH_UNSTREAMED && !onDelta) return { text: (await generateText(call)).text };
  const result = streamText(call);
  for await (const _delta of result.textStream) onDelta?.();
  return { text: await result.text };
}
