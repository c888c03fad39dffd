import type { Access } from "../../core/access.ts";
import type { ApprovalRequest, Ending } from "../../core/permissions.ts";
import { isConnection } from "../../core/subject.ts";
import { visible } from "../../core/visible.ts";
import type { IconName } from "./icon.tsx";

interface Kind {
  icon: IconName;
  heading: string;
}

const KINDS = new Map<string, Kind>([
  ["Bash", { icon: "terminal", heading: "Run a command" }],
  ["Edit", { icon: "pencil", heading: "Edit a file" }],
  ["Write", { icon: "pencil", heading: "Write a file" }],
  ["Read", { icon: "file", heading: "Read a file" }],
  ["Glob", { icon: "search", heading: "List files" }],
  ["Grep", { icon: "search", heading: "Search files" }],
  ["WebFetch", { icon: "globe", heading: "Fetch a web page" }],
  ["Task", { icon: "branch", heading: "Start a subagent" }],
  ["AskUserQuestion", { icon: "question", heading: "Answer a question" }],
  ["ExitPlanMode", { icon: "plan", heading: "Review a plan" }],
]);

export const kindOf = (toolName: string): Kind => KINDS.get(toolName) ?? { icon: "plug", heading: "Use a tool" };

export const isQuestion = ({ toolName }: ApprovalRequest): boolean => toolName === "AskUserQuestion";
export const isPlan = ({ toolName }: ApprovalRequest): boolean => toolName === "ExitPlanMode";

export const headingOf = (request: ApprovalRequest): string =>
  isConnection(request)
    ? `Let a running command reach ${visible(request.input.resource)}`
    : kindOf(request.toolName).heading;

export const ACTIONS: Record<Access["action"], string> = {
  execute_command: "Run",
  file_read: "Read",
  file_write: "Write",
  web_access: "Reach",
  use_tool: "Use",
  leave_sandbox: "Unconfined",
  unknown: "Unknown",
};

const UNANSWERED: Record<Exclude<Ending["outcome"], "answered">, string> = {
  granted: "Allowed by a rule that was added meanwhile",
  refused: "Denied by a rule that was added meanwhile",
  failed: "Failed, so nothing ran",
  expired: "Expired, so nothing ran",
  superseded: "Superseded by a newer prompt, so nothing ran",
  interrupted: "Interrupted, so nothing ran",
};

export function describeEnding(request: ApprovalRequest, ending: Ending): string {
  if (ending.outcome !== "answered") return UNANSWERED[ending.outcome];
  const allowed = isQuestion(request) ? "Answered" : isPlan(request) ? "Approved" : "Allowed";
  return `${ending.answer.behavior === "allow" ? allowed : "Denied"}${ending.by ? ` by ${ending.by}` : ""}`;
}

export const count = (n: number, noun: string): string => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const folderName = (path: string): string => path.slice(path.lastIndexOf("/") + 1) || path;

export function duration(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "under a minute";
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / (24 * 60))} days`;
}

/** Prose for a place with one line, where a line break is only a space. */
export const oneLine = (text: string): string => visible(text.replace(/[ \t\r\n]+/g, " "));
