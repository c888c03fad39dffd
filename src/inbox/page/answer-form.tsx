import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./parts.tsx";

interface Props {
  title: string;
  action: string;
  tone?: "primary" | "danger";
  ready: boolean;
  submit(): void;
  cancel(): void;
  children: ComponentChildren;
}

/** Ctrl+Enter or ⌘+Enter sends a form from any field. A held Enter sends nothing. */
export function submitOnModifiedEnter(event: KeyboardEvent): void {
  if (event.key !== "Enter" || event.isComposing) return;
  const modified = event.ctrlKey || event.metaKey;
  if (modified || (event.repeat && !(event.target instanceof HTMLTextAreaElement))) event.preventDefault();
  if (modified && !event.repeat) (event.currentTarget as HTMLFormElement).requestSubmit();
}

/** A double click on the button that opened the form may end on the one that sends it. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail > 1) event.preventDefault();
}

/** The frame of every answer that takes more than one key. */
export function AnswerForm({ title, action, tone = "primary", ready, submit, cancel, children }: Props): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    form.current?.querySelector<HTMLElement>("textarea, input:checked")?.focus();
    return () => document.querySelector<HTMLElement>(".scroller")?.focus({ preventScroll: true });
  }, []);
  function onSubmit(event: Event): void {
    event.preventDefault();
    if (ready) submit();
  }
  return (
    <form class="answer-form" aria-label={title} ref={form} onSubmit={onSubmit} onKeyDown={submitOnModifiedEnter}>
      <h3>{title}</h3>
      <div class="form-fields">{children}</div>
      <div class="buttons">
        <Button type="submit" class={tone} disabled={!ready} shortcut="Control+Enter" onClick={ignoreSecondClick}>
          {action}
        </Button>
        <Button onClick={cancel} shortcut="Escape">
          Cancel
        </Button>
      </div>
    </form>
  );
}
