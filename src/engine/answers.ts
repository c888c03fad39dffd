import { isDeepStrictEqual } from "node:util";
import { AssentError, messageOf } from "../core/errors.ts";
import { jsonCopy } from "../core/json.ts";
import type { Arguments } from "../core/messages.ts";
import type { PermissionResult, ToolInput } from "../core/permissions.ts";
import type { Places } from "../core/rules.ts";
import { problemsWith } from "../core/schema.ts";
import { compileRules, splitRules } from "../policy/rules.ts";
import { type GatedTool, isMcpTool } from "./gated-tool.ts";

const RESULT_SCHEMA = {
  type: "object",
  required: ["behavior"],
  properties: {
    behavior: { enum: ["allow", "deny", "defer"] },
    message: { type: ["string", "null"] },
    interrupt: { type: ["boolean", "null"] },
    updatedInput: { type: ["object", "null"] },
    remember: {
      type: ["object", "null"],
      required: ["rules", "scope"],
      properties: { rules: { type: "array", items: { type: "string" } }, scope: { enum: ["session", "project"] } },
    },
  },
};

/** A checked copy of what a callback or a person gave, with nothing else in it. */
export function readAnswer(given: unknown, places: () => Places): PermissionResult {
  try {
    const result = jsonCopy(given, "It");
    const problem = problemsWith(result, RESULT_SCHEMA);
    if (problem) throw new Error(problem);
    const { behavior, message, interrupt, updatedInput, remember, ...others } = result;
    // Ignoring it would run the input that the approver meant to change.
    const misspelt =
      behavior === "allow" && Object.keys(others).find((key) => /^(\w*inputs?|answers|arguments)$/i.test(key));
    if (misspelt) throw new Error(`"${misspelt}" is not one of its fields: use "updatedInput".`);
    if (behavior === "defer") return { behavior };
    if (behavior === "deny") return { behavior, ...(message && { message }), ...(interrupt && { interrupt }) };
    const rules: string[] = remember?.rules.flatMap(splitRules) ?? [];
    if (rules.length > 0) compileRules([{ source: "remember", allow: rules }], places());
    return {
      behavior,
      ...(updatedInput && { updatedInput }),
      ...(rules.length > 0 && { remember: { rules, scope: remember.scope } }),
    };
  } catch (error) {
    throw new AssentError(
      "invalid_answer",
      `That is not a valid answer. ${messageOf(error)} Give {behavior: "allow"} or {behavior: "deny", message}.`,
    );
  }
}

/** The input as whoever answers sees it. */
export function shownInput(tool: GatedTool, input: Arguments, resource: string): ToolInput {
  const fields = tool.dialog?.fields(input) ?? (isMcpTool(tool) ? { arguments: input } : input);
  return { ...fields, action: tool.action, resource } as ToolInput;
}

/** The arguments after an answer's `updatedInput`, or undefined where it changes nothing. */
export function changedInput(
  tool: GatedTool,
  input: Arguments,
  resource: string,
  update: Arguments | undefined,
): Arguments | undefined {
  if (!update || tool.dialog) return undefined;
  const { action = tool.action, resource: newResource = resource, ...fields } = update;
  const isEcho = Object.keys(fields).every((key) => fields[key] === input[key]);
  if (isEcho && action === tool.action && newResource === resource && !isMcpTool(tool)) return undefined;
  const argument = tool.resourceArgument;
  let changed: Arguments;
  if (isMcpTool(tool)) {
    const { arguments: replaced = input, ...rest } = fields;
    // These two names belong to the request, so an argument of the same name cannot be told from them.
    if ((action !== tool.action && "action" in input) || (newResource !== resource && "resource" in input)) {
      throw new Error('To change an argument named "action" or "resource", put it inside "arguments".');
    }
    changed = { ...replaced, ...rest };
  } else changed = { ...input, ...fields };
  if (newResource !== resource) {
    // Running the old input would ignore what the approver asked for.
    if (!argument && isDeepStrictEqual(changed, input))
      throw new Error(`${tool.name} has no argument that "resource" stands for.`);
    if (argument && changed[argument] !== input[argument] && changed[argument] !== newResource) {
      throw new Error(`"resource" and "${argument}" were changed to different values.`);
    }
    if (argument) changed[argument] = newResource;
  }
  return isDeepStrictEqual(changed, input) ? undefined : changed;
}
