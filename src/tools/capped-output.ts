const HEAD_BYTES = 20_000;
const TAIL_BYTES = 30_000;

export const KEPT_BYTES = HEAD_BYTES + TAIL_BYTES;

const isContinuation = (byte: number | undefined): boolean => byte !== undefined && byte >> 6 === 2;

/** Keeps the start and the end of a stream of any length. */
export class CappedOutput {
  #kept = Buffer.alloc(0);
  #length = 0;
  #dropped = 0;

  add(chunk: Buffer): void {
    const capacity = HEAD_BYTES + 2 * TAIL_BYTES;
    for (let from = 0; from < chunk.length;) {
      if (this.#length === capacity) this.#dropMiddle();
      if (this.#length === this.#kept.length) {
        this.#kept = Buffer.concat([this.#kept], Math.min(capacity, 2 * (this.#length + chunk.length)));
      }
      const copied = chunk.copy(this.#kept, this.#length, from);
      from += copied;
      this.#length += copied;
    }
  }

  /** What is held now. */
  get bytes(): Buffer {
    return this.#kept.subarray(0, this.#length);
  }

  /** Empties it, but for half a character if the stream is `open`. `where` tells where to find what is left out. */
  take(open = false, where?: string): string {
    this.#dropMiddle();
    const { bytes } = this;
    const end = open ? wholeCharacters(bytes) : bytes.length;
    let text = bytes.toString("utf8", 0, end);
    if (this.#dropped > 0) {
      const headEnd = wholeCharacters(bytes.subarray(0, HEAD_BYTES));
      let tailStart = HEAD_BYTES;
      while (tailStart < HEAD_BYTES + 3 && isContinuation(bytes[tailStart])) tailStart++;
      const gap = `\n… (${this.#dropped + tailStart - headEnd} bytes left out${where ? `. ${where}` : ""}) …\n`;
      text = bytes.toString("utf8", 0, headEnd) + gap + bytes.toString("utf8", tailStart, end);
    }
    this.#kept = Buffer.from(bytes.subarray(end));
    this.#length = this.#kept.length;
    this.#dropped = 0;
    return text;
  }

  #dropMiddle(): void {
    const excess = this.#length - KEPT_BYTES;
    if (excess <= 0) return;
    this.#kept.copyWithin(HEAD_BYTES, HEAD_BYTES + excess, this.#length);
    this.#length -= excess;
    this.#dropped += excess;
  }
}

/** The length without an unfinished UTF-8 sequence at the end. */
function wholeCharacters(bytes: Buffer): number {
  const tail = bytes.toString("latin1", Math.max(0, bytes.length - 3));
  const unfinished = /([\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/.exec(tail);
  return bytes.length - (unfinished?.[0].length ?? 0);
}
