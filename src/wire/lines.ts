export const MAX_LINE_BYTES = 256 * 1024 * 1024;
const NEWLINE = 10;

export interface LineListener {
  line(bytes: Buffer): void;
  /** Called once, as soon as a line passes the limit. The rest of that line is dropped. */
  tooLong(): void;
}

/** Cuts chunks into lines. Each byte is searched once and copied once, however long its line is. */
export class LineSplitter {
  readonly #listener: LineListener;
  readonly #limit: number;
  #parts: Buffer[] = [];
  #size = 0;

  constructor(listener: LineListener, limit = MAX_LINE_BYTES) {
    this.#listener = listener;
    this.#limit = limit;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#keep(chunk.subarray(start, end));
      this.endLine();
      start = end + 1;
    }
    this.#keep(chunk.subarray(start));
  }

  /** Also for the end of input, where the last line may lack its newline. */
  endLine(): void {
    const line = Buffer.concat(this.#parts);
    this.#parts = [];
    this.#size = 0;
    if (line.length > 0) this.#listener.line(line);
  }

  #keep(part: Buffer): void {
    if (this.#size > this.#limit || part.length === 0) return;
    this.#size += part.length;
    this.#parts.push(part);
    if (this.#size <= this.#limit) return;
    this.#parts = [];
    this.#listener.tooLong();
  }
}
