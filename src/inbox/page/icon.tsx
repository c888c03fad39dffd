import type { JSX } from "preact";

const CIRCLE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";

const PATHS = {
  terminal: "m5 7 5 5-5 5m8 0h6",
  pencil: "m4 20 1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  file: "M6 3h8l5 5v13H6zm7 0v6h6",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5 20 20",
  globe: `${CIRCLE}M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  branch: "M6 4v7a4 4 0 0 0 4 4h9m-4-4 4 4-4 4",
  question: `${CIRCLE}M9.5 9.5a2.5 2.5 0 1 1 4 2c-1 .7-1.5 1-1.5 2m0 3v.1`,
  plan: "m4 7 1.5 1.5L8 5.5M12 7h8M4 16l1.5 1.5 2.5-3m4 1.5h8",
  plug: "M9 3v5m6-5v5M6 8h12v3a6 6 0 0 1-12 0zm6 9v4",
  check: "m5 12.5 4.5 4.5L19 7",
  cross: "m6 6 12 12M18 6 6 18",
  alert: `${CIRCLE}M12 7.5V13m0 3.4v.1`,
  clock: `${CIRCLE}M12 7v5l3 2`,
  folder: "M3 6h6l2 2h10v11H3z",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 20c1-6 13-6 14 0",
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  lock: "M5 11h14v9H5zm3 0V8a4 4 0 0 1 8 0v3",
  back: "m14 6-6 6 6 6",
  keyboard: "M3 6h18v12H3zm4 4h.1m3.2 0h.1m3.2 0h.1m3.2 0h.1M8 14h8",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
