import { MAX_READ_CHARS } from "./line-window.ts";

const MAX_OUTPUT_CHARS = 2000;

type Lines = string | string[];
interface Output {
  text?: Lines;
  data?: Record<string, Lines>;
  ename?: string;
  evalue?: string;
}
interface Cell {
  cell_type: string;
  source: Lines;
  outputs?: Output[];
}

const joined = (lines: Lines): string => [lines].flat().join("").trimEnd();
const cut = (text: string, limit: number): string =>
  text.length > limit ? `${text.slice(0, limit).replace(/\p{Surrogate}$/u, "")}… (cut)` : text;

function outputText({ text, data = {}, ename, evalue }: Output): string {
  if (ename) return `${ename}: ${evalue}`;
  return joined(text ?? data["text/plain"] ?? `(${Object.keys(data).join(", ")})`);
}

function cellText({ cell_type, source, outputs = [] }: Cell, index: number): string {
  const results = outputs.map((output) => `\n[output]\n${cut(outputText(output), MAX_OUTPUT_CHARS)}`);
  return `[cell ${index + 1}: ${cell_type}]\n${joined(source)}${results.join("")}`;
}

/** A Jupyter notebook's cells and their text output. Undefined for a damaged one, which is best seen raw. */
export function notebookText(bytes: Buffer): string | undefined {
  try {
    const { cells } = JSON.parse(new TextDecoder().decode(bytes)) as { cells: Cell[] };
    let text = "";
    for (const [index, cell] of cells.entries()) {
      if (text.length <= MAX_READ_CHARS) text += `${index > 0 ? "\n\n" : ""}${cellText(cell, index)}`;
    }
    return `${cut(text, MAX_READ_CHARS)}\n\n(Edit works on the notebook's JSON. Read with offset 1 to see that.)`;
  } catch {
    return undefined;
  }
}
