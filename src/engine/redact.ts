import type { ToolContent } from "../core/messages.ts";
import type { Session } from "./session.ts";

/** A shorter "key" is a stand-in for a local server, and likely an ordinary word. */
const SHORTEST_KEY = 12;
const fromEnvironment = new WeakMap<Session, string[]>();

/** No command is given the model's key, but a file may still hold it. */
export async function redactor(session: Session): Promise<(text: string) => string> {
  const known = fromEnvironment.getOrInsertComputed(session, () => session.parts.env.secrets());
  const model = await session.parts.model(session.state.model).catch(() => undefined);
  const keys = [...known, ...(model?.secrets ?? [])].filter((key) => key.length >= SHORTEST_KEY);
  return (text) => keys.reduce((rest, key) => rest.replaceAll(key, "[redacted key]"), text);
}

export async function redact(session: Session, content: ToolContent): Promise<ToolContent> {
  const clean = await redactor(session);
  if (typeof content === "string") return clean(content);
  return content.map((block) => (block.type === "text" ? { ...block, text: clean(block.text) } : block));
}
