import { lineFromBytes, toByteString, utf16Of } from "./encoding.ts";
import { counted } from "./spec.ts";

export const MAX_READ_CHARS = 100_000;
const MAX_LINE_CHARS = 2000;
/** Enough for one character more than is shown, at four bytes each. */
const KEPT_LINE_BYTES = 4 * (MAX_LINE_CHARS + 2);

/** Picks numbered lines out of a file as it streams by, and keeps nothing else. */
export class LineWindow {
  readonly #first: number;
  readonly #limit: number;
  readonly #shown: string[] = [];
  #chars = 0;
  #number = 1;
  #line = "";
  #lineBytes = 0;
  #decoder: TextDecoder | undefined;
  #begun = false;

  constructor(first: number, limit: number) {
    this.#first = first;
    this.#limit = limit;
  }

  get full(): boolean {
    return this.#shown.length >= this.#limit || this.#chars >= MAX_READ_CHARS;
  }

  add(chunk: Buffer): void {
    const bytes = this.#byteString(chunk);
    for (let at = 0; at < bytes.length;) {
      const newline = bytes.indexOf("\n", at);
      const end = newline < 0 ? bytes.length : newline;
      if (this.#wanted) this.#line += bytes.slice(at, Math.min(end, at + KEPT_LINE_BYTES - this.#line.length));
      this.#lineBytes += end - at;
      if (newline >= 0) this.#endLine();
      at = end + 1;
    }
  }

  /** `whole` says that the file was read to its end, so that its lines are counted. */
  finish(whole: boolean): string {
    if (this.#lineBytes > 0) this.#endLine();
    const total = this.#number - 1;
    if (total === 0) return "(The file is empty.)";
    if (this.#shown.length === 0) return `(The file has only ${counted(total, "line")}.)`;
    const last = this.#first + this.#shown.length - 1;
    const text = this.#shown.join("\n");
    if (whole && last === total) return text;
    return `${text}\n(Lines ${this.#first}-${last}${whole ? ` of ${total}` : ""}. Go on with offset ${last + 1}.)`;
  }

  get #wanted(): boolean {
    return this.#number >= this.#first && !this.full;
  }

  #byteString(chunk: Buffer): string {
    const isFirst = !this.#begun;
    this.#begun = true;
    const utf16 = isFirst && utf16Of(chunk);
    if (utf16) this.#decoder = new TextDecoder(utf16);
    if (this.#decoder) return toByteString(this.#decoder.decode(chunk, { stream: true }));
    const bytes = chunk.toString("latin1");
    return isFirst ? bytes.replace(/^\xef\xbb\xbf/, "") : bytes;
  }

  #endLine(): void {
    if (this.#wanted) {
      const cut = this.#lineBytes > this.#line.length;
      // A character that the cut split would make the whole line look like Latin-1.
      let text = lineFromBytes(this.#line.replace(cut ? /[\xc0-\xff][\x80-\xbf]{0,3}$/ : /\r$/, ""));
      if (text.length > MAX_LINE_CHARS) {
        const start = text.slice(0, MAX_LINE_CHARS).replace(/\p{Surrogate}$/u, "");
        text = `${start}… (cut: the line has ${this.#lineBytes} bytes)`;
      }
      const numbered = `${this.#number}\t${text}`;
      this.#shown.push(numbered);
      this.#chars += numbered.length + 1;
    }
    this.#number++;
    this.#line = "";
    this.#lineBytes = 0;
  }
}
