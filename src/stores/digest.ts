/** A short name for text of any length and content, fit for a file or an index. */
export const digest = (text: string): string =>
  process.getBuiltinModule("crypto").createHash("sha256").update(text).digest("hex").slice(0, 32);
