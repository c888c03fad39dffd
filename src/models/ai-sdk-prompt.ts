import type { LanguageModelV3CallOptions, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { type AssistantBlock, type PromptBlock, type ToolResultBlock, textOf } from "../core/messages.ts";
import type { AiSdkModel, Effort, ModelRequest } from "../core/model.ts";
import { claudeSettings, reasoningEffort } from "./catalog.ts";
import { fittingId, fittingName, liftMedia, turnsOf } from "./history.ts";
import { acceptedSchema } from "./tool-schema.ts";

const CACHE_MARK = { anthropic: { cacheControl: { type: "ephemeral" } } };

/** The options of `doStream`, in the shapes of the model's own version of the specification. */
export function callOptions(model: AiSdkModel, origin: string, request: ModelRequest): object {
  const { system, tools, effort } = request;
  const prompt = promptMessages(model, origin, request);
  if (system.trim()) prompt.unshift({ role: "system", content: system });
  if (model.modelId.includes("claude")) {
    for (const message of [prompt[0], prompt.at(-1)]) if (message) message.providerOptions = CACHE_MARK;
  }
  const specs: LanguageModelV3CallOptions["tools"] = tools.map(({ name, description, inputSchema }) => ({
    type: "function",
    name,
    description,
    inputSchema: acceptedSchema(inputSchema),
    // In strict mode, which some providers assume, optional arguments become required.
    strict: model.provider.endsWith(".responses") ? false : undefined,
  }));
  return {
    prompt,
    ...(specs.length > 0 && { tools: specs, toolChoice: { type: "auto" } }),
    ...(effort && effortOptions(model, effort)),
  };
}

function effortOptions({ specificationVersion, modelId }: AiSdkModel, effort: Effort): object {
  if (specificationVersion === "v4") return { reasoning: effort };
  // Before V4 there is no common setting. Each provider reads only its own key.
  const { thinking, effort: level } = claudeSettings(modelId, effort);
  const providerOptions: SharedV3ProviderOptions = {
    openai: { reasoningEffort: reasoningEffort(modelId, effort) },
    anthropic: {
      effort: level,
      thinking: thinking?.type === "enabled" ? { type: "enabled", budgetTokens: thinking.budget_tokens } : thinking,
    },
  };
  return { providerOptions };
}

interface PromptMessage {
  role: "system" | "user" | "assistant" | "tool";
  content: string | object[];
  providerOptions?: object;
}

function promptMessages(model: AiSdkModel, origin: string, { messages }: ModelRequest): PromptMessage[] {
  const version = model.specificationVersion;
  // Providers that speak Chat Completions would send an image in a tool result as JSON text.
  const textOnlyResults = /\.chat$|openrouter|ollama/.test(model.provider);
  const calls = new Map<string, { toolCallId: string; toolName: string }>();
  for (const message of messages) {
    if (message.role !== "assistant") continue;
    for (const block of message.content) {
      if (block.type !== "tool_use") continue;
      const toolCallId = message.origin === origin ? block.id : fittingId(block.id, /^[\w-]{1,40}$/);
      calls.set(block.id, { toolCallId, toolName: fittingName(block.name) });
    }
  }
  const assistantPart = (block: AssistantBlock): object => {
    const kept = block.provider && { providerOptions: block.provider };
    if (block.type === "tool_use") return { type: "tool-call", ...calls.get(block.id), input: block.input, ...kept };
    if (block.type === "text") return { type: "text", text: block.text, ...kept };
    return { type: "reasoning", text: block.thinking, ...kept };
  };
  const resultPart = (result: ToolResultBlock): object => ({
    type: "tool-result",
    ...calls.get(result.tool_use_id),
    output: toolOutput(result, version),
  });

  return turnsOf(messages, origin).flatMap((turn): PromptMessage[] => {
    if (turn.role === "assistant") return [{ role: "assistant", content: turn.content.map(assistantPart) }];
    const { results, prompt } = textOnlyResults ? liftMedia(turn) : turn;
    const both: PromptMessage[] = [
      { role: "tool", content: results.map(resultPart) },
      { role: "user", content: prompt.map((block) => userPart(block, version)) },
    ];
    return both.filter(({ content }) => content.length > 0);
  });
}

function userPart(block: PromptBlock, version: string): object {
  if (block.type === "text") return { type: "text", text: block.text };
  const { source } = block;
  if (source.type === "base64") {
    const data = version === "v4" ? { type: "data", data: source.data } : source.data;
    return { type: "file", mediaType: source.media_type, data };
  }
  const url = new URL(source.url);
  const mediaType = block.type === "image" ? "image/*" : "application/pdf";
  return { type: "file", mediaType, data: version === "v4" ? { type: "url", url } : url };
}

function toolOutput({ content, is_error }: ToolResultBlock, version: string): object {
  if (is_error) return { type: "error-text", value: textOf(content) };
  if (typeof content === "string" || content.every(({ type }) => type === "text")) {
    return { type: "text", value: textOf(content) };
  }
  return { type: "content", value: content.map((block) => outputPart(block, version)) };
}

function outputPart(block: PromptBlock, version: string): object {
  if (block.type === "text" || version === "v4") return userPart(block, version);
  const { source } = block;
  const kind = block.type === "image" ? "image" : "file";
  if (source.type === "base64") {
    return { type: version === "v2" ? "media" : `${kind}-data`, mediaType: source.media_type, data: source.data };
  }
  return version === "v2" ? { type: "text", text: source.url } : { type: `${kind}-url`, url: source.url };
}
