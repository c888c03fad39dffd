import type { Arguments } from "../core/messages.ts";
import { subjectOf } from "../core/subject.ts";

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length)}…` : text;

export const relativeTo = (cwd: string, path: string): string =>
  path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;

/** One line that tells a call from its neighbours. */
export function titleOf(toolName: string, input: Arguments, cwd = ""): string {
  if (toolName.startsWith("mcp__")) return clip(toolName.slice(5).replace("__", " · "), 200);
  const subject = subjectOf(input) || toolName;
  return clip(cwd && subject === input.file_path ? relativeTo(cwd, subject) : subject, 200);
}
