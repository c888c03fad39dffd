import type { Function as FunctionNode } from "unbash";
import type { CommandAccess, UnknownAccess } from "../core/access.ts";
import type { Effect, Surroundings } from "./effects.ts";
import { Files, LISTING } from "./files.ts";
import { FILES, NAME, NUMBER, TEXT } from "./holes.ts";
import { isNumeric, joinStates, MAX_TRACKED, type State, type Value } from "./state.ts";
import { CHANGES_EXPANSION, EVALUATED, isHarmless, NUMERIC, SET_BY_SHELL, steersShell } from "./variables.ts";

const MAX_DEPTH = 64;
/** In characters handled, where a command counts as `COMMAND_COST`. Loops and variables can multiply a short line. */
const MAX_WORK = 8_000_000;
export const COMMAND_COST = 50;

export class LimitError extends Error {}

/** The line needs more work than the caller has patience for. */
export class LongAnalysis extends Error {}

export const tooDeep = (): LimitError => new LimitError(`it nests more than ${MAX_DEPTH} levels deep`);

export const UNKNOWN: Value = { text: TEXT, inherited: false };
const INHERITED: Value = { text: TEXT, inherited: true };

/** The text that nodes' offsets point into. `span` is set where that is not the command line itself. */
export interface Source {
  text: string;
  span?: [number, number];
}

/** One pass over a command line: the shell's state as it goes, and the effects found so far. */
export class Analysis {
  readonly surroundings: Surroundings;
  readonly effects: Effect[] = [];
  state: State;
  source: Source;
  /** The node being looked at, to which effects are credited. */
  node: { pos: number; end: number };
  /** Whether an inherited variable was expanded since this was last cleared. */
  sawInherited = false;
  /** `set -x` prints every expansion. */
  tracing = false;
  /** How many times over the enclosing loops are being unrolled. */
  rounds = 1;
  /** For each enclosing loop or function, the states in which it may be left early. */
  exits: State[][] = [];
  /** The states in which a failed expansion may drop the rest of the line. */
  aborts: State[] = [];
  readonly functions = new Map<string, Map<FunctionNode, Source>>();
  readonly called = new Set<FunctionNode>();
  readonly calling = new Set<string>();
  readonly arrays = new Set<string>();
  /** Variables that the line has exported. `*` stands for all. */
  readonly exported = new Set<string>();
  readonly files: Files = new Files(this);
  /** How many commands so far could have read from the input that they share with their shell. */
  inputReaders = 0;
  readonly #seen = new Map<string, Effect>();
  readonly #patience: number;
  #work = 0;
  #depth = 0;

  constructor(command: string, surroundings: Surroundings, patience: number) {
    this.#patience = patience;
    this.surroundings = surroundings;
    this.source = { text: command };
    this.node = { pos: 0, end: command.length };
    const folders = [surroundings.cwd];
    this.state = { folders, variables: new Map(), functions: new Set(), forgot: false, blind: false, dead: false };
  }

