import { AssentError } from "../core/errors.ts";
import { HOOK_EVENTS } from "../core/hooks.ts";
import { jsonCopy, MAX_JSON_DEPTH, nestsDeeper, tooDeep } from "../core/json.ts";
import type { JsonSchema } from "../core/messages.ts";
import { didYouMean, nearest } from "../core/nearest.ts";
import type { PermissionMode } from "../core/rules.ts";
import { problemsWith } from "../core/schema.ts";
import { isStoreId, isTenant, TENANT_FORM } from "../core/store.ts";
import { BUILT_IN_TOOLS, builtInName } from "../core/tool-names.ts";
import { splitRules } from "../policy/rules.ts";
import type { SessionOptions } from "./types.ts";

/** Says what is wrong with a value, if anything. */
type Check = (value: never) => string | undefined | false;

const MODES = ["default", "autoAcceptPlans", "plan", "bypassPermissions"];
const NOT_BUILT = ["plugins", "profile", "skills", "managedSettings"];
const TOOLS_NOT_BUILT = /^(sql|sql_execute|web_?search|skill)$/i;

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const fits =
  (schema: JsonSchema): Check =>
  (value: unknown) =>
    nestsDeeper(value, MAX_JSON_DEPTH) ? tooDeep("It") : problemsWith(jsonCopy(value, "It"), schema);
const typed =
  (type: string): Check =>
  (value: unknown) =>
    typeof value !== type && `It must be a ${type}.`;
const oneOf =
  (...known: string[]): Check =>
  (value: string) =>
    !known.includes(value) && `It must be one of ${known.join(", ")}.${didYouMean(String(value), known)}`;
const record = (properties: JsonSchema, required: string[] = []): JsonSchema => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});

const flag = typed("boolean");
const callback = typed("function");
const name: Check = (value: unknown) =>
  (typeof value !== "string" || value === "") && "It must be a string that is not empty.";
const tenant: Check = (value: unknown) => !isTenant(value) && `It must be a string of ${TENANT_FORM}.`;
const names: Check = (value: unknown) =>
  !(Array.isArray(value) && value.every((item) => typeof item === "string")) && "It must be an array of strings.";
const count: Check = (value: number) =>
  !(Number.isSafeInteger(value) && value > 0) && "It must be a whole number above 0.";
const id: Check = (value: unknown) => !isStoreId(value) && 'An id has 1 to 128 letters, digits, "-" and "_".';
const string = { type: "string" };
const strings = { type: "array", items: string };

const OPTIONS: Record<keyof SessionOptions, Check> = {
  store: (value: { open?: unknown }) =>
    typeof value.open !== "function" && name(value as never) && "It must be a store, a folder or a postgres:// URL.",
  tenant,
  env: (value: unknown) =>
    !(isObject(value) && Object.values(value).every((item) => item === undefined || typeof item === "string")) &&
    "It must map names to strings.",
  cwd: name,
  additionalDirectories: names,
  canUseTool: callback,
  permissionPromptToolName: name,
  approvalTimeoutMs: count,
  allowedTools: names,
  askTools: names,
  disallowedTools: names,
  allowReads: flag,
  tools: (value: string[]) => names(value as never) || value.flatMap(splitRules).map(toolProblem).find(Boolean),
  permissionMode: oneOf(...MODES),
  allowDangerouslySkipPermissions: flag,
  hooks: hooksProblem,
  sandbox: fits({ ...record({ autoAllow: { type: "boolean" } }), type: ["boolean", "object"] }),
  settings: (value: unknown) => names([value].flat() as never),
  settingSources: (value: string[]) =>
    names(value as never) || value.map((source) => oneOf("user", "project", "local")(source as never)).find(Boolean),
  model: modelProblem,
  connection: name,
  effort: oneOf("minimal", "low", "medium", "high", "xhigh", "max"),
  maxTurns: count,
  systemPrompt: fits({
    ...record({ type: { const: "preset" }, preset: string, append: string }, ["type"]),
    type: ["string", "object"],
  }),
  appendSystemPrompt: typed("string"),
  outputFormat: fits(record({ type: { const: "json_schema" }, schema: { type: "object" } }, ["type", "schema"])),
  includePartialMessages: flag,
  agents: fits({
    type: "object",
    additionalProperties: record(
      {
        description: string,
        prompt: string,
        tools: strings,
        disallowedTools: strings,
        model: string,
        readOnly: { type: "boolean" },
      },
      ["description", "prompt"],
    ),
  }),
  mcpServers: (value: unknown) => !isObject(value) && "It must map names to server configurations.",
  waitForSubagents: flag,
  noMcp: flag,
  onlyExplicitMcpServers: flag,
  sessionId: id,
  resume: name,
  continue: flag,
  forkSession: flag,
  resumeSessionAt: name,
  persistSession: flag,
  abortController: (value: { signal?: unknown }) =>
    !(value.signal instanceof AbortSignal) && "It must be an AbortController.",
  stderr: callback,
  cliPath: typed("string"),
  extraArgs: (value: object) => Object.keys(value).map(extraArgProblem).find(Boolean),
};

