import type { McpServerConfig } from "../core/mcp.ts";
import { nearest } from "../core/nearest.ts";
import type { RuleSource } from "../core/rules.ts";
import { Document, type Field, fieldsOf, plainValue } from "./document.ts";
import { cachedReader } from "./files.ts";
import { type CommandHook, isHookEvent, readHooks } from "./hook-entries.ts";
import {
  checkOtherKeys,
  type FileRule,
  holdsRestrictions,
  listMeantBy,
  readAllows,
  readRestrictions,
} from "./permissions.ts";

/** What one file adds to a session. */
export interface Contribution {
  rules: RuleSource & { allow: FileRule[] };
  hooks: CommandHook[];
  mcpServers: [name: string, config: McpServerConfig][];
  warnings: string[];
}

export interface SettingsFile {
  /** Only what restricts. */
  untrusted: Contribution;
  /** Whether trust would add anything. */
  widens: boolean;
  /** Read on first use: a mistake in a part that does not count stops nothing. */
  trusted(): Contribution;
}

const SECTIONS = ["permissions", "hooks", "mcpServers"];

/** Other programs keep their own keys in these files, so a key is suspect only if it holds what ours would. */
function misplaced({ name, value }: Field): { cure: string; restricts: boolean } | undefined {
  if (SECTIONS.includes(name) || value.type === "boolean" || value.children?.length === 0) return undefined;
  const list = listMeantBy(name);
  if (list) return { cure: `Put its rules in "permissions": {"${list}": […]}.`, restricts: list !== "allow" };
  if (isHookEvent(name)) return { cure: 'Put it inside "hooks".', restricts: name === "PreToolUse" };
  if (value.type !== "object") return undefined;

  const inner = fieldsOf(value).map((field) => field.name);
  const section = /^perm/i.test(name) ? "permissions" : nearest(name, SECTIONS);
  const cure = `Did you mean "${section}"?`;
  if (section === "permissions" && inner.some(listMeantBy)) return { cure, restricts: holdsRestrictions(value) };
  if (section === "hooks" && inner.some(isHookEvent)) return { cure, restricts: inner.includes("PreToolUse") };
  if (section === "mcpServers") return { cure, restricts: false };
  if (inner.includes("deny") || inner.includes("permissions")) {
    return { cure: 'Rules count only in "permissions", at the top of the file.', restricts: false };
  }
  return undefined;
}

function checkTopLevel(document: Document): string[] {
  return document.fields.flatMap((field) => {
    const found = misplaced(field);
    if (!found) return [];
    const problem = `"${field.name}" has no effect here. ${found.cure}`;
    if (found.restricts) throw document.invalid(field.key, problem);
    return document.note(field.key, problem);
  });
}

function withTrust(document: Document, untrusted: Contribution): Contribution {
  const warnings = [...untrusted.warnings];
  return {
    rules: { ...untrusted.rules, allow: readAllows(document, warnings) },
    hooks: readHooks(document, warnings),
    // A bad server costs only its own tools, so its shape is checked when it starts.
    mcpServers: document.section("mcpServers").map(({ name, value }) => [name, plainValue(value)]),
    warnings,
  };
}

export const readSettingsFile = cachedReader(async (path, text): Promise<SettingsFile> => {
  const document = new Document(path, text);
  const [ask, deny] = [readRestrictions(document, "ask"), readRestrictions(document, "deny")];
  const untrusted: Contribution = {
    rules: { source: path, lenient: true, allow: [], ask, deny },
    hooks: [],
    mcpServers: [],
    warnings: [...checkTopLevel(document), ...checkOtherKeys(document)],
  };
  const widens = [...document.fields, ...document.section("permissions")].some(
    ({ name, value }) => ["allow", "hooks", "mcpServers"].includes(name) && value.children?.length,
  );
  let trusted: Contribution | undefined;
  return { untrusted, widens, trusted: () => (trusted ??= withTrust(document, untrusted)) };
});
