import type { JSX } from "preact";
import { visible, visibleLine } from "../../core/visible.ts";
import type { CallMoment, Moment, Timeline } from "../protocol.ts";
import { relativeTo } from "../titles.ts";
import { load, useLoaded } from "./api.ts";
import { useTicks } from "./hooks.ts";
import { Icon } from "./icon.tsx";
import { Markdown } from "./markdown.tsx";
import { Age, BackLink, Badge, Problem } from "./parts.tsx";
import { hrefOf } from "./use-route.ts";
import { count } from "./words.ts";

const REFRESH_MS = 3000;

const OUTCOMES: Record<CallMoment["outcome"], [label: string, tone: string]> = {
  succeeded: ["Done", "good"],
  failed: ["Failed", "bad"],
  denied: ["Denied", "bad"],
  invalid: ["Invalid", "bad"],
  stale: ["Out of date", "warn"],
  cancelled: ["Cancelled", ""],
  unknown: ["Outcome unknown", "warn"],
  pending: ["Pending", ""],
};

function decisionOf({ request, by, rule, reason, changed }: CallMoment): string | undefined {
  if (!request?.behavior) return request?.outcome ? `Request ${request.outcome}` : rule ? `Rule ${rule}` : reason;
  return `${request.behavior === "deny" ? "Denied" : changed ? "Allowed with changes" : "Allowed"}${by ? ` by ${by}` : ""}`;
}

function Call({ call, cwd }: { call: CallMoment; cwd: string | undefined }): JSX.Element {
  const { toolName, title, request, output, calledAt, agentID } = call;
  const waiting = request && !request.outcome;
  const [label, tone] = waiting ? ["Waiting", "warn"] : OUTCOMES[call.outcome];
  return (
    <li class={agentID ? "moment nested" : "moment"}>
      <Badge toolName={toolName} />
      <div>
        <p class="call">
          <code>{visibleLine(cwd ? relativeTo(cwd, title) : title)}</code>
          <span class={`pill ${tone}`}>{label}</span>
        </p>
        <p class="facts">
          <span>{visibleLine(toolName)}</span>
          <Age at={calledAt} />
          {!waiting && <span>{visible(decisionOf(call) ?? "")}</span>}
          {request && <a href={hrefOf({ tab: "requests", id: request.id })}>{waiting ? "Answer" : "Request"}</a>}
        </p>
        {output && (
          <details>
            <summary>Result</summary>
            <pre>{visible(output)}</pre>
          </details>
        )}
      </div>
    </li>
  );
}

const SPEAKERS = { prompt: ["Prompt", "person"], reply: ["Agent", "chat"], error: ["Error", "alert"] } as const;

function Said({ moment: { type, text } }: { moment: Exclude<Moment, CallMoment> }): JSX.Element {
  const [speaker, icon] = SPEAKERS[type];
  return (
    <li class={`moment ${type}`}>
      <span class="badge" role="img" aria-label={speaker}>
        <Icon name={icon} />
      </span>
      {type === "reply" ? <Markdown text={text} /> : <p class="said">{visible(text)}</p>}
    </li>
  );
}

export function TimelinePane({ id, cwd }: { id: string; cwd: string | undefined }): JSX.Element {
  const { value, error } = useLoaded(() => load<Timeline>("timeline", id), [useTicks(REFRESH_MS)]);
  return (
    <section class="scroller" aria-label="Timeline">
      <div class="stack">
        <BackLink href={hrefOf({ tab: "sessions" })}>Sessions</BackLink>
        <header class="heading">
          <div>
            <h2>Timeline</h2>
            <p class="facts">
              {cwd && (
                <span>
                  <Icon name="folder" />
                  {visibleLine(cwd)}
                </span>
              )}
              <code>{visibleLine(id)}</code>
            </p>
          </div>
        </header>
        {!value && <Problem text={error} />}
        {value && value.earlier > 0 && (
          <p class="hint">
            {count(value.earlier, "earlier step")} not shown. <code>assent audit</code> lists every call.
          </p>
        )}
        <ol class="timeline">
          {value?.moments.map((moment) =>
            moment.type === "call" ? <Call call={moment} cwd={cwd} /> : <Said moment={moment} />,
          )}
        </ol>
      </div>
    </section>
  );
}
