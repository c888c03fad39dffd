import { useEffect, useState } from "preact/hooks";
import type { Answer, Ending } from "../../core/permissions.ts";

const SECRET = "assent-secret";

/** `status` is 0 where the server was not reached. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Out of the address bar, where a shared screen would show it, and into storage that only this tab and port have. */
export function takeSecretFromAddress(): void {
  const url = new URL(location.href);
  const secret = url.searchParams.get("secret");
  if (secret === null) return;
  sessionStorage.setItem(SECRET, encodeURIComponent(secret));
  url.searchParams.delete("secret");
  history.replaceState(null, "", url);
}

export async function call(api: string, id?: string, init: RequestInit = {}): Promise<Response> {
  const url = new URL(location.href);
  url.searchParams.set("api", api);
  if (id) url.searchParams.set("id", id);
  const headers = new Headers(init.headers);
  const secret = sessionStorage.getItem(SECRET);
  if (secret) headers.set("authorization", `Bearer ${secret}`);

  // A login page, reached by a redirect, must not pass for success.
  const response = await fetch(url, { ...init, headers, redirect: "manual" }).catch(() => {
    throw new ApiError(0, "The server could not be reached. Try again once it is back.");
  });
  if (response.ok) return response;
  if (response.type === "opaqueredirect") throw new ApiError(401, "You are signed out. Reload the page to sign in.");
  const body = await response.json().catch(() => undefined);
  throw new ApiError(response.status, String(body?.error ?? `The server answered with status ${response.status}.`));
}

export const load = async <T>(api: string, id?: string): Promise<T> => (await call(api, id)).json();

export async function sendAnswer(id: string, answer: Answer): Promise<Ending> {
  const headers = { "content-type": "application/json" };
  return (await call("answer", id, { method: "POST", headers, body: JSON.stringify(answer) })).json();
}

/** Loads again when a trigger changes. What it has stays on show meanwhile, and if that fails. */
export function useLoaded<T>(get: () => Promise<T>, triggers: unknown[]): { value?: T; error?: string } {
  const [state, setState] = useState<{ value?: T; error?: string }>({});
  useEffect(() => {
    let current = true;
    get().then(
      (value) => current && setState({ value }),
      (error) => current && setState((before) => ({ ...before, error: error.message })),
    );
    return () => {
      current = false;
    };
  }, triggers);
  return state;
}
