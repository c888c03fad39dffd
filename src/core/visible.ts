// Controls (tab and line feed aside), format characters (the bidirectional ones among them), line and
// paragraph separators, lone surrogates, and whatever else Unicode says to draw as nothing.
const HIDDEN = /(?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}\p{Default_Ignorable_Code_Point}]/gu;

// A joiner or a presentation selector inside an emoji changes its picture, so it is already seen.
const IN_EMOJI =
  /(?<=\p{Extended_Pictographic})\uFE0F|(?<=\p{Extended_Pictographic}[\uFE0F\p{Emoji_Modifier}]?)\u200D(?=\p{Extended_Pictographic})/uy;

function spell(character: string): string {
  if (character === "\r") return "\\r";
  const code = character.codePointAt(0) as number;
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u{${code.toString(16)}}`;
}

/**
 * Spells out every character that could hide, move or reorder what a person reads: `\x1b`, `\r`, `\u{202e}`.
 * Tabs and line feeds stay. JSON passed through this is no longer JSON.
 */
export function visible(text: string): string {
  return text.replace(HIDDEN, (character: string, at: number) => {
    IN_EMOJI.lastIndex = at;
    return IN_EMOJI.test(text) ? character : spell(character);
  });
}

/** The same, for a place that has room for one line only. */
export function visibleLine(text: string): string {
  return visible(text).replaceAll("\n", "\\n").replaceAll("\t", "\\t");
}
