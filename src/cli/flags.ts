import { readFileSync } from "node:fs";
import { messageOf } from "../core/errors.ts";
import type { PermissionMode } from "../core/rules.ts";
import type { SessionOptions, StoreOptions } from "../index.ts";
import { type Arguments, type Flags, UsageError } from "./arguments.ts";

export const STORE_FLAGS = {
  store: { value: "FOLDER|URL", help: "Where sessions are kept: a folder or a postgres:// URL" },
  tenant: { value: "NAME", help: "Label what is stored, and see only what has this label" },
} satisfies Flags;

export const FOLDER_FLAGS = {
  workdir: { value: "FOLDER", short: "w", help: "The workspace (default: the current folder)" },
} satisfies Flags;

/** Everything that bears on a verdict. */
export const RULE_FLAGS = {
  ...FOLDER_FLAGS,
  "add-dir": { value: "FOLDER", help: "A further workspace folder; may repeat" },
  "allowed-tools": { value: "RULE...", rules: true, help: "Allow without asking, such as 'Bash(npm test:*)'" },
  "ask-tools": { value: "RULE...", rules: true, help: "Always ask" },
  "disallowed-tools": { value: "RULE...", rules: true, help: "Never allow" },
  tools: { value: "TOOL...", rules: true, help: "Offer only these tools" },
  "allow-reads": {},
  "no-allow-reads": { help: "Drop the default rules, which allow reading the workspace" },
  settings: { value: "FILE", help: "A further settings file, trusted in full; may repeat" },
  "setting-sources": { value: "LIST", help: "Load and trust exactly these: user,project,local" },
  "permission-mode": { value: "MODE", help: "default, plan, autoAcceptPlans or bypassPermissions" },
  plan: { help: "Change nothing until a plan is approved" },
  "auto-accept-plans": { help: "Plans approve themselves" },
  bypass: { help: "Run whatever no deny or ask rule stops" },
  "dangerously-allow-all-tool-calls": {},
  "allow-dangerously-skip-permissions": { help: "Unlock the bypassPermissions mode" },
  sandbox: { help: "Confine commands, or fail to start" },
  "no-sandbox": { help: "Do not confine commands" },
  "sandbox-auto-allow": { help: "Confine commands, and run them unasked" },
  ...STORE_FLAGS,
} satisfies Flags;

export const AGENT_FLAGS = {
  model: { value: "ID", short: "m", help: "claude-…, openai/…, ollama/…, or local" },
  connection: { value: "NAME", short: "c", help: "A Snowflake connection" },
  effort: { value: "LEVEL", help: "minimal, low, medium, high, xhigh or max" },
  "max-turns": { value: "N", help: "Stop after this many model steps for one prompt" },
  "system-prompt": { value: "TEXT", help: "Replace the built-in prompt" },
  "append-system-prompt": { value: "TEXT", help: "Add to the built-in prompt" },
  agents: { value: "JSON|FILE", help: "Subagents, by name" },
  "json-schema": { value: "JSON|FILE", help: "The final answer must match this schema" },
  "mcp-config": { value: "JSON|FILE", help: "MCP servers, by name; may repeat" },
  "no-mcp": { help: "No MCP servers at all" },
  "only-explicit-mcp-servers": { help: "Skip the MCP servers of settings files" },
  "permission-prompt-tool": { value: "TOOL", help: "An MCP tool that answers requests" },
  "approval-timeout-ms": { value: "N", help: "Deny a request that has waited this long" },
  "include-partial-messages": { help: "Add stream_event lines to stream-json" },
  "no-auto-update": {},
  "plugin-dir": { value: "FOLDER" },
  profile: { value: "NAME" },
} satisfies Flags;

export const HISTORY_FLAGS = {
  resume: { value: "ID|last", short: "r", help: "Add to an earlier conversation" },
  continue: { help: "Add to this folder's latest conversation" },
  "fork-session": { help: "With those two: work on a copy" },
  "resume-session-at": { value: "UUID", help: "Keep the history up to this message" },
  "session-id": { value: "ID", help: "Choose the new session's id" },
  private: { help: "Save nothing" },
} satisfies Flags;

type SessionArguments = Arguments<keyof typeof RULE_FLAGS | keyof typeof AGENT_FLAGS | keyof typeof HISTORY_FLAGS>;

const MODES = ["default", "plan", "autoAcceptPlans", "bypassPermissions"] as const;
const EFFORTS = ["minimal", "low", "medium", "high", "xhigh", "max"] as const;

