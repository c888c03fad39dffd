// A word is a plain string in which Unicode noncharacters stand for what is known only when the command runs.

/** Any text, within one word. */
export const TEXT = "\uFDD0";
/** Any text, which may split into several words or none. */
export const WORDS = "\uFDD1";
/** A commit's hash or a branch's name: never a flag. */
export const NAME = "\uFDD2";
export const NUMBER = "\uFDD3";
/** Stands on both sides of the index of a file listing, such as the output of `find`. */
export const FILES = "\uFDD4";

const HOLE = /[\uFDD0-\uFDEF]/;

export const hasHole = (text: string): boolean => HOLE.test(text);

/** The known stretches of a word, of which there is one more than there are holes. */
export const knownParts = (word: string): string[] => word.split(HOLE);

/** Whether the word could turn out to be a flag that it does not spell. */
export function mayBeAnyFlag(word: string): boolean {
  // A name may be empty, and a number negative.
  if (word.includes(WORDS) || /^([\uFDD2\uFDD3]*\uFDD0|[\uFDD2\uFDD3]+-|\uFDD3+[a-z])/i.test(word)) return true;
  return word.startsWith("-") && hasHole(word.replaceAll(NUMBER, "").split("=", 1)[0] as string);
}
