import { isUtf8, lineFromBytes, toByteString, utf16Of } from "./encoding.ts";

/** Spells text in a file's units. Undefined if the encoding lacks one of its characters. */
export type Spelling = (text: string) => string | undefined;

/**
 * A file as a string of its own code units (bytes, or UTF-16 units). It is never decoded, so
 * whatever a change does not touch goes back to disk as it came.
 */
export interface TextFile {
  /** Without the byte order mark. */
  units: string;
  /** The encodings found in it, the main one first. */
  spellings: [Spelling, ...Spelling[]];
  toBytes(units: string): Buffer;
  /** One line of units, for people. */
  show(line: string): string;
}

/** `units.slice(start, end)` becomes `text`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

const UTF8_BOM = "\xef\xbb\xbf";
const UTF8_SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}/;

const asIs = (text: string): string => text;
const latin1: Spelling = (text) => (/[\u0100-\uffff]/.test(text) ? undefined : text);

export function textFile(bytes: Buffer): TextFile {
  const utf16 = utf16Of(bytes);
  if (utf16 && bytes.length % 2 === 0) {
    const ordered = (units: Buffer): Buffer => (utf16 === "utf-16be" ? Buffer.from(units).swap16() : units);
    return {
      units: ordered(bytes).toString("utf16le", 2),
      spellings: [asIs],
      toBytes: (units) => ordered(Buffer.from(`\ufeff${units}`, "utf16le")),
      show: asIs,
    };
  }
  const bom = bytes.toString("latin1", 0, UTF8_BOM.length) === UTF8_BOM ? UTF8_BOM : "";
  const units = bytes.toString("latin1", bom.length);
  let spellings: TextFile["spellings"] = [toByteString];
  if (!isUtf8(bytes)) spellings = bom || UTF8_SEQUENCE.test(units) ? [toByteString, latin1] : [latin1];
  return { units, spellings, toBytes: (changed) => Buffer.from(bom + changed, "latin1"), show: lineFromBytes };
}

export function countNewlines(text: string, from: number, to: number): number {
  const part = text.slice(from, to);
  let count = 0;
  for (let at = part.indexOf("\n"); at >= 0; at = part.indexOf("\n", at + 1)) count++;
  return count;
}
