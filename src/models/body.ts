import type { Message } from "../core/messages.ts";
import type { ToolSpec } from "../core/model.ts";
import { pacer } from "../workspace/pace.ts";
import { type Turn, turnsOf } from "./history.ts";

/** JSON with no half of a surrogate pair in it, which providers refuse as malformed. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes("\\ud")) return json;
  return JSON.stringify(value, (_, item) => (typeof item === "string" ? Buffer.from(item).toString() : item));
}

/** Gives the `tools` member of a body, with its comma. Each spec is serialised once for all sessions. */
export function toolSerialiser(convert: (tool: ToolSpec) => object): (tools: readonly ToolSpec[]) => string {
  const known = new WeakMap<ToolSpec, string>();
  const serialise = (tool: ToolSpec): string => {
    return known.getOrInsertComputed(tool, () => toJson(convert(tool)));
  };
  return (tools) => (tools.length > 0 ? `"tools":[${tools.map(serialise).join(",")}],` : "");
}

export interface BodyParts {
  origin: string;
  /** The members that are not history. Small, since they are compared at every step. */
  settings: object;
  system: string;
  tools: readonly ToolSpec[];
  messages: readonly Message[];
  signal: AbortSignal;
}

export interface BodyFormat {
  /** What follows the settings, up to the first turn: it ends inside the `messages` array. */
  opening(system: string, tools: readonly ToolSpec[]): string;
  /** The wire messages for one turn. */
  turn(turn: Turn): object[];
}

const NO_BYTES = Buffer.alloc(0);

/** A request up to its first turn. */
class Opening {
  readonly bytes: Buffer;
  readonly origin: string;
  readonly #system: string;
  readonly #tools: readonly ToolSpec[];
  readonly #settings: string;

  constructor({ origin, system, tools }: BodyParts, settings: string, format: BodyFormat) {
    this.bytes = Buffer.from(`${settings.slice(0, -1)},${format.opening(system, tools)}`);
    this.origin = origin;
    this.#system = system;
    this.#tools = [...tools];
    this.#settings = settings;
  }

  fits({ origin, system, tools }: BodyParts, settings: string): boolean {
    return (
      origin === this.origin &&
      settings === this.#settings &&
      system === this.#system &&
      tools.length === this.#tools.length &&
      startsWith(tools, this.#tools)
    );
  }
}

/** A conversation's last request, less its closing brackets. The next one only appends to it. */
class Body {
  readonly opening: Opening;
  readonly #format: BodyFormat;
  readonly #messages: Message[] = [];
  #bytes: Buffer = NO_BYTES;
  #length = 0;
  #halfWritten = false;

  constructor(opening: Opening, format: BodyFormat) {
    this.opening = opening;
    this.#format = format;
  }

  leadsTo(messages: readonly Message[]): boolean {
    if (this.#halfWritten) return false;
    const own = this.#messages;
    // One more message of the same role would change the last turn.
    return startsWith(messages, own) && messages[own.length]?.role !== own.at(-1)?.role;
  }

  /** Pauses as it goes, since a resumed history or one attachment may be many megabytes. */
  async extendTo({ messages, signal }: BodyParts): Promise<Buffer> {
    const added = messages.slice(this.#messages.length);
    const pace = pacer(signal);
    this.#halfWritten = true;
    for (const message of added) this.#messages.push(message);
    for (const turn of turnsOf(added, this.opening.origin)) {
      for (const message of this.#format.turn(turn)) {
        const json = toJson(message);
        await pace();
        if (this.#length > 0) this.#write(",");
        this.#write(json);
      }
    }
    this.#halfWritten = false;
    return this.#bytes.subarray(0, this.#length);
  }

  #write(text: string): void {
    const needed = this.#length + Buffer.byteLength(text);
    if (needed > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.ceil(needed * 1.5));
      this.#bytes.copy(larger, 0, 0, this.#length);
      this.#bytes = larger;
    }
    this.#length += this.#bytes.write(text, this.#length);
  }
}

function startsWith<Item>(list: readonly Item[], start: readonly Item[]): boolean {
  for (let index = 0; index < start.length; index++) if (start[index] !== list[index]) return false;
  return true;
}

/** By a conversation's first message. Held weakly, so a session that waits does not keep its history twice. */
const bodies = new WeakMap<object, WeakRef<Body>>();

/** Most sessions of a process begin alike. */
let lastOpening: Opening | undefined;

/** The request's JSON up to the end of its last message. Only what is new since the last step is serialised. */
export async function openBody(parts: BodyParts, format: BodyFormat): Promise<[opening: Buffer, history: Buffer]> {
  const key = parts.messages[0] ?? parts;
  const settings = JSON.stringify(parts.settings);
  let body = bodies.get(key)?.deref();
  if (!body?.opening.fits(parts, settings) || !body.leadsTo(parts.messages)) {
    if (!lastOpening?.fits(parts, settings)) lastOpening = new Opening(parts, settings, format);
    body = new Body(lastOpening, format);
    bodies.set(key, new WeakRef(body));
  }
  return [body.opening.bytes, await body.extendTo(parts)];
}

export const CLOSE_BODY = Buffer.from("]}");
