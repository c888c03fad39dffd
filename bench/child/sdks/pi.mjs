import { createAgentSession, DefaultResourceLoader, getAgentDir, ModelRuntime } from "@earendil-works/pi-coding-agent";

const modelRuntime = await ModelRuntime.create();
const model = { ...modelRuntime.getModel("anthropic", "claude-sonnet-4-6"), baseUrl: process.env.ANTHROPIC_BASE_URL };

export default async function turn(prompt, { approve, onDelta }) {
  // pi has no approval callback. An extension that holds a call up is what its docs offer.
  const gate = (pi) => pi.on("tool_call", ({ toolName }) => (toolName === "bash" ? approve() : undefined));
  const resourceLoader = new DefaultResourceLoader({
    cwd: process.cwd(),
    agentDir: getAgentDir(),
    extensionFactories: [gate],
  });
  await resourceLoader.reload();
  const { session } = await createAgentSession({ model, modelRuntime, resourceLoader });
  if (onDelta) session.subscribe((event) => event.assistantMessageEvent?.type === "text_delta" && onDelta());
  await session.prompt(prompt);
  return { text: session.getLastAssistantText(), close: () => session.dispose() };
}
