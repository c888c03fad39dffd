import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import type { AssentError } from "../core/errors.ts";
import { invalid } from "./files.ts";

export type { Node };
export const plainValue = getNodeValue;

export interface Field {
  name: string;
  key: Node;
  value: Node;
}

const CURES: Record<string, string> = {
  InvalidEscapeCharacter: " Write a backslash twice, or use / in paths.",
  InvalidUnicode: " Write a backslash twice, or use / in paths.",
  InvalidSymbol: ' Names and text go in straight double quotes ("), and comments start with //.',
};

/** An object's fields in order, repeated ones too. A key such as `_note` or `// deny` is a comment. */
export function fieldsOf(object: Node): Field[] {
  return (object.children ?? [])
    .map(({ children }) => children as [Node, Node])
    .map(([key, value]) => ({ name: key.value as string, key, value }))
    .filter(({ name, value }) => !/^(_|\/\/|#|\$)/.test(name) && value.type !== "null");
}

/** JSON with comments and trailing commas, whose every value knows its line. */
export class Document {
  readonly path: string;
  readonly fields: Field[];
  readonly #lineStarts: number[];

  constructor(path: string, text: string) {
    this.path = path;
    this.#lineStarts = [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
    const root = this.#parse(text);
    if (root && root.type !== "object") throw this.invalid(root, "The file must hold one object, in { and }.");
    this.fields = root ? fieldsOf(root) : [];
  }

  #parse(text: string): Node | undefined {
    const errors: ParseError[] = [];
    let root: Node | undefined;
    try {
      root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    } catch {
      throw invalid(this.path, "The file is nested too deeply to be read.");
    }
    // The parser recovers from errors, and what it skips could be a deny.
    if (!errors[0]) return root;
    const code = printParseErrorCode(errors[0].error);
    const words = code.replace(/\B[A-Z]/g, " $&").toLowerCase();
    throw this.invalid(errors[0], `This is not valid JSON: ${words}.${CURES[code] ?? ""}`);
  }

  line({ offset }: { offset: number }): number {
    let [low, high] = [0, this.#lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.#lineStarts[middle] as number) <= offset) low = middle;
      else high = middle;
    }
    return low + 1;
  }

  /** A sentence that starts with its file and line. */
  note(at: { offset: number }, text: string): string {
    return `${this.path}:${this.line(at)}: ${text}`;
  }

  invalid(at: { offset: number }, problem: string): AssentError {
    return invalid(`${this.path}:${this.line(at)}`, problem);
  }

  /** Refuses a repeated key, since JSON would keep only the last. */
  only(fields: Field[], name: string): Node | undefined {
    const [first, second] = fields.filter((field) => field.name === name);
    if (first && second) {
      throw this.invalid(second.key, `"${name}" is already given on line ${this.line(first.key)}. Merge the two.`);
    }
    return first?.value;
  }

  /** The fields of a top-level object such as `permissions`. */
  section(name: string): Field[] {
    const node = this.only(this.fields, name);
    if (node && node.type !== "object") throw this.invalid(node, `"${name}" must be an object, in { and }.`);
    return node ? fieldsOf(node) : [];
  }
}
