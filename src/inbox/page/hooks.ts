import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePageVisible } from "./use-route.ts";

const GLANCE_MS = 450;

const isTyping = (target: EventTarget | null): boolean =>
  target instanceof Element && target.matches("textarea, input:not([type=checkbox], [type=radio])");

const isReadingOrWriting = ({ key, target }: KeyboardEvent): boolean =>
  isTyping(target) || /^(Arrow|Page|Tab)/.test(key);

/** Single-key shortcuts. A held key repeats only those in `repeating`. */
export function useKeys(actions: Record<string, (() => void) | undefined>, repeating: string[] = []): void {
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const action = actions[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
      if (document.querySelector("dialog[open]") || (isTyping(event.target) && event.key !== "Escape")) return;
      event.preventDefault();
      if (!event.repeat || repeating.includes(event.key)) action();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}

/**
 * True once the component has been on screen for a moment. Until then a key or a click was meant for whatever stood
 * there before, and each such one starts the moment again, so that drumming gets nothing through.
 */
export function useSeen(): boolean {
  const [seen, setSeen] = useState(false);
  const visible = usePageVisible();
  useEffect(() => {
    setSeen(false);
    if (!visible) return;
    const waiting = new AbortController();
    let timer: number | undefined;
    function wait(): void {
      clearTimeout(timer);
      timer = window.setTimeout(() => {
        waiting.abort();
        setSeen(true);
      }, GLANCE_MS);
    }
    wait();
    const { signal } = waiting;
    addEventListener("keydown", (event) => isReadingOrWriting(event) || wait(), { signal });
    addEventListener("pointerdown", ({ target }) => (target as Element).closest(".buttons") && wait(), { signal });
    return () => {
      waiting.abort();
      clearTimeout(timer);
    };
  }, [visible]);
  return seen;
}

/** State that outlives a reload, for what a person has typed. */
export function useDraft<T>(requestId: string, name: string, initial: T): [T, (value: T) => void] {
  const key = `assent-draft/${requestId}/${name}`;
  const [value, setValue] = useState<T>(() => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? initial);
  function keep(next: T): void {
    setValue(next);
    try {
      sessionStorage.setItem(key, JSON.stringify(next));
    } catch {
      // Too large to keep. An older draft must not come back in its place.
      sessionStorage.removeItem(key);
    }
  }
  return [value, keep];
}

export function dropDrafts(requestId: string): void {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(`assent-draft/${requestId}/`)) sessionStorage.removeItem(key);
  }
}

/** Counts up every `ms`, to redraw or reload by. */
export function useTicks(ms: number): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTicks((before) => before + 1), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return ticks;
}

/** The value of the latest render, for code that runs after a wait. */
export function useLatest<T>(value: T): { readonly current: T } {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}
