import * as fc from "fast-check";
import { expect, test } from "vitest";
import { LineSplitter } from "../../src/wire/lines.ts";

const LIMIT = 12;

test("however the input is cut, the same lines come out, and each long one is refused once", async () => {
  const line = fc.string({ unit: fc.constantFrom("a", "\r", "é", "😀", "\u2028"), maxLength: 8 });
  const cutting = fc.property(fc.array(line), fc.array(fc.integer({ min: 0, max: 30 })), (lines, sizes) => {
    const seen = [];
    const listener = { line: (bytes) => seen.push(bytes.toString()), tooLong: () => seen.push(null) };
    const splitter = new LineSplitter(listener, LIMIT);
    let rest = Buffer.from(lines.join("\n"));
    for (const size of [...sizes, Infinity]) {
      splitter.push(rest.subarray(0, size));
      rest = rest.subarray(size);
    }
    splitter.endLine();
    expect(seen).toEqual(lines.filter(Boolean).map((text) => (Buffer.byteLength(text) > LIMIT ? null : text)));
  });
  await fc.assert(cutting, { seed: 6, numRuns: 1000 });
});
