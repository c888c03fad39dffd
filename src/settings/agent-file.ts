import { basename } from "node:path";
import { parseDocument } from "yaml";
import type { AgentDefinition } from "../core/agents.ts";
import { nearest } from "../core/nearest.ts";
import { cachedReader, invalid } from "./files.ts";

const FRONT_MATTER = /^\s*(---[ \t]*\n(?:.*\n)*?)---[ \t]*(?:\n|$)/;
const MAX_FRONT_MATTER = 16 * 1024;
const LIMITS = ["tools", "disallowedTools"];

/** A list, or names joined by commas as in `Read, Bash(git log:*)`. */
function toolList(path: string, key: string, value: unknown): string[] | undefined {
  if (value === undefined) return undefined;
  const items = typeof value === "string" ? (value.match(/(?:\([^)]*\)?|[^,(])+/g) ?? []) : value;
  if (!Array.isArray(items) || items.some((item) => typeof item !== "string")) {
    throw invalid(path, `"${key}" must be a list of tools, such as: Read, Grep.`);
  }
  return items.map((item) => item.trim()).filter(Boolean);
}

function frontMatter(path: string, written: string): Record<string, unknown> {
  // Descriptions are prose, and Claude Code writes them unquoted even where YAML forbids it.
  const yaml = written.replace(/^(description: +)([^\s"'|>].*: .*)$/m, (_, key, prose) => key + JSON.stringify(prose));
  // With this schema every scalar is text, so `name: 007` stays as written.
  const document = parseDocument(yaml, { schema: "failsafe" });
  const [error] = document.errors;
  if (error) {
    const place = `${path}:${error.linePos?.[0].line ?? 1}`;
    const cause = error.message.replace(/ at line [\s\S]*/, "");
    throw invalid(place, `This is not valid YAML (${cause}).`);
  }
  return document.toJS() ?? {};
}

/** Markdown whose front matter describes a subagent and whose body is its prompt. */
export const readAgentFile = cachedReader(async (path, raw): Promise<{ name: string; agent: AgentDefinition }> => {
  const text = raw.replace(/\r\n?/g, "\n");
  const [head, yaml] = FRONT_MATTER.exec(text.slice(0, MAX_FRONT_MATTER)) ?? [];
  if (!head || !yaml)
    throw invalid(path, "An agent file starts with front matter, at most 16 KB between two lines of ---.");
  const fields = frontMatter(path, yaml);

  const word = (key: string): string | undefined => {
    const value = fields[key];
    if (value !== undefined && typeof value !== "string") throw invalid(path, `"${key}" must be text.`);
    return value?.trim() || undefined;
  };
  if (fields.hooks) throw invalid(path, 'An agent cannot have its own "hooks". Move them to a settings file.');
  for (const key of Object.keys(fields)) {
    const meant = /^allowed.?tools$/i.test(key) ? "tools" : nearest(key, [...LIMITS, "hooks", "color"]);
    if (meant && meant !== key && LIMITS.includes(meant)) {
      throw invalid(path, `"${key}" would not limit this agent. Did you mean "${meant}"?`);
    }
  }
  const [description, prompt] = [word("description"), text.slice(head.length).trim()];
  if (!description) throw invalid(path, 'The front matter needs a "description" of when to use this agent.');
  if (!prompt) throw invalid(path, "The agent's prompt is missing: write it below the front matter.");

  const tools = toolList(path, "tools", fields.tools);
  return {
    name: word("name") ?? basename(path).slice(0, -".md".length),
    agent: {
      description,
      prompt,
      tools: tools?.includes("*") ? undefined : tools,
      disallowedTools: toolList(path, "disallowedTools", fields.disallowedTools),
      // Claude Code's short names are no model ids, and the session may be on another provider.
      model: word("model")?.replace(/^(sonnet|opus|haiku)$/i, "inherit"),
      readOnly: word("permissionMode") === "plan" || undefined,
    },
  };
});
