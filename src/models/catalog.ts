import type { Effort } from "../core/model.ts";

export const CLAUDE = { sonnet: "claude-sonnet-5-6", opus: "claude-opus-5-6", haiku: "claude-haiku-5-5" };
/** The last GPT that can both reason and call tools on Chat Completions. */
export const OPENAI_DEFAULT = "gpt-5.2";

export type Alias = keyof typeof CLAUDE;
export const isAlias = (name: string): name is Alias => Object.hasOwn(CLAUDE, name);

export function knownModels(): { value: string; displayName: string; description: string }[] {
  return [
    { value: "auto", displayName: "Auto", description: "ASSENT_MODEL, else the first provider that is configured" },
    { value: CLAUDE.sonnet, displayName: "Claude Sonnet", description: "The default with an Anthropic key" },
    { value: CLAUDE.opus, displayName: "Claude Opus", description: "For the hardest work" },
    { value: CLAUDE.haiku, displayName: "Claude Haiku", description: "The quickest Claude" },
    { value: `openai/${OPENAI_DEFAULT}`, displayName: "GPT", description: "The default with an OpenAI key" },
    { value: "local", displayName: "Local", description: "An open model on this machine, downloaded on first use" },
  ];
}

/** 4.6 for `claude-opus-4-6`, 3.7 for `claude-3-7-sonnet`, also inside a gateway's longer id. */
function claudeVersion(model: string): number | undefined {
  const found = /claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?!\d))?/.exec(model);
  return found ? Number(`${found[1]}.${found[2] ?? 0}`) : undefined;
}

function gptVersion(model: string): number | undefined {
  const found = /gpt-(\d(?:\.\d)?)(?!\d)/.exec(model);
  return found ? Number(found[1]) : undefined;
}

const isOSeries = (model: string): boolean => /(^|[/-])o\d(-|$)/.test(model);

export const isOpenAiModel = (model: string): boolean => gptVersion(model) !== undefined || isOSeries(model);

/** The input that a model surely takes. Too low a guess only compacts early. */
export function contextWindowOf(model: string): number {
  const gpt = gptVersion(model) ?? 0;
  if (model.includes("claude") || isOSeries(model)) return 200_000;
  if (gpt === 4.1 || model.includes("gemini")) return 1_000_000;
  return gpt >= 5 && !model.includes("chat") ? 272_000 : 128_000;
}

export interface ClaudeSettings {
  maxTokens: number;
  thinking?: { type: "adaptive"; display?: "summarized" } | { type: "enabled"; budget_tokens: number };
  effort?: Exclude<Effort, "minimal">;
}

export const THINKING_BUDGET = { minimal: 1024, low: 4096, medium: 10_000, high: 24_000, xhigh: 32_000, max: 48_000 };

/** From 4.6 on Claude takes an effort and paces its own thinking; 3.7 to 4.5 take a budget of tokens. */
export function claudeSettings(model: string, effort: Effort | undefined, outputCap = Infinity): ClaudeSettings {
  const version = claudeVersion(model);
  if (version !== undefined && version < 3.7) return { maxTokens: Math.min(version < 3.5 ? 4096 : 8192, outputCap) };
  // Thinking counts against the limit, and from 5 on Claude thinks unasked.
  const roomy = version !== undefined && version >= (effort ? 4.5 : 5);
  const maxTokens = Math.min(roomy ? 64_000 : 32_000, outputCap);
  if (!effort) return { maxTokens };
  if (version === undefined || version < 4.6) {
    const budget = Math.min(THINKING_BUDGET[effort], Math.floor(maxTokens * 0.75));
    return { maxTokens, thinking: { type: "enabled", budget_tokens: budget } };
  }
  const level = effort === "minimal" ? "low" : effort;
  if (version < 4.7) return { maxTokens, thinking: { type: "adaptive" }, effort: level === "xhigh" ? "high" : level };
  // These leave their thinking out of the reply unless it is asked for.
  return { maxTokens, thinking: { type: "adaptive", display: "summarized" }, effort: level };
}

/** The nearest `reasoning_effort` that the model takes. GPT-4 and older take none. */
export function reasoningEffort(model: string, effort: Effort | undefined): Effort | undefined {
  // Left to itself, the default model does not reason at all.
  if (!effort) return model === OPENAI_DEFAULT ? "medium" : undefined;
  const gpt = gptVersion(model);
  if (gpt !== undefined && gpt < 5) return undefined;
  if (effort === "minimal") return gpt === 5 ? "minimal" : "low";
  if (effort !== "xhigh" && effort !== "max") return effort;
  // Snowflake, whose ids start so, goes no higher for any model.
  if (gpt === undefined || gpt < 5.2 || model.startsWith("openai-")) return "high";
  return gpt < 6 ? "xhigh" : effort;
}
