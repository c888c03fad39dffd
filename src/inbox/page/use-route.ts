import { useEffect, useState } from "preact/hooks";

/** It lives in the fragment, so a reload or a link shows the same thing. */
export interface Route {
  tab: "requests" | "sessions";
  id?: string | undefined;
}

export const hrefOf = ({ tab, id }: Route): string => (id ? `#${tab}/${id}` : `#${tab}`);

/** Moves without adding to the history. Links add to it. */
export function go(route: Route): void {
  history.replaceState(null, "", hrefOf(route));
  dispatchEvent(new Event("hashchange"));
}

function useChanging<T>(target: EventTarget, event: string, read: () => T): T {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = (): void => setValue(read);
    update();
    target.addEventListener(event, update);
    return () => target.removeEventListener(event, update);
  }, []);
  return value;
}

export function useRoute(): Route {
  const [tab, id] = useChanging(window, "hashchange", () => location.hash.slice(1)).split("/");
  return { tab: tab === "sessions" ? tab : "requests", id };
}

// The same width as in layout.css.
const WIDE = matchMedia("(min-width: 800px)");

/** Whether the list and the open item are side by side. */
export const useWide = (): boolean => useChanging(WIDE, "change", () => WIDE.matches);

export const usePageVisible = (): boolean => useChanging(document, "visibilitychange", () => !document.hidden);
