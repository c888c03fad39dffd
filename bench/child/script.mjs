let turns = 0;

/** A prompt that makes the model play a script: `count` calls of one kind, `count` deltas, or one word. */
export const script = (kind, count, detail = "") => `<script ${kind} ${count} ${process.pid}-${turns++} ${detail}>`;

export function check(holds, problem) {
  if (!holds) throw new Error(`The work did not happen: ${problem}`);
}

/** The model ends a turn of calls with `{ms, firstBytes}`, and only if it saw each call's real result. */
export function reportIn(text) {
  check(text?.startsWith('{"ms"'), text);
  return JSON.parse(text);
}
