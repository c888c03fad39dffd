import type { CortexCodeEvent, SDKPartialAssistantMessage } from "../core/events.ts";
import { uuidSeries } from "../core/ids.ts";
import { copyOf } from "../core/json.ts";
import type { PartialEvent } from "../core/model.ts";
import { EventQueue } from "./event-queue.ts";

/** More unread events than one read from the network brings. */
const BACKLOG = 5000;

type DeltaEvent = SDKPartialAssistantMessage & { event: Extract<PartialEvent, { type: "content_block_delta" }> };

const isDelta = (event: CortexCodeEvent): event is DeltaEvent =>
  event.type === "stream_event" && event.event.type === "content_block_delta";

const inOneBlock = (one: DeltaEvent, other: DeltaEvent): boolean =>
  one.event.index === other.event.index && one.parent_tool_use_id === other.parent_tool_use_id;

/** The deltas that follow one of the same block, kept as their texts alone. */
class DeltaRun {
  readonly #like: DeltaEvent;
  readonly #texts: string[] = [];
  readonly #nextUuid = uuidSeries();
  #read = 0;

  constructor(first: DeltaEvent) {
    this.#like = copyOf(first);
  }

  add({ event: { delta } }: DeltaEvent): void {
    this.#texts.push(delta.type === "text_delta" ? delta.text : delta.thinking);
  }

  next(): DeltaEvent | undefined {
    const text = this.#texts[this.#read++];
    if (text === undefined) return undefined;
    const { type } = this.#like.event.delta;
    const delta = type === "text_delta" ? { type, text } : { type, thinking: text };
    return { ...this.#like, event: { ...this.#like.event, delta }, uuid: this.#nextUuid() };
  }
}

/** For a reader that has fallen behind, deltas are packed until read: so many objects would lengthen every collection. */
export class SessionEvents extends EventQueue<CortexCodeEvent> {
  /** By the event in the queue that each follows. */
  #runs: Map<CortexCodeEvent, DeltaRun> | undefined;
  #lastQueued: DeltaEvent | undefined;
  #reading: DeltaRun | undefined;

  override push(event: CortexCodeEvent): void {
    const last = this.#lastQueued;
    if (this.unread >= BACKLOG && isDelta(event) && last && inOneBlock(last, event)) {
      this.#runs ??= new Map();
      if (!this.#runs.has(last)) this.#runs.set(last, new DeltaRun(last));
      this.#runs.get(last)?.add(event);
    } else {
      this.#lastQueued = isDelta(event) ? event : undefined;
      super.push(event);
    }
  }

  override take(): IteratorResult<CortexCodeEvent, void> | undefined {
    const value = this.#reading?.next();
    if (value) return { done: false, value };
    const next = super.take();
    if (!this.#runs || !next?.value) return next;
    this.#reading = this.#runs.get(next.value);
    this.#runs.delete(next.value);
    return next;
  }
}
