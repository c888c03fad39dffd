import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Answer, ApprovalRequest, Ending } from "../../core/permissions.ts";
import type { StoredRequest } from "../../core/store.ts";
import { visible, visibleLine } from "../../core/visible.ts";
import { load, sendAnswer, useLoaded } from "./api.ts";
import { Decision } from "./decision.tsx";
import { dropDrafts, useKeys, useSeen } from "./hooks.ts";
import { Icon } from "./icon.tsx";
import { Age, BackLink, Badge, Notice, Problem } from "./parts.tsx";
import { Questions } from "./questions.tsx";
import { Fields, Subject, Why } from "./subject.tsx";
import { hrefOf } from "./use-route.ts";
import { describeEnding, duration, headingOf, isPlan, isQuestion } from "./words.ts";

export function Heading({ request }: { request: ApprovalRequest }): JSX.Element {
  const { toolName, cwd, tenant, agentID, createdAt, expiresAt, task, sessionId } = request;
  const left = expiresAt === undefined ? 0 : expiresAt - Date.now();
  return (
    <>
      <header class="heading">
        <Badge toolName={toolName} />
        <div>
          <h2>{headingOf(request)}</h2>
          <p class="facts">
            <span>
              <Icon name="folder" />
              {visibleLine(cwd)}
            </span>
            <span>
              <Icon name="clock" />
              <Age at={createdAt} />
            </span>
            {tenant && <span class="pill">{visibleLine(tenant)}</span>}
            {agentID && <span class="pill">Subagent</span>}
            {left > 0 && <span class="pill warn">Expires in {duration(left)}</span>}
          </p>
        </div>
      </header>
      <section class="task">
        <h3>The agent’s task</h3>
        <a href={hrefOf({ tab: "sessions", id: sessionId })}>Timeline</a>
        <p>{visible(task)}</p>
      </section>
    </>
  );
}

function Ended({ request, ending }: { request: ApprovalRequest; ending: Ending }): JSX.Element {
  const answer = ending.outcome === "answered" ? ending.answer : undefined;
  const allowed = answer?.behavior === "allow" || ending.outcome === "granted";
  const detail = answer?.behavior === "deny" ? answer.message : "reason" in ending ? ending.reason : undefined;
  return (
    <p class={`ended ${allowed ? "good" : "bad"}`} role="status">
      <Icon name={allowed ? "check" : "cross"} />
      <b>{visibleLine(describeEnding(request, ending))}</b>
      <Age at={ending.at} />
      {detail && <span>{visible(detail)}</span>}
    </p>
  );
}

type Answered = (request: ApprovalRequest, ending: Ending) => void;

function Review({ request, ending, answered }: StoredRequest & { answered: Answered }): JSX.Element {
  const [sending, setSending] = useState(false);
  const [problem, setProblem] = useState<string>();
  const ready = useSeen() && !sending && !ending;
  const scroller = useRef<HTMLElement>(null);
  // Arrows and Space then scroll the request, and a screen reader starts on it.
  useLayoutEffect(() => scroller.current?.focus({ preventScroll: true }), []);
  useKeys({ t: () => location.assign(hrefOf({ tab: "sessions", id: request.sessionId })) });

  async function send(answer: Answer): Promise<void> {
    if (!ready) return;
    setSending(true);
    setProblem(undefined);
    try {
      answered(request, await sendAnswer(request.id, answer));
      dropDrafts(request.id);
    } catch (error) {
      setProblem((error as Error).message);
      setSending(false);
    }
  }

  const given = ending?.outcome === "answered" && ending.answer.behavior === "allow" ? ending.answer : undefined;
  return (
    <>
      <section class="scroller" aria-label={headingOf(request)} tabIndex={-1} ref={scroller}>
        <div class="stack">
          <BackLink href={hrefOf({ tab: "requests" })}>Requests</BackLink>
          <Heading request={request} />
          {isQuestion(request) ? (
            <Questions request={request} disabled={ending !== undefined} send={send} />
          ) : (
            <Subject request={request} />
          )}
          {!isQuestion(request) && !isPlan(request) && <Why request={request} />}
          <Fields title="Given with the answer" values={{ ...given?.updatedInput, ...given?.remember }} />
        </div>
      </section>
      <footer class="decision">
        <Problem text={problem} />
        {ending ? (
          <Ended request={request} ending={ending} />
        ) : (
          <Decision request={request} ready={ready} send={send} />
        )}
      </footer>
    </>
  );
}

interface Props {
  id: string;
  /** Changes to these two are the cues to load it again. */
  listed: boolean;
  live: boolean;
  answered: Answered;
}

/** Mount it with the id as its key: nothing about one request may carry over to the next. */
export function RequestPane({ id, listed, live, answered }: Props): JSX.Element | null {
  const { value, error } = useLoaded(() => load<StoredRequest>("request", id), [listed, live]);
  if (value) return <Review {...value} answered={answered} />;
  return error ? (
    <Notice icon="alert" title="This request cannot be shown">
      {error} <a href={hrefOf({ tab: "requests" })}>Back to the list</a>
    </Notice>
  ) : null;
}
