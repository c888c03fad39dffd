import { nearest } from "../core/nearest.ts";
import type { Behavior, RuleInput } from "../core/rules.ts";
import { type Document, type Field, fieldsOf, type Node } from "./document.ts";

export type FileRule = Exclude<RuleInput, string>;

const LISTS: readonly Behavior[] = ["allow", "ask", "deny"];
const RULE_SHAPE = 'A rule is a string such as "Bash(git push:*)", or {"rule": "…", "reason": "…"}.';

/** The list that a key such as "Deny", "denied" or "disallowedTools" was likely meant to be. */
export function listMeantBy(key: string): Behavior | undefined {
  const list =
    /^\s*(?:(den(?:y|ied)|disallow(?:ed)?|block(?:ed)?|forbid(?:den)?|never|reject(?:ed)?)|(ask|confirm)|(allow(?:ed)?))[-_ ]?(?:tools|rules|list)?\s*$/i.exec(
      key,
    );
  return list ? (list[1] ? "deny" : list[2] ? "ask" : "allow") : undefined;
}

export function holdsRestrictions(node: Node): boolean {
  return node.type === "object" && fieldsOf(node).some(({ name }) => (listMeantBy(name) ?? "allow") !== "allow");
}

function ruleOf(document: Document, node: Node): FileRule | undefined {
  const line = document.line(node);
  if (node.type === "string") return { rule: node.value, line };
  if (node.type !== "object") return undefined;
  const fields = fieldsOf(node);
  const [rule, reason] = [document.only(fields, "rule"), document.only(fields, "reason")];
  if (rule?.type !== "string" || (reason && reason.type !== "string")) return undefined;
  return { rule: rule.value, ...(reason && { reason: reason.value }), line };
}

export function readRestrictions(document: Document, list: "ask" | "deny"): FileRule[] {
  const node = document.only(document.section("permissions"), list);
  if (node && node.type !== "array") throw document.invalid(node, `"${list}" must be a list of rules, in [ and ].`);
  return (node?.children ?? []).map((item) => {
    const rule = ruleOf(document, item);
    if (!rule) throw document.invalid(item, `This ${list} rule cannot be read. ${RULE_SHAPE}`);
    // JSON reads the Windows path .\build\new as a backspace and a line break.
    if (/[\b\f\n\r\t]/.test(rule.rule.trim()) && !/^\s*bash\(/i.test(rule.rule)) {
      throw document.invalid(item, `A backslash in this ${list} rule reads as a control character. Use / in paths.`);
    }
    return rule;
  });
}

export function readAllows(document: Document, warnings: string[]): FileRule[] {
  const lists = document.section("permissions").filter(({ name }) => name === "allow");
  const node = lists.pop()?.value;
  for (const { key } of lists) warnings.push(document.note(key, 'Skipped: a later "allow" replaces this one.'));
  if (node && node.type !== "array") {
    warnings.push(document.note(node, 'Skipped: "allow" must be a list of rules, in [ and ].'));
    return [];
  }
  return (node?.children ?? []).flatMap((item) => {
    const rule = ruleOf(document, item);
    if (!rule) warnings.push(document.note(item, `Skipped an allow rule that cannot be read. ${RULE_SHAPE}`));
    return rule ?? [];
  });
}

const OPTION_FOR = new Map([
  ["defaultMode", "permissionMode"],
  ["additionalDirectories", "additionalDirectories"],
]);

function describeOtherKey(document: Document, { name, key, value }: Field): string {
  const meant = listMeantBy(name) ?? (value.type === "array" ? nearest(name, LISTS) : undefined);
  if (meant === "allow") return `Skipped "${name}". Did you mean "allow"?`;
  if (meant) throw document.invalid(key, `The rules under "${name}" would not count. Did you mean "${meant}"?`);
  if (holdsRestrictions(value)) {
    throw document.invalid(key, `The rules under "${name}" would not count. Put them straight in "permissions".`);
  }
  const option = OPTION_FOR.get(name);
  return `"permissions.${name}" has no effect.${option ? ` Use the ${option} option.` : ""}`;
}

/** Warns of the keys beside the three lists, and refuses one that was meant to restrict. */
export function checkOtherKeys(document: Document): string[] {
  return document
    .section("permissions")
    .filter(({ name, value }) => !LISTS.includes(name as Behavior) && value.children?.length !== 0)
    .map((field) => document.note(field.key, describeOtherKey(document, field)));
}
