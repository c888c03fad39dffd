const SNIFFED_BYTES = 8192;

export type Utf16 = "utf-16le" | "utf-16be";

/** UTF-16 is known by its byte order mark. */
export function utf16Of(start: Buffer): Utf16 | undefined {
  if (start[0] === 0xff && start[1] === 0xfe) return "utf-16le";
  return start[0] === 0xfe && start[1] === 0xff ? "utf-16be" : undefined;
}

export function isBinary(start: Buffer): boolean {
  return !utf16Of(start) && start.subarray(0, SNIFFED_BYTES).includes(0);
}

export function isUtf8(bytes: Buffer): boolean {
  return process.getBuiltinModule("buffer").isUtf8(bytes);
}

/** A "byte string" has one character for each byte, so it holds any file without loss. */
export function toByteString(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** One line of a byte string as text: UTF-8 if it is that, else Latin-1. */
export function lineFromBytes(line: string): string {
  if (!/[\x80-\xff]/.test(line)) return line;
  const bytes = Buffer.from(line, "latin1");
  return isUtf8(bytes) ? bytes.toString() : line;
}
