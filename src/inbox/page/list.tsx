import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { visibleLine } from "../../core/visible.ts";
import type { Row } from "../protocol.ts";
import { Age, Badge } from "./parts.tsx";
import { hrefOf } from "./use-route.ts";
import { folderName, oneLine } from "./words.ts";

// The same height as in list.css.
const ROW_HEIGHT = 68;
const SPARE_ROWS = 10;

/** A question needs an answer of its own. */
export const mayPick = ({ toolName }: Row): boolean => toolName !== "AskUserQuestion";

interface Props {
  rows: Row[];
  openId: string | undefined;
  picked: string[];
  toggle(id: string): void;
}

/** Only the rows near the view are drawn, so its length costs nothing. */
export function RequestList({ rows, openId, picked, toggle }: Props): JSX.Element {
  const view = useRef<HTMLDivElement>(null);
  const [topRow, setTopRow] = useState(0);
  const first = Math.max(0, Math.min(topRow, rows.length) - SPARE_ROWS);
  const drawn = rows.slice(first, first + Math.ceil(screen.height / ROW_HEIGHT) + 2 * SPARE_ROWS);

  useLayoutEffect(() => {
    const list = view.current as HTMLElement;
    const top = rows.findIndex(({ id }) => id === openId) * ROW_HEIGHT;
    if (top >= 0) list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  }, [openId]);

  return (
    <div
      class="rows"
      ref={view}
      onScroll={(event) => setTopRow(Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT))}
    >
      <ul
        aria-label="Waiting requests"
        style={{ height: `${rows.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` }}
      >
        {drawn.map((row, at) => (
          <li key={row.id} class="row" aria-posinset={first + at + 1} aria-setsize={rows.length}>
            <label class="pick">
              <input
                type="checkbox"
                aria-label={`Select ${visibleLine(row.title)}`}
                disabled={!mayPick(row)}
                checked={picked.includes(row.id)}
                onChange={() => toggle(row.id)}
              />
            </label>
            <a href={hrefOf({ tab: "requests", id: row.id })} aria-current={row.id === openId}>
              <Badge toolName={row.toolName} />
              <span class={row.toolName === "Bash" ? "title code" : "title"}>{visibleLine(row.title)}</span>
              <span class="context">
                <b>{visibleLine(folderName(row.cwd))}</b> {oneLine(row.task)}
              </span>
              <Age at={row.createdAt} />
            </a>
          </li>
        ))}
      </ul>
    </div>
  );
}
