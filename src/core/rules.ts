import type { Access, JudgedAccess } from "./access.ts";

export type PermissionMode = "default" | "autoAcceptPlans" | "plan" | "bypassPermissions";
export type Behavior = "allow" | "ask" | "deny";

/** A string may hold several rules joined by commas. `reason` is shown to the model. */
export type RuleInput = string | { rule: string; reason?: string; line?: number };

export interface RuleSource {
  /** An option's name, a file's path, "session grant", "project grant" or "default". */
  source: string;
  allow?: readonly RuleInput[] | undefined;
  ask?: readonly RuleInput[] | undefined;
  deny?: readonly RuleInput[] | undefined;
  /** Our own defaults, which never cover a secret file. */
  builtIn?: boolean;
  /** From a file or a grant: an allow that cannot be read is skipped with a warning. */
  lenient?: boolean;
}

export interface Place {
  path: string;
  realPath: string;
}

/** The facts about the disk that rules are read against. */
export interface Places {
  cwd: Place;
  /** `cwd` and the additional directories. */
  roots: Place[];
  home: Place;
  /** `ASSENT_HOME`, and the store's folder where that is another. */
  state: Place[];
  settingsFiles: Place[];
  ignoreCase: boolean;
  /** Looks at the disk, so it serves only to compile: a deny that names a link holds for its target too. */
  realPathOf(path: string): string;
}

export interface Call {
  tool: string;
  accesses: readonly Access[];
}

export interface Situation {
  mode: PermissionMode;
  /** What the `PreToolUse` hooks said, short of a veto. */
  hook?: { behavior: "allow" | "ask"; reason?: string | undefined } | undefined;
  /** Present when Bash is confined. In plan mode its workspace is then read-only. */
  sandbox?: { autoAllow: boolean } | undefined;
}

export interface Verdict {
  behavior: Behavior;
  /**
   * What decided. `open` means only that no rule covers some access, so a grant may settle it.
   * `doubt` is a deny or ask rule that may apply. `free` is a call that touches nothing.
   */
  basis: "rule" | "mode" | "hook" | "sandbox" | "doubt" | "question" | "open" | "free" | "limit";
  /** A sentence for people and for the model. */
  reason: string;
  rule?: string;
  source?: string;
  accesses: JudgedAccess[];
}

/** A compiled set of rules. Immutable and pure: no disk, no clock. */
export interface Rules {
  readonly places: Places;
  /** What they were compiled from. */
  readonly sources: readonly RuleSource[];
  readonly warnings: readonly string[];
  decide(call: Call, situation: Situation): Verdict;
  /** Best first. Each, added alone, makes `decide` allow the call; one may join several rules with commas. */
  suggest(call: Call, situation: Situation, verdict: Verdict): string[];
  /** A bare deny names this tool, so the model is not offered it. */
  removes(tool: string): boolean;
  /** Whether an allowed search by `tool` may show this file: not denied, asked about or an uncovered secret. */
  mayRead(file: Place, tool: string, situation: Situation): boolean;
  /** Whether a deny or ask rule may reach this access by Bash. Shell analysis asks it of what it only suspects. */
  restricts(access: Access): boolean;
  /** These rules and more, without compiling the first ones again. */
  with(sources: readonly RuleSource[]): Rules;
}

export interface LintFinding {
  kind: "shadowed" | "dead" | "too-wide" | "misanchored";
  list: Behavior;
  rule: string;
  source: string;
  line?: number | undefined;
  message: string;
  /** What was likely meant, or what to do. */
  intent: string;
}
