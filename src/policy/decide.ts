import type { Access, JudgedAccess } from "../core/access.ts";
import type { Behavior, Call, Places, Situation, Verdict } from "../core/rules.ts";
import { SURELY } from "./command-match.ts";
import { coverOf } from "./cover.ts";
import { type Hit, hitsOf } from "./restrict.ts";
import type { Rule, RuleLists } from "./rule-list.ts";

/** These only steer the session, or look at what an approved call started. */
const FREE_TOOLS = ["EnterPlanMode", "BashOutput", "KillShell"];

const MAX_SHOWN = 120;

function describe(access: Access | undefined, tool: string): string {
  if (!access || access.action === "use_tool") return tool === "Task" && access ? `the ${access.resource} agent` : tool;
  const firstLine = access.resource.slice(0, MAX_SHOWN).split("\n", 1)[0] as string;
  const shown = firstLine.length < access.resource.length ? `${firstLine}…` : firstLine;
  if (access.action === "file_read") return `reading ${shown}`;
  if (access.action === "file_write") return `writing ${shown}`;
  if (access.action === "web_access") return `reaching ${access.host}`;
  return access.action === "leave_sandbox" ? "leaving the sandbox" : `\`${shown}\``;
}

const judged = (access: Access, fields: Omit<JudgedAccess, keyof Access>): JudgedAccess => ({ ...access, ...fields });

const cite = ({ text, source, line }: Rule): string =>
  `${text} (${source}${line === undefined ? "" : `, line ${line}`})`;

function doubtAbout(access: Access | undefined): string {
  if (access?.action === "unknown") return access.why;
  if (access?.action === "execute_command" && access.unsure) return "the program may run what its words spell";
  if (!access || !("realPath" in access)) return "its words could mean that";
  if (access.extent === "unwalked") return "the folder is too large to look through";
  return access.unsure === "found" ? "the command takes in a folder that holds it" : "the command names it";
}

function isReadOnly(access: Access, tool: string, confined: boolean): boolean {
  if (access.action === "web_access") return tool !== "Bash";
  if (confined) return true;
  if (access.action === "execute_command") {
    return access.kind !== undefined && (access.wrappers ?? []).every(({ kind }) => kind === "harmless");
  }
  if (access.action === "use_tool") return access.readOnly;
  return access.action === "file_read" || (access.action === "unknown" && access.atMost === "file_read");
}

/** Step 4 of the gate. The first line that applies wins, and the order of rules never matters. */
export function decide(lists: RuleLists, places: Places, call: Call, situation: Situation): Verdict {
  const { tool } = call;
  const { mode, hook } = situation;
  const covers = coverOf(lists.allow, call, situation, places);
  const accesses = call.accesses.map((access, index): JudgedAccess => {
    const { covered = false, rule, note } = covers[index] ?? {};
    if (rule) return judged(access, { covered, rule: rule.text, source: rule.source });
    return judged(access, note === undefined ? { covered } : { covered, note });
  });
  const verdict = (behavior: Behavior, basis: Verdict["basis"], reason: string, rule?: Rule): Verdict =>
    rule
      ? {
          behavior,
          basis,
          reason: rule.reason ? `${reason} ${rule.reason}` : reason,
          rule: rule.text,
          source: rule.source,
          accesses,
        }
      : { behavior, basis, reason, accesses };
  const subject = ({ index }: Hit): string => describe(accesses[index], tool);

  const denies = hitsOf(lists.deny, call);
  const asks = hitsOf(lists.ask, call);
  for (const { index, rule, certainty } of [...asks, ...denies]) {
    const access = call.accesses[index];
    const note = certainty === SURELY ? {} : { note: `the rule may apply: ${doubtAbout(access)}` };
    if (access) accesses[index] = judged(access, { covered: false, rule: rule.text, source: rule.source, ...note });
  }

  const tooLarge = call.accesses.find((access) => access.action === "unknown" && access.limit);
  if (tooLarge?.action === "unknown") return verdict("deny", "limit", `The command is refused: ${tooLarge.why}.`);
  const denied = denies.find(({ certainty }) => certainty === SURELY);
  if (denied) return verdict("deny", "rule", `The rule ${cite(denied.rule)} denies ${subject(denied)}.`, denied.rule);

  const leaves = call.accesses.some(({ action }) => action === "leave_sandbox");
  const confined = tool === "Bash" && situation.sandbox !== undefined && !leaves;
  const change = mode === "plan" ? call.accesses.find((access) => !isReadOnly(access, tool, confined)) : undefined;
  if (change) {
    return verdict("deny", "mode", `Plan mode refuses ${describe(change, tool)}, which is not known to be read-only.`);
  }

  if (tool === "AskUserQuestion") return verdict("ask", "question", "A question is for a person to answer.");
  const asked = asks.find(({ certainty }) => certainty === SURELY);
  if (asked) return verdict("ask", "rule", `The rule ${cite(asked.rule)} asks about ${subject(asked)}.`, asked.rule);
  if (hook?.behavior === "ask") return verdict("ask", "hook", hook.reason ?? "A PreToolUse hook asks about it.");
  const doubt = denies[0] ?? asks[0];
  if (doubt) {
    const why = doubtAbout(accesses[doubt.index]);
    return verdict("ask", "doubt", `The rule ${cite(doubt.rule)} may apply to ${subject(doubt)}: ${why}.`, doubt.rule);
  }
  if (leaves) return verdict("ask", "sandbox", "The command asks to run outside the sandbox.");

  const allowAll = (basis: Verdict["basis"], reason: string): Verdict => {
    for (const access of accesses) if (!access.covered) Object.assign(access, { covered: true, note: reason });
    return verdict("allow", basis, reason);
  };
  if (mode === "bypassPermissions") return allowAll("mode", "Permissions are bypassed.");
  if (hook?.behavior === "allow") return allowAll("hook", hook.reason ?? "A PreToolUse hook allows it.");
  if (FREE_TOOLS.includes(tool)) return allowAll("free", `${tool} needs no approval.`);
  const isPlan = tool === "ExitPlanMode";
  if (isPlan && mode === "autoAcceptPlans") return allowAll("mode", "Plans are accepted.");

  const open = accesses.filter(({ covered }) => !covered);
  const first = open[0];
  if (!first && accesses.length > 0) {
    const rules = [...new Set(covers.flatMap(({ rule }) => rule ?? []))];
    const inSandbox = confined && situation.sandbox?.autoAllow && covers.some(({ rule }) => !rule);
    if (inSandbox) return verdict("allow", "sandbox", "The sandbox confines it.");
    return verdict("allow", "rule", `Allowed by ${rules.slice(0, 5).map(cite).join(", ")}.`, rules[0]);
  }
  if (isPlan) return verdict("ask", "question", "A plan is for a person to approve.");
  const more = open.length > 1 ? ` and ${open.length - 1} more` : "";
  return verdict(
    "ask",
    "open",
    `No rule covers ${describe(first, tool)}${first?.note ? ` (${first.note})` : ""}${more}.`,
  );
}
