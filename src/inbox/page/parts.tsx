// Small pieces that several views share.
import type { ButtonHTMLAttributes, ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { visible } from "../../core/visible.ts";
import { Icon, type IconName } from "./icon.tsx";
import { count, duration, kindOf } from "./words.ts";

const TEXT_STEP = 50_000;
const FULL_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function Badge({ toolName }: { toolName: string }): JSX.Element {
  const { icon } = kindOf(toolName);
  return (
    <span class="badge" data-icon={icon}>
      <Icon name={icon} />
    </span>
  );
}

export function Age({ at }: { at: number }): JSX.Element {
  const age = Date.now() - at;
  return (
    <time dateTime={new Date(at).toISOString()} title={FULL_TIME.format(at)}>
      {age < 60_000 ? "just now" : `${duration(age)} ago`}
    </time>
  );
}

export function Button({
  shortcut,
  children,
  ...rest
}: { shortcut?: string } & ButtonHTMLAttributes<HTMLButtonElement>): JSX.Element {
  return (
    <button type="button" aria-keyshortcuts={shortcut} {...rest}>
      {children}
      {shortcut && (
        <span class="key" aria-hidden="true">
          {shortcut.replace("Control+Enter", "Ctrl ↵").replace("Escape", "Esc")}
        </span>
      )}
    </button>
  );
}

export function Notice(props: { icon: IconName; title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="notice">
      <span class="emblem" data-icon={props.icon}>
        <Icon name={props.icon} />
      </span>
      <h2>{props.title}</h2>
      <p>{props.children}</p>
    </div>
  );
}

export function Problem({ text }: { text: string | undefined }): JSX.Element | null {
  return text ? (
    <p class="problem" role="alert">
      {visible(text)}
    </p>
  ) : null;
}

export function Card(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }): JSX.Element {
  return (
    <section class="card">
      <header>
        <h3>{visible(props.title)}</h3>
        <span>{props.aside}</span>
      </header>
      {props.children}
    </section>
  );
}

export function More({ left, noun, show }: { left: number; noun: string; show(): void }): JSX.Element | null {
  return left > 0 ? (
    <Button class="more" onClick={show}>
      Show more ({count(left, noun)} not shown)
    </Button>
  ) : null;
}

/** Text of any length, drawn a part at a time. */
export function LongText({ text }: { text: string }): JSX.Element {
  const [shown, setShown] = useState(TEXT_STEP);
  return (
    <>
      {visible(text.slice(0, shown))}
      <More left={text.length - shown} noun="character" show={() => setShown(shown * 2)} />
    </>
  );
}

export function BackLink({ href, children }: { href: string; children: string }): JSX.Element {
  return (
    <a class="back" href={href}>
      <Icon name="back" />
      {children}
    </a>
  );
}