/** A JSON object given in place, or the name of a file that holds one. */
// biome-ignore lint/suspicious/noExplicitAny: the library checks the shape
export function jsonObject(flag: string, given: string): Record<string, any> {
  try {
    const value = JSON.parse(/^\s*[{[]/.test(given) ? given : new TextDecoder().decode(readFileSync(given)));
    if (typeof value !== "object" || value === null || Array.isArray(value)) throw new Error("this is no object");
    return value;
  } catch (error) {
    throw new UsageError(`--${flag} takes a JSON object, or a file that holds one: ${messageOf(error)}`);
  }
}

function modeOf(args: SessionArguments, bypass: boolean): PermissionMode | undefined {
  const named = [
    args.choice("permission-mode", MODES),
    args.on("plan") && "plan",
    args.on("auto-accept-plans") && "autoAcceptPlans",
    bypass ? "bypassPermissions" : undefined,
  ] as const;
  const modes = [...new Set(named.filter((mode) => mode !== undefined))];
  if (modes.length > 1) throw new UsageError(`Choose one mode, not ${modes.join(" and ")}.`);
  return modes[0];
}

function sandboxOf(args: SessionArguments): SessionOptions["sandbox"] {
  const wanted = args.has("sandbox-auto-allow") ? { autoAllow: true } : args.on("sandbox");
  if (wanted && args.has("no-sandbox")) throw new UsageError("--no-sandbox contradicts the other sandbox flag.");
  return args.has("no-sandbox") ? false : wanted;
}

const commaList = (values: string[] | undefined): string[] | undefined =>
  values?.flatMap((value) => value.split(",").flatMap((item) => item.trim() || []));

function mcpServersOf(args: SessionArguments): SessionOptions["mcpServers"] {
  const configs = args.all("mcp-config")?.map((given) => jsonObject("mcp-config", given));
  return configs && Object.assign({}, ...configs.map((config) => config.mcpServers ?? config));
}

export function storeOptionsOf(args: Arguments<keyof typeof STORE_FLAGS>): StoreOptions {
  return { store: args.text("store"), tenant: args.text("tenant") };
}

/** Exactly what the flags say: an option whose flag is absent is left out, and none has a default here. */
export function sessionOptionsOf(args: SessionArguments): SessionOptions {
  for (const name of ["plugin-dir", "profile"] as const) {
    if (args.has(name)) throw new UsageError(`--${name} is not supported: Assent has no plugins or profiles.`);
  }
  const bypass = args.has("bypass") || args.has("dangerously-allow-all-tool-calls");
  const resume = args.text("resume");
  const promptTool = args.text("permission-prompt-tool");
  const agents = args.text("agents");
  const schema = args.text("json-schema");
  const options: SessionOptions = {
    ...storeOptionsOf(args),
    cwd: args.text("workdir"),
    additionalDirectories: args.all("add-dir"),

    allowedTools: args.all("allowed-tools"),
    askTools: args.all("ask-tools"),
    disallowedTools: args.all("disallowed-tools"),
    tools: commaList(args.all("tools")),
    allowReads: args.has("no-allow-reads") ? false : args.on("allow-reads"),
    settings: args.all("settings"),
    settingSources: commaList(args.all("setting-sources")) as SessionOptions["settingSources"],
    permissionMode: modeOf(args, bypass),
    allowDangerouslySkipPermissions: bypass || args.on("allow-dangerously-skip-permissions"),
    sandbox: sandboxOf(args),
    // "stdio" names no tool: it means that the client on the other end of the pipe answers.
    permissionPromptToolName: promptTool === "stdio" ? undefined : promptTool,
    approvalTimeoutMs: args.count("approval-timeout-ms"),

    model: args.text("model"),
    connection: args.text("connection"),
    effort: args.choice("effort", EFFORTS),
    maxTurns: args.count("max-turns"),
    systemPrompt: args.text("system-prompt"),
    appendSystemPrompt: args.text("append-system-prompt"),
    agents: agents === undefined ? undefined : jsonObject("agents", agents),
    outputFormat: schema === undefined ? undefined : { type: "json_schema", schema: jsonObject("json-schema", schema) },
    includePartialMessages: args.on("include-partial-messages"),

    mcpServers: mcpServersOf(args),
    noMcp: args.on("no-mcp"),
    onlyExplicitMcpServers: args.on("only-explicit-mcp-servers"),

    sessionId: args.text("session-id"),
    resume: resume === "last" ? undefined : resume,
    continue: resume === "last" || args.on("continue"),
    forkSession: args.on("fork-session"),
    resumeSessionAt: args.text("resume-session-at"),
    persistSession: args.has("private") ? false : undefined,
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}
