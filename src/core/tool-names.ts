const RUNTIME_IDS: Record<string, string> = {
  Read: "read",
  Write: "write",
  Edit: "edit",
  Glob: "glob",
  Grep: "grep",
  Bash: "bash",
  BashOutput: "bash_output",
  KillShell: "kill_shell",
  WebFetch: "web_fetch",
  AskUserQuestion: "ask_user_question",
  EnterPlanMode: "enter_plan_mode",
  ExitPlanMode: "exit_plan_mode",
  Task: "task",
};

export const BUILT_IN_TOOLS: readonly string[] = Object.keys(RUNTIME_IDS);

const BY_SPELLING = new Map(
  Object.entries(RUNTIME_IDS).flatMap(([name, id]): [string, string][] => [
    [name.toLowerCase(), name],
    [id, name],
  ]),
);

/** `read`, `READ` and `Read` all give `Read`. Undefined for anything that is not built in. */
export function builtInName(spelling: string): string | undefined {
  return BY_SPELLING.get(spelling.toLowerCase());
}

export function spellingsOf(tool: string): string[] {
  return Object.hasOwn(RUNTIME_IDS, tool) ? [tool, RUNTIME_IDS[tool] as string] : [tool];
}
