import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ApprovalRequest, Ending } from "../../core/permissions.ts";
import { titleOf } from "../titles.ts";
import { BatchPane } from "./batch.tsx";
import { useKeys, useLatest } from "./hooks.ts";
import { Icon } from "./icon.tsx";
import { mayPick, RequestList } from "./list.tsx";
import { Button, Notice } from "./parts.tsx";
import { RequestPane } from "./request.tsx";
import type { Feed } from "./use-feed.ts";
import { go, useWide } from "./use-route.ts";
import { count, describeEnding } from "./words.ts";

/** As many as a person can be expected to read in one go. */
const MAX_PICKED = 50;

interface Props {
  feed: Feed;
  openId: string | undefined;
  announce(text: string): void;
}

const open = (id: string | undefined): void => go({ tab: "requests", id });

export function RequestsTab({ feed, openId, announce }: Props): JSX.Element {
  const wide = useWide();
  const search = useRef<HTMLInputElement>(null);
  const [filter, setFilter] = useState("");
  const [everPicked, setPicked] = useState<string[]>([]);
  const [reviewing, setReviewing] = useState(false);
  // The feed confirms an answer a moment later. Until then its row must not be opened again.
  const [answeredHere, setAnsweredHere] = useState<ReadonlySet<string>>(new Set());

  const waiting = useMemo(() => feed.rows.filter(({ id }) => !answeredHere.has(id)), [feed.rows, answeredHere]);
  const rows = useMemo(() => {
    const words = filter.toLowerCase().split(" ").filter(Boolean);
    return waiting.filter(({ toolName, title, task, cwd }) =>
      words.every((word) => `${toolName} ${title} ${task} ${cwd}`.toLowerCase().includes(word)),
    );
  }, [waiting, filter]);
  const picked = waiting.filter(({ id }) => everPicked.includes(id)).map(({ id }) => id);
  const latest = useLatest({ rows, openId });

  // Only an empty pane is filled unasked. A request that ends elsewhere stays open, and says how it ended.
  useEffect(() => {
    if (wide && !openId && rows[0] && document.activeElement !== search.current) open(rows[0].id);
  }, [wide, openId, rows]);

  function step(by: 1 | -1): void {
    const next = by === 1 ? rows.find(({ id }) => id > (openId ?? "")) : rows.findLast(({ id }) => id < (openId ?? ""));
    if (next) open(next.id);
  }

  function moveOn(ids: string[], summary: string): void {
    announce(summary);
    setAnsweredHere((before) => new Set([...before, ...ids]));
    const { rows, openId } = latest.current;
    if (!openId || !ids.includes(openId)) return;
    const left = rows.filter(({ id }) => !ids.includes(id));
    open((left.find(({ id }) => id > openId) ?? left.at(-1))?.id);
  }

  function answered(request: ApprovalRequest, ending: Ending): void {
    const title = titleOf(request.toolName, request.input, request.cwd);
    moveOn([request.id], `${describeEnding(request, { ...ending, by: undefined } as Ending)}: ${title}`);
  }

  function pick(ids: string[]): void {
    if (ids.length > MAX_PICKED) announce(`${MAX_PICKED} requests can be reviewed at once.`);
    setPicked(ids.slice(0, MAX_PICKED));
    setReviewing(false);
  }

  function toggle(id: string | undefined): void {
    if (!id || !rows.some((row) => row.id === id && mayPick(row))) return;
    pick(picked.includes(id) ? picked.filter((other) => other !== id) : [...picked, id]);
  }

  const toggleAll = (): void => pick(picked.length > 0 ? [] : rows.filter(mayPick).map(({ id }) => id));
  const review = (): void => setReviewing(picked.length > 0);
  // Before the paint: after it, this would undo a review that a quick key had just opened.
  useLayoutEffect(() => setReviewing(false), [openId, picked.length === 0]);
  useKeys(
    reviewing
      ? {}
      : {
          j: () => step(1),
          k: () => step(-1),
          x: () => toggle(openId),
          "*": toggleAll,
          r: review,
          "/": () => search.current?.focus(),
        },
    ["j", "k"],
  );

  function onSearchKey({ key }: KeyboardEvent): void {
    if (key !== "Enter" && key !== "Escape") return;
    search.current?.blur();
    if (key === "Enter" && rows[0]) open(rows[0].id);
  }

  function pane(): JSX.Element | undefined {
    if (reviewing) {
      const done = (ids: string[], summary: string): void => {
        setReviewing(false);
        moveOn(ids, summary);
      };
      return <BatchPane ids={picked} done={done} cancel={() => setReviewing(false)} />;
    }
    if (!openId) return undefined;
    const listed = feed.rows.some(({ id }) => id === openId);
    return <RequestPane key={openId} id={openId} listed={listed} live={feed.status === "live"} answered={answered} />;
  }

  const shown = pane();
  if (waiting.length === 0 && !shown) {
    return feed.status === "live" ? (
      <Notice icon="check" title="Nothing is waiting for you">
        When an agent needs an answer, its request appears here at once.
      </Notice>
    ) : (
      <Notice icon="clock" title="Connecting…" />
    );
  }

  return (
    <div class={shown ? "split opened" : "split"}>
      <nav class="sidebar" aria-label="Requests">
        <div class="tools">
          <label class="pick">
            <input type="checkbox" aria-label="Select all" checked={picked.length > 0} onChange={toggleAll} />
          </label>
          <label class="filter">
            <Icon name="search" />
            <input
              type="search"
              aria-label="Filter requests"
              placeholder="Filter by command, task or folder"
              ref={search}
              value={filter}
              onInput={(event) => setFilter(event.currentTarget.value)}
              onKeyDown={onSearchKey}
            />
          </label>
        </div>
        {rows.length === 0 && <p class="hint">{filter ? "No request matches." : "Nothing is waiting."}</p>}
        <RequestList rows={rows} openId={reviewing ? undefined : openId} picked={picked} toggle={toggle} />
        {feed.more && <p class="hint">These are the oldest. More appear as you answer them.</p>}
        {picked.length > 0 && !reviewing && (
          <div class="picked">
            <span>{count(picked.length, "request")} selected</span>
            <Button class="primary" shortcut="R" onClick={review}>
              Review
            </Button>
          </div>
        )}
      </nav>
      <div class="pane">{shown}</div>
    </div>
  );
}