  spend(work: number): void {
    this.#work += work;
    if (this.#work > this.#patience) throw new LongAnalysis();
    if (this.#work > MAX_WORK) throw new LimitError("its loops and expansions make it too large to judge; split it up");
  }

  nested<Result>(look: () => Result): Result {
    if (++this.#depth > MAX_DEPTH) throw tooDeep();
    const { source, node } = this;
    const result = look();
    this.source = source;
    this.node = node;
    this.#depth--;
    return result;
  }

  /** Whatever happens in a subshell leaves this shell as it was. */
  subshell<Result>(look: () => Result): Result {
    const { state, exits, aborts } = this;
    this.exits = [];
    this.aborts = [];
    const result = look();
    this.state = state;
    this.exits = exits;
    this.aborts = aborts;
    return result;
  }

  get span(): [number, number] {
    return this.source.span ?? [this.node.pos, this.node.end];
  }

  get text(): string {
    return this.source.text.slice(this.node.pos, this.node.end);
  }

  /** The working directory, or a hole where it is not surely one. */
  get folder(): string {
    return this.state.folders.length === 1 ? (this.state.folders[0] as string) : TEXT;
  }

  join(...states: [State, ...State[]]): State {
    return states.reduce((one, other) => {
      if (one.variables !== other.variables) this.spend(one.variables.size + other.variables.size);
      return joinStates(one, other, (name, state) => this.#unset(name, state));
    });
  }

  #unset(name: string, state: State): Value {
    if (name === "HOME" && !state.forgot) return { text: this.surroundings.home, inherited: true };
    if (this.surroundings.isInherited(name) || state.forgot) return INHERITED;
    // The shell's own variables are in capitals, so one in lower case that nobody set is empty.
    return /^[a-z]/.test(name) ? { text: "", inherited: false } : UNKNOWN;
  }

  lookUp(name: string): Value {
    if (NUMERIC.test(name)) return { text: NUMBER, inherited: false };
    if (this.state.blind || name === "_") return INHERITED;
    const value = this.state.variables.get(name);
    if (value) return value;
    if (name === "PWD" && !this.state.forgot) return { text: this.folder, inherited: false };
    if (name === "HOME") return this.#unset(name, this.state);
    return /^[\d@*-]/.test(name) && !this.state.forgot ? UNKNOWN : INHERITED;
  }

  holdsNumber(name: string): boolean {
    if (NUMERIC.test(name)) return true;
    return !this.state.blind && isNumeric((this.state.variables.get(name) ?? this.#unset(name, this.state)).text);
  }

  /** Notes a variable's value, and nothing else. */
  remember(name: string, value: Value): void {
    const { state } = this;
    if (CHANGES_EXPANSION.test(name)) this.state = { ...state, blind: true };
    else if (SET_BY_SHELL.test(name)) return;
    else if (state.variables.size >= MAX_TRACKED && !state.variables.has(name)) this.state = { ...state, forgot: true };
    else this.state = { ...state, variables: new Map(state.variables).set(name, value) };
  }

  /** Sets a variable for a command whose own rule covers that. */
  exportVariable(name: string, value: Value): void {
    if (!/^[A-Za-z_]\w*$/.test(name)) this.unknown("the shell evaluates a variable's name that is not plain");
    else if (EVALUATED.test(name) && !isNumeric(value.text)) this.unknown(`${name} can make a command run another`);
    this.remember(name, value);
  }

  /** A variable that the shell heeds, or that programs inherit, is set only by a rule's leave. */
  assign(name: string, value: Value): void {
    const exported = this.exported.has(name) || this.exported.has("*") || this.surroundings.isInherited(name);
    const matters = name !== "_" && (steersShell(name) || exported);
    if (matters && !isHarmless(name, value.text)) this.command({ words: [`${name}=${value.text}`] });
    this.exportVariable(name, value);
  }

  /** A loop meets the same effect many times, and it is kept once. */
  add<Added extends Effect>(key: string, effect: Added): Added {
    this.spend(key.length);
    const earlier = this.#seen.get(key);
    if (earlier) return earlier as Added;
    this.#seen.set(key, effect);
    this.effects.push(effect);
    return effect;
  }

  command(found: Omit<CommandAccess, "action" | "resource">): CommandAccess {
    const words = found.words.map((word) => (word.includes(FILES) ? word.replace(LISTING, NAME) : word));
    const { span } = this;
    const kinds = found.wrappers?.map(({ kind }) => kind);
    const key = [span[0], span[1], found.kind, found.unsure, kinds, words.join("\0")].join(" ");
    return this.add(key, { action: "execute_command", resource: this.text, span, ...found, words });
  }

  unknown(why: string, atMost?: UnknownAccess["atMost"]): void {
    const { span } = this;
    this.add(`${span} ${atMost} ${why}`, {
      action: "unknown",
      resource: this.text,
      span,
      why,
      ...(atMost && { atMost }),
    });
  }
}
