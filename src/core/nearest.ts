import { closest, distance } from "fastest-levenshtein";

const plain = (name: string): string => name.toLowerCase().replace(/[-_]/g, "");

/** The known name that `given` most likely meant, if any is near. */
export function nearest(given: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined;
  const spellings = known.map(plain);
  const best = closest(plain(given), spellings);
  const near = distance(plain(given), best) <= Math.max(2, best.length / 2);
  return near ? known[spellings.indexOf(best)] : undefined;
}

export function didYouMean(given: string, known: readonly string[]): string {
  const name = nearest(given, known);
  return name === undefined ? "" : ` Did you mean "${name}"?`;
}
