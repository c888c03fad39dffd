interface AccessBase {
  /** What a person is shown: the command, the path, the URL, the tool. */
  resource: string;
  /** Where it stands in a command line, as string offsets. */
  span?: [start: number, end: number];
}

/** A variable or a program in front of a command. */
export interface Wrapper {
  /** How many of the command's words it takes. */
  length: number;
  /** `harmless` needs no rule, `needs-rule` needs one of its own, and a rule for a `runner` covers what it runs. */
  kind: "harmless" | "needs-rule" | "runner";
}

export interface CommandAccess extends AccessBase {
  action: "execute_command";
  /** After expansion. Unicode noncharacters stand for what is known only when it runs. */
  words: string[];
  wrappers?: Wrapper[];
  /** How many words after the program's name are harmless global options. */
  globalOptions?: number;
  /** Both are in `Bash(@read-only)`. An inert command needs no rule next to a covered one. */
  kind?: "inert" | "read-only";
  /** The operator between it and the command before, other than `;`. */
  joinedBy?: string;
  /** It is only spelt by the words of a program that we do not know, which may or may not run it. */
  unsure?: "named";
  /** It could answer requests or widen the rules. */
  controlsAssent?: true;
}

export interface FileAccess extends AccessBase {
  action: "file_read" | "file_write";
  /** `resource` (absolute) with every link resolved. The file need not exist. */
  realPath: string;
  /** A folder that Grep or Glob searches. They leave out what may not be read. */
  search?: boolean;
  /** The index of the command access whose operand it is. A redirect has none. */
  operandOf?: number;
  folder?: true;
  /** `names` shows no content. `tree` takes in all below it; `unwalked` is a tree too large to look through. */
  extent?: "names" | "tree" | "unwalked";
  /** The command may leave it alone: it was found below a tree, or named to a program that we do not know. */
  unsure?: "found" | "named";
}

export interface HostAccess extends AccessBase {
  action: "web_access";
  /** Lower case, with no port, brackets or final dot. */
  host: string;
  port: number;
  /** Loopback or a private address: only a rule that names the host, or an answer, covers it. */
  private?: boolean;
}

/** A call known only by name: an MCP tool, a subagent (`resource` is its type), a question, a plan. */
export interface ToolAccess extends AccessBase {
  action: "use_tool";
  readOnly: boolean;
}

export interface LeaveSandboxAccess extends AccessBase {
  action: "leave_sandbox";
}

export interface UnknownAccess extends AccessBase {
  action: "unknown";
  why: string;
  /** The most that it could do. Absent, it could run anything. */
  atMost?: "file_read" | "file_write";
  /** The call is past a size or nesting limit, and was not analysed. */
  limit?: true;
}

/** One thing that a call would do. Plain JSON: it is stored, and compared after a wait. */
export type Access = CommandAccess | FileAccess | HostAccess | ToolAccess | LeaveSandboxAccess | UnknownAccess;

export type JudgedAccess = Access & {
  covered: boolean;
  /** The rule that covers it, or that denies or asks about it, and where that rule came from. */
  rule?: string;
  source?: string;
  /** Why it is open, or why it needs no rule. */
  note?: string;
};
