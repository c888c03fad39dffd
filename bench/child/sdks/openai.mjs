import { Agent, run, setOpenAIAPI, setTracingDisabled, tool } from "@openai/agents";
import { z } from "zod";
import { bash, read } from "./plain-tools.mjs";

setOpenAIAPI("chat_completions");
setTracingDisabled(true);

const agent = new Agent({
  name: "Coder",
  model: "gpt-4.1",
  tools: [
    tool({ name: "Read", description: "Read a file.", parameters: z.object({ file_path: z.string() }), execute: read }),
    tool({
      name: "Bash",
      description: "Run a command.",
      parameters: z.object({ command: z.string() }),
      needsApproval: true,
      execute: bash,
    }),
  ],
});

export default async function turn(prompt, { approve, onDelta }) {
  const stream = Boolean(onDelta) || !process.env.BENCH_UNSTREAMED;
  for (let input = prompt; ;) {
    const result = await run(agent, input, { stream, maxTurns: 10_000 });
    if (stream) {
      for await (const event of result) if (event.data?.type === "output_text_delta") onDelta?.();
      await result.completed;
    }
    if (result.interruptions.length === 0) return { text: result.finalOutput };
    for (const interruption of result.interruptions) {
      await approve();
      result.state.approve(interruption);
    }
    input = result.state;
  }
}
