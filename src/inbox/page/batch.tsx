import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Answer, ApprovalRequest } from "../../core/permissions.ts";
import type { StoredRequest } from "../../core/store.ts";
import { load, sendAnswer, useLoaded } from "./api.ts";
import { DenyForm } from "./forms.tsx";
import { dropDrafts, useKeys, useSeen } from "./hooks.ts";
import { Button, Notice } from "./parts.tsx";
import { Heading } from "./request.tsx";
import { Subject, Why } from "./subject.tsx";
import { count, isPlan } from "./words.ts";

const DRAFT = "batch";

interface Props {
  /** Those of the picked requests that still wait. */
  ids: string[];
  done(answered: string[], summary: string): void;
  cancel(): void;
}

function Review({ requests, done, cancel }: Omit<Props, "ids"> & { requests: ApprovalRequest[] }): JSX.Element {
  const [denying, setDenying] = useState(false);
  const [sending, setSending] = useState(false);
  const ready = useSeen() && !sending;
  const scroller = useRef<HTMLElement>(null);
  useLayoutEffect(() => scroller.current?.focus({ preventScroll: true }), []);
  const all = count(requests.length, "request");

  async function send(answer: Answer): Promise<void> {
    if (!ready) return;
    setSending(true);
    const answered: string[] = [];
    const problems: string[] = [];
    // In order, since a step's later calls may build on its earlier ones.
    for (const { id } of requests) {
      await sendAnswer(id, answer).then(
        () => answered.push(id),
        (error) => problems.push(error.message),
      );
    }
    if (problems.length === 0) dropDrafts(DRAFT);
    const failed = problems.length > 0 ? `. ${problems.length} failed: ${problems[0]}` : "";
    done(
      answered,
      `${answer.behavior === "allow" ? "Allowed" : "Denied"} ${count(answered.length, "request")}${failed}`,
    );
  }

  /** The key turns the pages first, so that it allows nothing that was never on screen. */
  function readOnOrAllow(): void {
    const view = scroller.current as HTMLElement;
    if (view.scrollHeight - view.scrollTop - view.clientHeight > 40) view.scrollBy(0, view.clientHeight * 0.9);
    else send({ behavior: "allow" });
  }

  const deny = (): void => setDenying(true);
  const stopDenying = (): void => setDenying(false);
  useKeys(denying ? { Escape: stopDenying } : { a: readOnOrAllow, d: deny, Escape: cancel });

  return (
    <>
      <section class="scroller" aria-label="Selected requests" tabIndex={-1} ref={scroller}>
        {requests.map((request, at) => (
          <article class="stack" key={request.id}>
            <p class="pill place">
              {at + 1} of {requests.length}
            </p>
            <Heading request={request} />
            <Subject request={request} />
            {!isPlan(request) && <Why request={request} />}
          </article>
        ))}
      </section>
      <footer class="decision">
        {denying ? (
          <DenyForm id={DRAFT} title={`Deny ${all}`} ready={ready} send={send} cancel={stopDenying} />
        ) : (
          <div class="buttons">
            <Button class="primary" shortcut="A" disabled={!ready} onClick={() => send({ behavior: "allow" })}>
              Allow {all}
            </Button>
            <Button shortcut="Escape" onClick={cancel}>
              Back
            </Button>
            <Button class="deny" shortcut="D" onClick={deny}>
              Deny {all}
            </Button>
          </div>
        )}
      </footer>
    </>
  );
}

/** The picked requests in full, with one answer for all. Requests can leave it, but none can join. */
export function BatchPane({ ids, ...rest }: Props): JSX.Element | null {
  const { value, error } = useLoaded(() => Promise.all(ids.map((id) => load<StoredRequest>("request", id))), []);
  const requests = value?.map(({ request }) => request).filter(({ id }) => ids.includes(id));
  if (requests) return <Review requests={requests} {...rest} />;
  return error ? (
    <Notice icon="alert" title="These requests cannot be shown">
      {error} <Button onClick={rest.cancel}>Back</Button>
    </Notice>
  ) : null;
}
