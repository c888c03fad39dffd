import type { JSX } from "preact";
import type { Answer, ApprovalRequest } from "../../core/permissions.ts";
import { isConnection } from "../../core/subject.ts";
import { AlwaysForm, ChangeForm, DenyForm, NoteForm } from "./forms.tsx";
import { useDraft, useKeys } from "./hooks.ts";
import { Button } from "./parts.tsx";
import { QUESTIONS_FORM } from "./questions.tsx";
import { isPlan, isQuestion } from "./words.ts";

type Step = "choose" | "change" | "always" | "deny";

interface Props {
  request: ApprovalRequest;
  /** The request has been seen, and no answer is on its way. */
  ready: boolean;
  send(answer: Answer): void;
}

/** The ways to answer one request. */
export function Decision({ request, ready, send }: Props): JSX.Element {
  const [step, setStep] = useDraft<Step>(request.id, "step", "choose");
  const question = isQuestion(request);
  const plan = isPlan(request);
  const cancel = (): void => setStep("choose");
  const change = question || isConnection(request) ? undefined : () => setStep("change");
  const always = question || plan || request.suggestions.length === 0 ? undefined : () => setStep("always");
  const deny = (): void => setStep("deny");
  const denial = question ? "Decline" : plan ? "Keep planning" : "Deny";

  function allow(): void {
    if (question) document.forms.namedItem(QUESTIONS_FORM)?.requestSubmit();
    else send({ behavior: "allow" });
  }

  useKeys(step === "choose" ? { a: allow, e: change, w: always, d: deny } : { Escape: cancel });

  const form = { ready, send, cancel };
  if (step === "deny") return <DenyForm id={request.id} title={denial} {...form} />;
  if (step === "always") return <AlwaysForm request={request} {...form} />;
  if (step === "change")
    return plan ? <NoteForm request={request} {...form} /> : <ChangeForm request={request} {...form} />;
  return (
    <div class="buttons">
      <Button class="primary" shortcut="A" disabled={!ready} onClick={allow}>
        {question ? "Send answer" : plan ? "Approve" : "Allow"}
      </Button>
      {change && (
        <Button shortcut="E" onClick={change}>
          {plan ? "Approve with a note" : "Allow with changes"}
        </Button>
      )}
      {always && (
        <Button shortcut="W" onClick={always}>
          Always allow
        </Button>
      )}
      <Button class="deny" shortcut="D" onClick={deny}>
        {denial}
      </Button>
    </div>
  );
}
