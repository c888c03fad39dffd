import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Arguments } from "../../core/messages.ts";
import type { Answer, ApprovalRequest, Remember } from "../../core/permissions.ts";
import { visible, visibleLine } from "../../core/visible.ts";
import { AnswerForm } from "./answer-form.tsx";
import { useDraft } from "./hooks.ts";
import { Problem } from "./parts.tsx";
import { argumentsOf, isMcp } from "./subject.tsx";
import { folderName } from "./words.ts";

export interface FormProps {
  ready: boolean;
  send(answer: Answer): void;
  cancel(): void;
}

type RequestFormProps = FormProps & { request: ApprovalRequest };

function TextField(props: { label: string; value: string; code?: boolean; set(value: string): void }): JSX.Element {
  return (
    <label class="field">
      <span>{props.label}</span>
      <textarea
        class={props.code ? "code" : undefined}
        value={props.value}
        spellcheck={!props.code}
        autocapitalize={props.code ? "off" : undefined}
        onInput={(event) => props.set(event.currentTarget.value)}
      />
    </label>
  );
}

export function Choice(props: {
  type: "radio" | "checkbox";
  name: string;
  checked: boolean;
  set(checked: boolean): void;
  children: ComponentChildren;
}): JSX.Element {
  const { set, children, type, name, checked } = props;
  return (
    <label class="choice">
      <input
        type={type as "radio"}
        name={name}
        checked={checked}
        onChange={(event) => set(event.currentTarget.checked)}
      />
      <span>{children}</span>
    </label>
  );
}

export function DenyForm({ id, title, send, ...frame }: FormProps & { id: string; title: string }): JSX.Element {
  const [message, setMessage] = useDraft(id, "denial", "");
  const [interrupt, setInterrupt] = useDraft(id, "interrupt", false);
  const submit = (): void =>
    send({ behavior: "deny", message: message.trim() || undefined, interrupt: interrupt || undefined });
  return (
    <AnswerForm title={title} action={title} tone="danger" submit={submit} {...frame}>
      <TextField label="Tell the agent why, or what to do instead (optional)" value={message} set={setMessage} />
      <Choice type="checkbox" name="interrupt" checked={interrupt} set={setInterrupt}>
        Also stop the agent’s turn
      </Choice>
    </AnswerForm>
  );
}

export function NoteForm({ request, send, ...frame }: RequestFormProps): JSX.Element {
  const [message, setMessage] = useDraft(request.id, "note", "");
  const submit = (): void => send({ behavior: "allow", updatedInput: message.trim() ? { message } : undefined });
  return (
    <AnswerForm title="Approve with a note" action="Approve" submit={submit} {...frame}>
      <TextField label="The agent reads this before it starts" value={message} set={setMessage} />
    </AnswerForm>
  );
}

export function AlwaysForm({ request, send, ...frame }: RequestFormProps): JSX.Element {
  const [rule, setRule] = useState(request.suggestions[0] as string);
  const [scope, setScope] = useState<Remember["scope"]>("session");
  const submit = (): void => send({ behavior: "allow", remember: { rules: [rule], scope } });
  return (
    <AnswerForm title="Always allow" action="Allow and remember" submit={submit} {...frame}>
      <fieldset>
        <legend>Calls that match</legend>
        {request.suggestions.map((suggestion) => (
          <Choice type="radio" name="rule" checked={suggestion === rule} set={() => setRule(suggestion)}>
            <code>{visible(suggestion)}</code>
          </Choice>
        ))}
      </fieldset>
      <fieldset>
        <legend>From now on</legend>
        <Choice type="radio" name="scope" checked={scope === "session"} set={() => setScope("session")}>
          In this session
        </Choice>
        <Choice type="radio" name="scope" checked={scope === "project"} set={() => setScope("project")}>
          {`In every session in ${visibleLine(folderName(request.cwd))}`}
        </Choice>
      </fieldset>
    </AnswerForm>
  );
}

const textOf = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

function editedValue(name: string, original: unknown, text: string): unknown {
  // A text area turns CRLF into LF.
  if (typeof original === "string") return /^[^\n]*\r\n/.test(original) ? text.replace(/\r?\n/g, "\r\n") : text;
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`"${name}" is not valid JSON: ${(error as Error).message}`);
  }
}

/** What a person most likely wants to change comes first, and so has the focus. */
const FIRST = ["command", "new_string", "content", "url"];

export function ChangeForm({ request, send, ...frame }: RequestFormProps): JSX.Element {
  const originals: Arguments = isMcp(request) ? { arguments: argumentsOf(request) } : argumentsOf(request);
  const names = Object.keys(originals).sort((a, b) => Number(FIRST.includes(b)) - Number(FIRST.includes(a)));
  const [edits, setEdits] = useDraft<Record<string, string>>(request.id, "changes", {});
  const [problem, setProblem] = useState<string>();

  function submit(): void {
    try {
      const changes = Object.entries(edits).map(([name, text]) => [name, editedValue(name, originals[name], text)]);
      setProblem(undefined);
      send({ behavior: "allow", updatedInput: changes.length > 0 ? Object.fromEntries(changes) : undefined });
    } catch (error) {
      setProblem((error as Error).message);
    }
  }

  return (
    <AnswerForm title="Allow with changes" action="Allow as changed" submit={submit} {...frame}>
      {names.map((name) => (
        <TextField
          code
          label={name}
          value={edits[name] ?? textOf(originals[name])}
          set={(text) => setEdits({ ...edits, [name]: text })}
        />
      ))}
      <Problem text={problem} />
    </AnswerForm>
  );
}
