import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { useKeys } from "./hooks.ts";
import { Icon } from "./icon.tsx";
import { Button } from "./parts.tsx";

const SHORTCUTS: [keys: string[], meaning: string][] = [
  [["J", "K"], "Next, previous"],
  [["A"], "Allow"],
  [["E"], "Allow with changes"],
  [["W"], "Always allow"],
  [["D"], "Deny, with a message"],
  [["Ctrl ↵"], "Send the form"],
  [["Esc"], "Leave the form"],
  [["X", "*"], "Select this one, or all"],
  [["R"], "Review the selected together"],
  [["T"], "The session’s timeline"],
  [["I"], "Back to the requests"],
  [["/"], "Filter"],
];

export function Help(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const show = (): void => dialog.current?.showModal();
  useKeys({ "?": show });
  return (
    <>
      <Button class="quiet help" aria-label="Keyboard shortcuts" title="Keyboard shortcuts (?)" onClick={show}>
        <Icon name="keyboard" />
      </Button>
      <dialog ref={dialog} aria-labelledby="help-title">
        <h2 id="help-title">Keyboard shortcuts</h2>
        <dl>
          {SHORTCUTS.map(([keys, meaning]) => (
            <div>
              <dt>{meaning}</dt>
              <dd>
                {keys.map((key) => (
                  <kbd class="key">{key}</kbd>
                ))}
              </dd>
            </div>
          ))}
        </dl>
        <Button onClick={() => dialog.current?.close()}>Close</Button>
      </dialog>
    </>
  );
}
