import type { JudgedAccess } from "../core/access.ts";
import { visibleLine } from "../core/visible.ts";
import type { Paint } from "./paint.ts";

const VERBS: Record<JudgedAccess["action"], string> = {
  execute_command: "run",
  file_read: "read",
  file_write: "write",
  web_access: "reach",
  use_tool: "use",
  leave_sandbox: "leave the sandbox:",
  unknown: "unknown:",
};

export function describeAccess(access: JudgedAccess, paint: Paint): string {
  const link = "realPath" in access && access.realPath !== access.resource ? ` → ${access.realPath}` : "";
  const rule = access.rule && `${access.rule}${access.source ? ` from ${access.source}` : ""}`;
  const why = rule ?? access.note ?? (access.action === "unknown" ? access.why : undefined);
  const state = access.covered ? paint.green("covered") : paint.yellow("open   ");
  const what = visibleLine(`${VERBS[access.action]} ${access.resource}${link}`);
  return `${state} ${what}${why ? paint.dim(`  (${visibleLine(why)})`) : ""}`;
}
