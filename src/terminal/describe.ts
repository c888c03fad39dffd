import type { ApprovalRequest, Question } from "../core/permissions.ts";
import { isConnection } from "../core/subject.ts";
import { visible, visibleLine } from "../core/visible.ts";
import { describeAccess } from "./access.ts";
import { framed } from "./frame.ts";
import { type Output, type Paint, paintFor } from "./paint.ts";

/** The part of a request that both a callback and a store can give. */
export type Asked = Pick<ApprovalRequest, "toolName" | "input" | "preview" | "accesses" | "agentID"> & {
  reason?: string | undefined;
};

const SHOWN_BY_A_DIFF = new Set(["content", "old_string", "new_string"]);

const linesOf = (text: string): string[] => visible(text.replace(/\n$/, "")).split("\n");

function describeDiff(diff: string, paint: Paint): string[] {
  const lines = linesOf(diff);
  // The header only repeats the path. It ends at the first hunk; later, "--- x" is a removed line.
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const colours: Record<string, (text: string) => string> = { "+": paint.green, "-": paint.red, "@": paint.cyan };
  return lines.slice(Math.max(firstHunk, 0)).map((line) => colours[line.charAt(0)]?.(line) ?? line);
}

function describeArguments({ input, preview }: Asked, paint: Paint): string[] {
  const { action: _action, resource, ...rest } = input;
  // A huge diff is cut short and says so. The arguments then show what it leaves out.
  const wholeDiff = preview && !/^\\ .* not shown$/m.test(preview);
  return Object.entries(rest).flatMap(([name, value]) => {
    if (value === undefined || value === resource || (wholeDiff && SHOWN_BY_A_DIFF.has(name))) return [];
    if (name === "file_path" && resource.endsWith(value)) return [];
    const lines = linesOf(typeof value === "string" ? value : JSON.stringify(value, null, 2));
    const label = paint.dim(`${visibleLine(name)}:`);
    return lines.length === 1 ? [`${label} ${lines[0]}`] : [label, ...lines.map((line) => `  ${line}`)];
  });
}

function describeCall(asked: Asked, paint: Paint): string[] {
  const { input, preview, accesses, reason } = asked;
  // A lone access that is the resource itself would only repeat the first line.
  const [first] = accesses;
  const plain =
    accesses.length === 1 &&
    first?.resource === input.resource &&
    !("realPath" in first && first.realPath !== first.resource);
  return [
    // Only a command has lines. In a path or an address, a line feed is a hidden character.
    ...(input.action === "execute_command" ? linesOf(input.resource) : [visibleLine(input.resource)]).map(paint.bold),
    ...describeArguments(asked, paint),
    ...(preview ? describeDiff(preview, paint) : []),
    "",
    ...(plain ? [] : accesses.map((access) => describeAccess(access, paint))),
    ...(reason ? linesOf(reason).map(paint.dim) : []),
  ];
}

function describeQuestion({ question, options, multiSelect }: Question, paint: Paint): string[] {
  return [
    ...linesOf(`${question}${multiSelect ? " (any number)" : ""}`).map(paint.bold),
    ...options.map(
      ({ label, description }, index) =>
        `  ${index + 1}. ${visibleLine(label)}  ${paint.dim(visibleLine(description))}`,
    ),
  ];
}

function describePlan({ input }: Asked, paint: Paint): string[] {
  const plan = linesOf(input.plan).map((line) => (/^#+ /.test(line) ? paint.bold(line) : line));
  return input.question ? [...plan, "", ...linesOf(input.question).map(paint.bold)] : plan;
}

/** The whole request, never shortened. */
export function describeRequest(asked: Asked, output: Output): string {
  const paint = paintFor(output);
  const who = asked.agentID ? `Subagent ${visibleLine(asked.agentID)}` : "The agent";
  if (asked.toolName === "ExitPlanMode") return framed(`${who} proposes a plan`, describePlan(asked, paint), output);
  if (asked.toolName === "AskUserQuestion") {
    const questions = asked.input.questions.flatMap((question) => describeQuestion(question, paint));
    return framed(`${who} asks`, questions, output);
  }
  const wish = isConnection(asked)
    ? "runs a command that wants to reach"
    : `wants to use ${visibleLine(asked.toolName)}`;
  return framed(`${who} ${wish}`, describeCall(asked, paint), output);
}
