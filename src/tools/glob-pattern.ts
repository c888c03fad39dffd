const MAX_PATTERN_CHARS = 1000;
const MAX_ALTERNATIVES = 64;

/** Stands for any run of items. Every other token tests one item. */
const ANY = Symbol("any");
type Token = typeof ANY | ((item: string) => boolean);

/** Only the latest wildcard is ever retried, so no pattern can make this blow up. */
function matches(tokens: readonly Token[], items: ArrayLike<string>): boolean {
  let [token, item, retryToken, retryItem] = [0, 0, -1, 0];
  while (item < items.length) {
    const test = tokens[token];
    if (test === ANY) {
      retryToken = ++token;
      retryItem = item;
      if (token === tokens.length) return true;
    } else if (test?.(items[item] as string)) {
      token++;
      item++;
    } else if (retryToken >= 0) {
      token = retryToken;
      item = ++retryItem;
    } else {
      return false;
    }
  }
  while (tokens[token] === ANY) token++;
  return token === tokens.length;
}

function characterToken(source: string): Token {
  if (source === "*") return ANY;
  if (source === "?") return () => true;
  if (source.length > 2 && source.startsWith("[")) {
    const set = new RegExp(source.replace(/^\[!/, "[^").replaceAll("\\", "\\\\"));
    return (character) => set.test(character);
  }
  const literal = source.at(-1);
  return (character) => character === literal;
}

function segmentToken(segment: string): Token {
  if (segment === "**") return ANY;
  const tokens = (segment.match(/\\.|\[[^\]]+\]|./gs) ?? []).map(characterToken);
  // Frameworks name folders "[id]", and a model seldom escapes that.
  return (name) => name === segment || matches(tokens, name);
}

function expandBraces(pattern: string): string[] {
  const pending = [pattern];
  const expanded: string[] = [];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const [, before, choices, after] = /^(.*?)(?<!\\)\{([^{}]*)\}(.*)$/s.exec(next) ?? [];
    if (choices === undefined) expanded.push(next);
    else pending.push(...choices.split(",").map((choice) => before + choice + after));
    if (expanded.length + pending.length > MAX_ALTERNATIVES) {
      throw new Error(`The glob has over ${MAX_ALTERNATIVES} alternatives. Use a wider pattern.`);
    }
  }
  return expanded;
}

function tokensOf(pattern: string): Token[] {
  const segments = pattern.split("/").filter((segment) => segment !== "" && segment !== ".");
  if (segments.includes("..")) throw new Error('This glob cannot go up with "..". Give the folder as path.');
  if (pattern.endsWith("/")) segments.push("**");
  if (segments.at(-1) === "**") segments.push("*");
  return (pattern.includes("/") ? segments : ["**", ...segments]).map(segmentToken);
}

/** Tests relative paths. A pattern with no slash is about the file's name, and a leading `!` turns it round. */
export function globMatcher(pattern: string): (path: string) => boolean {
  if (pattern.length > MAX_PATTERN_CHARS) throw new Error(`A glob may have at most ${MAX_PATTERN_CHARS} characters.`);
  const negated = pattern.startsWith("!");
  const alternatives = expandBraces(pattern.slice(negated ? 1 : 0)).map(tokensOf);
  return (path) => {
    const segments = path.split("/");
    return alternatives.some((tokens) => matches(tokens, segments)) !== negated;
  };
}
