import { expandBraces, matchesSequence, nameMatcher } from "../shell/glob.ts";

const MAX_PATTERN_CHARS = 1000;
const MAX_ALTERNATIVES = 64;

/** A test for one name in a path, or any run of folders. */
type Step = "**" | ((name: string) => boolean);

const isRun = (step: Step): boolean => step === "**";
const accepts = (step: Step, name: string): boolean => step !== "**" && step(name);

function stepFor(segment: string): Step {
  if (segment === "**") return segment;
  const matchesName = nameMatcher(segment);
  // Frameworks name folders "[id]", and a model seldom escapes that.
  return (name) => name === segment || matchesName(name);
}

function stepsOf(pattern: string): Step[] {
  const segments = pattern.split("/").filter((segment) => segment !== "" && segment !== ".");
  if (segments.includes("..")) throw new Error('This glob cannot go up with "..". Give the folder as path.');
  if (pattern.endsWith("/")) segments.push("**");
  if (segments.at(-1) === "**") segments.push("*");
  return (pattern.includes("/") ? segments : ["**", ...segments]).map(stepFor);
}

function matches(steps: Step[], path: string): boolean {
  const last = steps.at(-1);
  // The file's name settles most patterns, and splitting every path of a large tree is slow.
  if (!last || !accepts(last, path.slice(path.lastIndexOf("/") + 1))) return false;
  return (steps.length === 2 && steps[0] === "**") || matchesSequence(steps, path.split("/"), isRun, accepts);
}

/** Tests relative paths. A pattern with no slash is about the file's name, and a leading `!` turns it round. */
export function globMatcher(pattern: string): (path: string) => boolean {
  if (pattern.length > MAX_PATTERN_CHARS) throw new Error(`A glob may have at most ${MAX_PATTERN_CHARS} characters.`);
  const negated = pattern.startsWith("!");
  const alternatives = expandBraces(pattern.slice(negated ? 1 : 0), MAX_ALTERNATIVES)?.map(stepsOf);
  if (!alternatives) throw new Error(`The glob has over ${MAX_ALTERNATIVES} alternatives. Use a wider pattern.`);
  return (path) => alternatives.some((steps) => matches(steps, path)) !== negated;
}
