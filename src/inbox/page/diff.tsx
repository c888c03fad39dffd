import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Card, LongText, More } from "./parts.tsx";

const LINES_AT_FIRST = 400;

interface Line {
  kind: "added" | "removed" | "same" | "note";
  text: string;
  before?: number;
  after?: number;
}

/** A huge preview is cut short, so its hunks do not add up and a strict patch parser would refuse it. */
function linesOf(patch: string): Line[] {
  const lines: Line[] = [];
  let [before, after] = [0, 0];
  const body = patch.replace(/^--- [^\n]*\n\+\+\+ [^\n]*\n/, "");
  for (const line of body.split("\n").filter(Boolean)) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      if (lines.length > 0) lines.push({ kind: "note", text: "⋯" });
    } else if (line[0] === "+") lines.push({ kind: "added", text, after: after++ });
    else if (line[0] === "-") lines.push({ kind: "removed", text, before: before++ });
    else if (line[0] === " ") lines.push({ kind: "same", text, before: before++, after: after++ });
    else lines.push({ kind: "note", text: line.replace(/^\\ /, "") });
  }
  // Where every line ends in CRLF it is only noise. Where some do, it is part of the change.
  const crlf = lines.every(({ kind, text }) => kind === "note" || text.endsWith("\r"));
  return crlf ? lines.map((line) => ({ ...line, text: line.text.replace(/\r$/, "") })) : lines;
}

export function Diff({ path, patch }: { path: string; patch: string }): JSX.Element {
  const lines = useMemo(() => linesOf(patch), [patch]);
  const [shown, setShown] = useState(LINES_AT_FIRST);
  const total = (kind: Line["kind"]): string => lines.filter((line) => line.kind === kind).length.toLocaleString("en");
  const totals = (
    <>
      <span class="plus">+{total("added")}</span> <span class="minus">−{total("removed")}</span>
    </>
  );
  return (
    <Card title={path} aside={totals}>
      <div class="diff">
        {lines.slice(0, shown).map(({ kind, text, before, after }) => {
          const Text = kind === "added" ? "ins" : kind === "removed" ? "del" : "span";
          return (
            <div class={kind}>
              <i aria-hidden="true">{before}</i>
              <i aria-hidden="true">{after}</i>
              <Text>
                <LongText text={text} />
              </Text>
            </div>
          );
        })}
        {lines.length === 0 && <p class="hint">No line changes.</p>}
      </div>
      <More left={lines.length - shown} noun="line" show={() => setShown(shown * 3)} />
    </Card>
  );
}
