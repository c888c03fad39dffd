import type { Arguments } from "../core/messages.ts";

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length)}…` : text;

export const relativeTo = (cwd: string, path: string): string =>
  path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;

/** One line that tells a call from its neighbours. */
export function titleOf(toolName: string, input: Arguments, cwd = ""): string {
  const title = toolName.startsWith("mcp__") ? toolName.slice(5).replace("__", " · ") : subjectOf(input, cwd);
  return clip(title || toolName, 200);
}

// A call that the model got wrong is in the timeline too, so no argument's type is certain.
function subjectOf(input: Arguments, cwd: string): string | undefined {
  if (typeof input.plan === "string") return /[^\s#].*/.exec(input.plan)?.[0];
  const { command, file_path, url, pattern, questions, description, resource } = input;
  if (typeof file_path === "string") return cwd ? relativeTo(cwd, file_path) : file_path;
  return [command, url, pattern, questions?.[0]?.question, description, resource].find(
    (value) => typeof value === "string",
  );
}
