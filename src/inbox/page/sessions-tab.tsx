import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { visibleLine } from "../../core/visible.ts";
import type { SessionRow } from "../protocol.ts";
import { load, useLoaded } from "./api.ts";
import { useKeys, useTicks } from "./hooks.ts";
import { Icon, type IconName } from "./icon.tsx";
import { Age, Notice } from "./parts.tsx";
import { TimelinePane } from "./timeline.tsx";
import { go, hrefOf, useWide } from "./use-route.ts";
import { folderName, oneLine } from "./words.ts";

const REFRESH_MS = 10_000;

const STATUS: Record<SessionRow["status"], [label: string, icon: IconName]> = {
  idle: ["Idle", "check"],
  parked: ["Waiting", "alert"],
  unfinished: ["In progress", "clock"],
  damaged: ["Log damaged", "cross"],
};

export function SessionsTab({ openId }: { openId: string | undefined }): JSX.Element | null {
  const wide = useWide();
  const { value: sessions, error } = useLoaded(() => load<SessionRow[]>("sessions"), [useTicks(REFRESH_MS)]);
  const at = sessions?.findIndex(({ id }) => id === openId) ?? -1;
  const openAt = (place: number): void => sessions?.[place] && go({ tab: "sessions", id: sessions[place].id });
  useKeys({ j: () => openAt(at + 1), k: () => openAt(at - 1) }, ["j", "k"]);
  useEffect(() => {
    if (wide && !openId) openAt(0);
    document.querySelector(".row [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }, [wide, openId, sessions === undefined]);

  if (!sessions)
    return error ? (
      <Notice icon="alert" title="Sessions cannot be shown">
        {error}
      </Notice>
    ) : null;
  if (sessions.length === 0) {
    return (
      <Notice icon="chat" title="No sessions yet">
        Each session that an agent starts is listed here, with all that it did.
      </Notice>
    );
  }
  return (
    <div class={openId ? "split opened" : "split"}>
      <nav class="sidebar" aria-label="Sessions">
        <ul class="rows">
          {sessions.map(({ id, task, cwd, status, updatedAt }) => (
            <li key={id} class="row session">
              <a href={hrefOf({ tab: "sessions", id })} aria-current={id === openId}>
                <span class={`badge ${status}`}>
                  <Icon name={STATUS[status][1]} />
                </span>
                <span class="title">{oneLine(task) || "No prompt yet"}</span>
                <span class="context">
                  <b>{visibleLine(folderName(cwd))}</b> {STATUS[status][0]}
                </span>
                <Age at={updatedAt} />
              </a>
            </li>
          ))}
        </ul>
      </nav>
      <div class="pane">{openId && <TimelinePane key={openId} id={openId} cwd={sessions[at]?.cwd} />}</div>
    </div>
  );
}
