import type { Access } from "./access.ts";
import type { Environment } from "./environment.ts";
import type { Arguments, ToolContent } from "./messages.ts";
import type { ToolSpec } from "./model.ts";
import type { Place, Rules } from "./rules.ts";

/** A file's content at one moment. `hash` is null where there is no file. */
export interface FileVersion {
  realPath: string;
  hash: string | null;
}

export interface PrepareContext {
  /** `rules.places` has the workspace. A tool asks the rules nothing: only shell analysis does. */
  rules: Rules;
  env: Environment;
  /** The hash of each file as this agent last read or wrote it, by real path. */
  seen: ReadonlyMap<string, string | null>;
  /** Absent where a call is only checked. */
  signal?: AbortSignal;
}

export interface Prepared {
  /** The callback's `input.resource`: an absolute path, the command, the URL. */
  resource: string;
  accesses: Access[];
}

/** What a person needs to decide. It may read the file, so it is made only for a call that is asked. */
export interface Review {
  /** A unified diff. */
  preview?: string;
  /** The file that the call would change. If this moves during the wait, the call does not run. */
  file?: FileVersion;
  /** The call would fail as things stand, so nobody need be asked. Told to the model. */
  problem?: string;
}

export interface CommandOptions {
  /** Copy what you keep of a chunk: its memory is used again. */
  onOutput(chunk: Buffer): void;
  /** Once it is aborted, a command that has not begun never does. */
  signal: AbortSignal;
  /** Honoured only for a call whose `leave_sandbox` access was approved. */
  outsideSandbox?: boolean | undefined;
}

export interface RunningCommand {
  /** Never rejects. `note` says what the sandbox stopped. */
  exited: Promise<{ code: number | null; signal: string | null; note?: string }>;
  /** Stops the command and all that it started. */
  kill(): void;
  /** Stops it from keeping Node alive. */
  unref(): void;
}

/**
 * Takes an access found while running back through the gate. Gives the refusal, or undefined to go on.
 * `unwanted` withdraws a request that still waits.
 */
export type Authorize = (access: Access, unwanted?: AbortSignal) => Promise<string | undefined>;

/** What a command was cleared under, from which the sandbox makes its profile. */
export interface CommandTerms {
  rules: Rules;
  readOnly: boolean;
  accesses: readonly Access[];
  /** An answer cleared it, not a rule or a mode. */
  answered: boolean;
  authorize: Authorize;
}

/** Where commands run: on the host, or in the sandbox. One for each session. */
export interface Shell {
  start(command: string, options: CommandOptions & CommandTerms): Promise<RunningCommand>;
  /** Stops every command that is still running. */
  close(): Promise<void>;
}

export interface RunContext extends PrepareContext {
  callId: string;
  signal: AbortSignal;
  authorize: Authorize;
  mayRead(file: Place): boolean;
  exec(command: string, options: CommandOptions): Promise<RunningCommand>;
  /** The same object for all calls of a session: a key for what a tool keeps between calls. */
  session: object;
}

export interface ToolOutput {
  content: ToolContent;
  isError?: boolean;
  /** The file that was read or written, which joins `seen`. */
  file?: FileVersion;
}

/**
 * A tool says as plain data what it would touch, and changes nothing until the gate calls `run`.
 * Its input has passed `inputSchema`. An error that it throws becomes an error result.
 */
export interface Tool<Input = Arguments, Plan extends Prepared = Prepared> extends ToolSpec {
  /** The callback's `input.action`. */
  readonly action: string;
  /** The argument that `input.resource` stands for. */
  readonly resourceArgument?: string;
  /** It changes nothing: it may run beside other reads, and its start needs no sync. */
  readonly readOnly: boolean;
  prepare(input: Input, context: PrepareContext): Plan | Promise<Plan>;
  review?(input: Input, prepared: Plan, context: PrepareContext): Promise<Review>;
  /** Ends promptly once `context.signal` aborts. */
  run(input: Input, prepared: Plan, context: RunContext): Promise<ToolOutput>;
}
