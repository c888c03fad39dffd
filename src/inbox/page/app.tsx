import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { visibleLine } from "../../core/visible.ts";
import { Help } from "./help.tsx";
import { useKeys, useTicks } from "./hooks.ts";
import { Icon } from "./icon.tsx";
import { Notice } from "./parts.tsx";
import { RequestsTab } from "./requests-tab.tsx";
import { SessionsTab } from "./sessions-tab.tsx";
import { type Feed, useFeed } from "./use-feed.ts";
import { go, hrefOf, useRoute } from "./use-route.ts";

const TOAST_MS = 4000;
const AGES_REFRESH_MS = 30_000;

const STATUS: Record<Feed["status"], string> = {
  connecting: "Connecting",
  live: "Live",
  offline: "Offline",
  refused: "Locked",
};

export function App(): JSX.Element {
  const feed = useFeed();
  const { tab, id } = useRoute();
  const [toast, setToast] = useState<{ text: string }>();
  const waiting = feed.rows.length > 0 && `${feed.rows.length.toLocaleString("en")}${feed.more ? "+" : ""}`;

  useTicks(AGES_REFRESH_MS);
  useKeys({ i: tab === "sessions" ? () => go({ tab: "requests" }) : undefined });
  useEffect(() => {
    document.title = waiting ? `(${waiting}) Assent inbox` : "Assent inbox";
  }, [waiting]);
  useEffect(() => {
    const timer = setTimeout(() => setToast(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);

  return (
    <>
      <header class="top">
        <h1>
          <span class="logo">
            <Icon name="check" />
          </span>
          <span class="name">Assent</span>
        </h1>
        <nav aria-label="Views">
          <a href={hrefOf({ tab: "requests" })} aria-current={tab === "requests"}>
            Requests {waiting && <span class="count">{waiting}</span>}
          </a>
          <a href={hrefOf({ tab: "sessions" })} aria-current={tab === "sessions"}>
            Sessions
          </a>
        </nav>
        <span class="who">{visibleLine([feed.by, feed.tenant].filter(Boolean).join(" · "))}</span>
        <span class={`status ${feed.status}`}>{STATUS[feed.status]}</span>
        <Help />
      </header>
      {feed.status === "offline" && (
        <p class="offline-banner" role="alert">
          Not connected. Requests stay stored, and this page reconnects by itself.
        </p>
      )}
      <main>
        {feed.status === "refused" ? (
          <Notice icon="lock" title="This inbox is locked">
            {feed.refusal}
          </Notice>
        ) : tab === "sessions" ? (
          <SessionsTab openId={id} />
        ) : (
          <RequestsTab feed={feed} openId={id} announce={(text) => setToast({ text })} />
        )}
      </main>
      <div class="toast" role="status">
        {toast && <p>{visibleLine(toast.text)}</p>}
      </div>
    </>
  );
}
