import type { JSX } from "preact";
import type { JudgedAccess } from "../../core/access.ts";
import { visible } from "../../core/visible.ts";
import { Card } from "./parts.tsx";
import { count } from "./words.ts";

/** Spans nest and overlap, so they are merged first. */
function openSpans(accesses: JudgedAccess[]): [number, number][] {
  const spans = accesses.flatMap(({ covered, span }) => (span && !covered ? [span] : [])).sort((a, b) => a[0] - b[0]);
  const merged: [number, number][] = [];
  for (const [start, end] of spans) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

/** The whole command, never cut short, with the parts that no rule covers marked. */
export function Command({ command, accesses }: { command: string; accesses: JudgedAccess[] }): JSX.Element {
  const spans = openSpans(accesses);
  const lines = command.split("\n").length;
  return (
    <Card title="Command" aside={lines > 1 && count(lines, "line")}>
      <pre class="command">
        {spans.map(([start, end], at) => (
          <>
            {visible(command.slice(spans[at - 1]?.[1] ?? 0, start))}
            <mark>{visible(command.slice(start, end))}</mark>
          </>
        ))}
        {visible(command.slice(spans.at(-1)?.[1] ?? 0))}
      </pre>
    </Card>
  );
}
