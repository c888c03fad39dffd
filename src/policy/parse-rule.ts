import { offeredName, providerSafe } from "../core/mcp.ts";
import { didYouMean } from "../core/nearest.ts";
import type { Places } from "../core/rules.ts";
import { BUILT_IN_TOOLS, builtInName } from "../core/tool-names.ts";
import { type CommandPattern, parseCommands } from "./command-pattern.ts";
import { type PathPattern, parsePaths } from "./path-pattern.ts";

/** What a rule's text means, whichever source it came from. */
export type Pattern =
  /** A bare name, cut at its stars. */
  | { type: "tool"; name: string[] }
  | { type: "command"; commands: CommandPattern[]; line: string }
  | { type: "read-only" }
  /** `tool` is set where the rule holds for Grep or Glob alone. */
  | { type: "path"; action: "file_read" | "file_write"; tool: string | undefined; paths: PathPattern[] }
  | { type: "host"; host: string[]; port: number | undefined }
  | { type: "agent"; name: string[] }
  /** For a tool that we lack. `hint` is set where its name looks like a slip. */
  | { type: "absent"; tool: string; hint: string };

const MAX_RULE_LENGTH = 10_000;

const OTHER_NAMES: Record<string, string> = { agent: "Task", multiedit: "Edit", killbash: "KillShell" };

/** Tools of other agents, which shared settings files name. */
const ABSENT =
  /^(sql|skill|web_?search|notebook_?(edit|read)|todo_?(write|read)|ls|lsp|slashcommand|powershell|toolsearch|monitor|task(create|get|list|update|output|stop)|(list|read)mcpresources?(tool)?)$/i;

/** Cuts a comma-joined list of rules, leaving alone the commas in brackets and quotes. */
export function splitRules(text: string): string[] {
  const rules: string[] = [];
  let start = 0;
  let depth = 0;
  let quotes = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at] as string;
    if (character === "\\") at++;
    else if (character === "(") {
      // Only a command has quotes: in a path, an apostrophe is a letter.
      if (depth++ === 0) quotes = text.slice(start, at).trim().toLowerCase() === "bash";
    } else if (character === ")") depth = Math.max(0, depth - 1);
    else if (depth > 0 && quotes && (character === "'" || character === '"')) at = closingQuote(text, at);
    else if (character === "," && depth === 0) {
      rules.push(text.slice(start, at));
      start = at + 1;
    }
  }
  return [...rules, text.slice(start)].map((rule) => rule.trim()).filter(Boolean);
}

function closingQuote(text: string, open: number): number {
  let at = open + 1;
  while (at < text.length && text[at] !== text[open]) at += text[at] === "\\" && text[open] === '"' ? 2 : 1;
  return at;
}

function hostPattern(argument: string): Pattern {
  const given = /^domain:\s*(\[[\da-f:.]+\]|[^\s/:@?#\\]+|[\da-f:]+)(?::(\d{1,5}))?$/i.exec(argument);
  const name = given?.[1] ?? "";
  const url = `http://${name.includes(":") && !name.startsWith("[") ? `[${name}]` : name}`;
  if (!given || !URL.canParse(url)) throw new Error("write a host alone, as in WebFetch(domain:example.com)");
  const host = new URL(url).hostname.replace(/^\[|\]$|\.$/g, "").replaceAll("%2A", "*");
  return { type: "host", host: host.split("*"), port: given[2] ? Number(given[2]) : undefined };
}

function commandPattern(argument: string, home: string): Pattern {
  if (argument === "@read-only") return { type: "read-only" };
  if (argument.startsWith("@")) throw new Error("the only built-in set is @read-only");
  return { type: "command", commands: parseCommands(argument, home), line: argument };
}

function mcpPattern(name: string, argument: string | undefined): Pattern {
  if (argument !== undefined && argument !== "*") throw new Error("a rule for an MCP tool takes no brackets");
  if (!/^mcp__./.test(name) || name.endsWith("__")) throw new Error("write mcp__server or mcp__server__tool");
  const wholeServer = !name.includes("__", "mcp__".length) && !name.endsWith("*");
  const parts = (wholeServer ? `${name}__*` : name).split("*");
  return { type: "tool", name: parts.length === 1 ? [offeredName(name)] : parts.map(providerSafe) };
}

/** Throws what is wrong with the rule. `restricts` is true for a deny or an ask. */
export function parseRule(text: string, restricts: boolean, { home, ignoreCase }: Places): Pattern {
  if (text.length > MAX_RULE_LENGTH) throw new Error(`it is longer than ${MAX_RULE_LENGTH} characters`);
  const [, name, inBrackets] = /^([\w*.-]+)\s*(?:\((.*)\))?$/s.exec(text) ?? [];
  if (name === undefined) throw new Error("write Tool or Tool(pattern), with commas between rules");
  const argument = inBrackets?.trim();
  if (argument === "") throw new Error(`its brackets are empty; write ${name} alone to mean every use`);
  if (argument && /^[^("']*\)\s*[\w-]+\(/.test(argument)) throw new Error("put a comma between rules");
  if (/^mcp[_-]/i.test(name)) return mcpPattern(name.replace(/^mcp/i, "mcp"), argument);
  if (name.includes("*")) {
    if (argument !== undefined) throw new Error("a tool's name with a star takes no brackets");
    return { type: "tool", name: name.split("*") };
  }

  const lower = name.toLowerCase();
  const tool = builtInName(name) ?? (Object.hasOwn(OTHER_NAMES, lower) ? OTHER_NAMES[lower] : undefined);
  if (!tool) return { type: "absent", tool: name, hint: ABSENT.test(name) ? "" : didYouMean(name, BUILT_IN_TOOLS) };
  const writes = tool === "Write" || tool === "Edit";
  if (argument !== undefined && (writes || tool === "Read" || tool === "Grep" || tool === "Glob")) {
    const paths = parsePaths(argument, restricts, ignoreCase);
    const only = writes || tool === "Read" ? undefined : tool;
    return { type: "path", action: writes ? "file_write" : "file_read", tool: only, paths };
  }
  if (argument === undefined || argument === "*" || argument === ":*") return { type: "tool", name: [tool] };
  if (tool === "Bash") return commandPattern(argument, home.path);
  if (tool === "WebFetch") return hostPattern(argument);
  if (tool === "Task") return { type: "agent", name: argument.toLowerCase().split("*") };
  throw new Error(`${tool} takes no pattern`);
}
