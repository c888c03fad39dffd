interface AccessBase {
  /** What a person is shown: the command, the path, the URL, the tool. */
  resource: string;
  /** Where it stands in a command line, as string offsets. */
  span?: [start: number, end: number];
}

export interface CommandAccess extends AccessBase {
  action: "execute_command";
}

export interface FileAccess extends AccessBase {
  action: "file_read" | "file_write";
  /** `resource` (absolute) with every link resolved. The file need not exist. */
  realPath: string;
  /** A folder that Grep or Glob searches. They leave out what may not be read. */
  search?: boolean;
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