function modelProblem(value: { doStream?: unknown }): string | false | undefined {
  return typeof value.doStream !== "function" && name(value as never) && "It must be a model id or an AI SDK model.";
}

function toolProblem(tool: string): string | false {
  if (TOOLS_NOT_BUILT.test(tool)) return `The ${tool} tool is not built yet.`;
  return (
    !builtInName(tool) &&
    !/^mcp__[^(]+$/.test(tool) &&
    `It lists tool names, and "${tool}" is none.${didYouMean(tool, BUILT_IN_TOOLS)}`
  );
}

function extraArgProblem(given: string): string | false {
  if (/^(--)?no-auto-update$/.test(given)) return false;
  const option = nearest(given, Object.keys(OPTIONS));
  return `There is no command line to pass "${given}" to.${option ? ` Use the option "${option}".` : " Leave it out."}`;
}

function hooksProblem(hooks: unknown): string | false {
  if (!isObject(hooks)) return "It must map events to lists of matchers.";
  for (const [event, matchers = []] of Object.entries(hooks)) {
    if (!(HOOK_EVENTS as readonly string[]).includes(event))
      return `There is no event "${event}".${didYouMean(event, HOOK_EVENTS)}`;
    const sound = ({ hooks: callbacks, matcher, timeout, ...rest }: Record<string, unknown>): boolean =>
      Array.isArray(callbacks) &&
      callbacks.every((hook) => typeof hook === "function") &&
      typeof (matcher ?? "") === "string" &&
      Number(timeout ?? 1) > 0 &&
      Object.keys(rest).length === 0;
    if (!Array.isArray(matchers) || !matchers.every((entry) => isObject(entry) && sound(entry))) {
      return `${event} must be a list of {matcher?: string, hooks: function[], timeout?: seconds}.`;
    }
  }
  return false;
}

export const badOption = (message: string): AssentError => new AssentError("invalid_option", message);

/** A copy without what is unset. A name that is not known is an error: a misspelt deny list must not pass. */
function checked<Options extends object>(options: Options, checks: Record<string, Check>): Options {
  if (!isObject(options)) throw badOption("The options must be an object.");
  const given: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined || value === null) continue;
    if (NOT_BUILT.includes(key)) {
      if (Array.isArray(value) && value.length === 0) continue;
      throw badOption(`The option "${key}" is not built yet. Leave it out.`);
    }
    if (!Object.hasOwn(checks, key)) throw badOption(`Unknown option "${key}".${didYouMean(key, Object.keys(checks))}`);
    const problem = checks[key]?.(value as never);
    if (problem) throw badOption(`The option "${key}" is not valid. ${problem}`);
    given[key] = value;
  }
  return given as Options;
}

export function checkMode(mode: PermissionMode, allowsBypass: boolean | undefined): void {
  checked({ permissionMode: mode ?? "" }, OPTIONS);
  if (mode === "bypassPermissions" && !allowsBypass) {
    throw badOption(
      'The mode "bypassPermissions" is not permitted without the option allowDangerouslySkipPermissions: true.',
    );
  }
}

export function checkOptions(given: SessionOptions = {}): SessionOptions {
  const options = checked(given, OPTIONS);
  if (options.permissionMode) checkMode(options.permissionMode, options.allowDangerouslySkipPermissions);
  const { resume, sessionId, forkSession } = options;
  const continues = resume !== undefined || options.continue;
  if (options.canUseTool && options.permissionPromptToolName)
    throw badOption("Give canUseTool or permissionPromptToolName, not both.");
  if (options.resumeSessionAt && !continues) throw badOption('"resumeSessionAt" needs "resume" or "continue".');
  if (continues && sessionId && sessionId !== resume && !forkSession) {
    throw badOption('A resumed session keeps its id. Add forkSession: true to copy it to "sessionId".');
  }
  return options;
}

/** For the functions that read a store. They take a session's options too, so that one object serves both. */
export function checkStoreOptions<Options extends object>(
  options: Options,
  extra: ("limit" | "upToMessageId")[] = [],
): Options {
  return checked(options, {
    ...OPTIONS,
    ...Object.fromEntries(extra.map((key) => [key, key === "limit" ? count : name])),
  });
}

/** A misspelt filter would list every session's requests. */
export function checkFilter(filter: object): void {
  checked(filter, { sessionId: name, tenant, after: typed("string"), limit: count });
}
