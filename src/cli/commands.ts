import type { Arguments, Flags } from "./arguments.ts";
import { AGENT_FLAGS, FOLDER_FLAGS, HISTORY_FLAGS, RULE_FLAGS, STORE_FLAGS } from "./flags.ts";

export interface Command {
  /** A command with none is accepted, and not listed. */
  summary?: string;
  usage: string[];
  flags: Flags;
  /** `run` resolves to the exit code. */
  load(): Promise<{ run(args: Arguments): Promise<number> }>;
}

const JSON_FLAG = { json: { help: "Print JSON" } };
const LIMIT_FLAG = { limit: { value: "N", help: "List at most this many" } };

const RUN_FLAGS: Flags = {
  print: { short: "p", help: "Never ask, and print only the final answer" },
  defer: { help: "Park the turn when a call needs an answer, and exit with 3" },
  "output-format": { value: "FORMAT", help: "text, json or stream-json; never asks" },
  ...RULE_FLAGS,
  ...AGENT_FLAGS,
};

export const AGENT: Command = {
  usage: [],
  flags: {
    ...RUN_FLAGS,
    ...HISTORY_FLAGS,
    "input-format": { value: "FORMAT", help: "stream-json speaks the stdio protocol" },
    version: { short: "v", help: "Print the version" },
    V: { short: "V" },
  },
  load: () => import("./agent.ts"),
};

export const COMMANDS: Record<string, Command> = {
  start: {
    summary: "Run the agent if a model is configured, else the tour",
    usage: ['["TASK"]'],
    flags: AGENT.flags,
    load: () => import("./start.ts"),
  },
  tour: {
    summary: "A scripted tour of the gate, on a temporary sample project",
    usage: [""],
    flags: {},
    load: () => import("./tour/tour.ts"),
  },
  approvals: {
    summary: "List, show and answer the requests that wait",
    usage: ["[list]", "show ID", "allow ID...", "deny ID...", "answer ID [CHOICE...]"],
    flags: {
      session: { value: "ID", help: "list: only this session's" },
      ...LIMIT_FLAG,
      ...JSON_FLAG,
      always: { value: "SCOPE", help: "allow: also grant a rule, for the session or the project" },
      rule: { value: "RULE", help: "allow: the rule for --always (default: the first suggestion)" },
      input: { value: "JSON|FILE", help: "allow: change these arguments" },
      message: { value: "TEXT", help: "deny, or allow of a plan: tell the model this" },
      interrupt: { help: "deny: also end the turn" },
      by: { value: "NAME", help: "Who answers, for the audit trail (default: your login)" },
      ...STORE_FLAGS,
    },
    load: () => import("./approvals.ts"),
  },
  resume: {
    summary: "Carry on a parked or cut-off turn, under its own folder and rules",
    usage: ["SESSION", "last"],
    flags: RUN_FLAGS,
    load: () => import("./resume.ts"),
  },
  inbox: {
    summary: "Answer requests in a browser",
    usage: [""],
    flags: {
      port: { value: "N", help: "The port to listen on; 0 takes a free one" },
      host: { value: "ADDRESS", help: "The address to listen on (default: loopback)" },
      ...STORE_FLAGS,
    },
    load: () => import("./inbox.ts"),
  },
  sessions: {
    summary: "List this folder's sessions, or show one",
    usage: ["", "SESSION"],
    flags: { all: { help: "Those of every folder" }, ...LIMIT_FLAG, ...JSON_FLAG, ...FOLDER_FLAGS, ...STORE_FLAGS },
    load: () => import("./sessions.ts"),
  },
  audit: {
    summary: "Every call, its verdict, who decided and how it ended",
    usage: ["[SESSION]", "[SESSION] --replay --settings FILE"],
    flags: {
      replay: { help: "Show which past verdicts other rules would change" },
      settings: { value: "FILE", help: "The rules for --replay; may repeat" },
      ...JSON_FLAG,
      ...STORE_FLAGS,
    },
    load: () => import("./audit.ts"),
  },
  check: {
    summary: "Say what the rules make of a call, and run nothing",
    usage: ["'COMMAND'", "TOOL PATH|URL|JSON", "< LINES"],
    flags: { tool: { value: "TOOL", help: "The tool to judge (default: Bash)" }, ...JSON_FLAG, ...RULE_FLAGS },
    load: () => import("./check.ts"),
  },
  lint: {
    summary: "Find shadowed, dead, too wide and misanchored rules",
    usage: ["[FILE...]"],
    flags: { ...JSON_FLAG, ...RULE_FLAGS },
    load: () => import("./lint.ts"),
  },
  grants: {
    summary: 'List or revoke what was "always allowed" in this project',
    usage: ["[list]", "revoke RULE...", "settings"],
    flags: { ...JSON_FLAG, ...FOLDER_FLAGS, ...STORE_FLAGS },
    load: () => import("./grants.ts"),
  },
  doctor: {
    summary: "Report on the model, the sandbox, the settings and the state folder",
    usage: [""],
    flags: { ...JSON_FLAG, model: AGENT_FLAGS.model, connection: AGENT_FLAGS.connection, ...RULE_FLAGS },
    load: () => import("./doctor.ts"),
  },
  exec: {
    usage: ['"TASK"'],
    flags: AGENT.flags,
    load: async () => ({ run: (await import("./agent.ts")).exec }),
  },
  help: { usage: ["[COMMAND]"], flags: {}, load: () => import("./help.ts") },
};
