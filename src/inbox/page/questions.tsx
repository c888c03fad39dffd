import type { JSX } from "preact";
import type { Answer, ApprovalRequest, Question } from "../../core/permissions.ts";
import { visible } from "../../core/visible.ts";
import { submitOnModifiedEnter } from "./answer-form.tsx";
import { Choice } from "./forms.tsx";
import { useDraft } from "./hooks.ts";
import { Card } from "./parts.tsx";

export const QUESTIONS_FORM = "questions";

/** `chosen` holds places among the options. */
interface Reply {
  chosen: number[];
  text: string;
}

const NO_REPLY: Reply = { chosen: [], text: "" };

/** A free-form option stands for the person's own words. */
function answerOf({ options }: Question, { chosen, text }: Reply): string {
  const labels = options.filter(({ freeForm }, at) => chosen.includes(at) && !freeForm).map(({ label }) => label);
  return [...labels, text.trim()].filter(Boolean).join(", ");
}

function OneQuestion(props: { question: Question; name: string; reply: Reply; set(reply: Reply): void }): JSX.Element {
  const { question, header, multiSelect, options } = props.question;
  const { name, reply, set } = props;
  const own = options.find(({ freeForm }) => freeForm);

  function choose(at: number, checked: boolean): void {
    if (!multiSelect || (checked && options[at]?.isCancel)) set({ chosen: [at], text: "" });
    else set({ ...reply, chosen: [...withoutCancel.filter((other) => other !== at), ...(checked ? [at] : [])] });
  }
  const withoutCancel = reply.chosen.filter((at) => !options[at]?.isCancel);

  return (
    <Card title={header || "Question"} aside={multiSelect ? "Choose any" : "Choose one"}>
      <fieldset class="question">
        <legend>{visible(question)}</legend>
        {options.map(
          (option, at) =>
            !option.freeForm && (
              <Choice
                type={multiSelect ? "checkbox" : "radio"}
                name={name}
                checked={reply.chosen.includes(at)}
                set={(checked) => choose(at, checked)}
              >
                <b>{visible(option.label)}</b> {option.description && <small>{visible(option.description)}</small>}
              </Choice>
            ),
        )}
        <label class="field">
          <span>{own ? visible(own.label) : "Or in your own words"}</span>
          <input
            type="text"
            placeholder={own && visible(own.description)}
            value={reply.text}
            onInput={(event) => set({ chosen: multiSelect ? withoutCancel : [], text: event.currentTarget.value })}
          />
        </label>
      </fieldset>
    </Card>
  );
}

interface Props {
  request: ApprovalRequest;
  disabled: boolean;
  send(answer: Answer): void;
}

export function Questions({ request, disabled, send }: Props): JSX.Element {
  const { questions } = request.input;
  const [replies, setReplies] = useDraft(
    request.id,
    "replies",
    questions.map(() => NO_REPLY),
  );

  function onSubmit(event: Event): void {
    event.preventDefault();
    const answers = questions.map((question, at) => [question.question, answerOf(question, replies[at] as Reply)]);
    const cancelled = questions.some(({ options }, at) => replies[at]?.chosen.some((i) => options[i]?.isCancel));
    const missing = answers.findIndex(([, answer]) => !answer);
    if (missing === -1 || cancelled) {
      send({
        behavior: "allow",
        updatedInput: { answers: Object.fromEntries(answers.filter(([, answer]) => answer)) },
      });
      return;
    }
    const form = event.currentTarget as HTMLFormElement;
    const field = form.querySelectorAll(".question")[missing]?.querySelector("input") as HTMLInputElement;
    field.setCustomValidity("Choose an option, or write an answer.");
    field.reportValidity();
    form.addEventListener("input", () => field.setCustomValidity(""), { once: true });
  }

  return (
    <form id={QUESTIONS_FORM} noValidate onSubmit={onSubmit} onKeyDown={submitOnModifiedEnter}>
      <fieldset class="stack" disabled={disabled}>
        {questions.map((question, at) => (
          <OneQuestion
            question={question}
            name={`question-${at}`}
            reply={replies[at] as Reply}
            set={(reply) => setReplies(replies.with(at, reply))}
          />
        ))}
      </fieldset>
    </form>
  );
}
