import type { Arguments } from "./messages.ts";

const SUBJECTS = ["command", "file_path", "url", "pattern", "description", "reason", "bash_id", "shell_id"];

/** The argument that says most about a call. The model may have got the call wrong, so no argument's type is certain. */
export function subjectOf(input: Arguments): string | undefined {
  const planTitle = typeof input.plan === "string" ? /[^\s#].*/.exec(input.plan)?.[0] : undefined;
  const subjects = [...SUBJECTS.map((name) => input[name]), input.questions?.[0]?.question, planTitle];
  return subjects.find((value) => typeof value === "string");
}

/** A command that is already running asks for a host. Its `resource` is what to decide, and its command is not. */
export const isConnection = ({ toolName, input }: { toolName: string; input: Arguments }): boolean =>
  toolName === "Bash" && input.action === "web_access";
