import { AssentError } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import type { InboxOptions, ServeInboxOptions } from "./types.ts";

type Expectations = Record<string, [description: string, holds: (value: unknown) => boolean]>;

export const isText = (value: unknown): value is string => typeof value === "string" && value !== "";
const isObject = (value: unknown): boolean => typeof value === "object" && value !== null;
const isOrigin = (value: unknown): boolean => isText(value) && /^https?:\/\//i.test(value) && URL.canParse(value);

const SHARED: Expectations = {
  store: ["a store, a folder or a postgres:// URL", (value) => isText(value) || isObject(value)],
  tenant: ["a name", isText],
  env: ["an object of variables", isObject],
  origins: ['a list such as ["https://example.com"]', (value) => Array.isArray(value) && value.every(isOrigin)],
};

function check(options: object, expectations: Expectations): void {
  for (const [name, value] of Object.entries(options)) {
    const expected = Object.hasOwn(expectations, name) ? expectations[name] : undefined;
    if (!expected) {
      const hint = didYouMean(name, Object.keys(expectations));
      throw new AssentError("invalid_option", `The inbox has no option "${name}".${hint}`);
    }
    const [description, holds] = expected;
    if (value !== undefined && !holds(value)) {
      throw new AssentError("invalid_option", `The inbox's "${name}" must be ${description}.`);
    }
  }
}

export function checkInboxOptions(options: InboxOptions): void {
  check(options ?? {}, {
    ...SHARED,
    authorize: ["a function", (value) => typeof value === "function"],
    basePath: ['a path that starts with "/"', (value) => isText(value) && value.startsWith("/")],
  });
  if (!options?.authorize) {
    throw new AssentError(
      "invalid_option",
      "createInbox needs authorize(request), which returns the person's name, or false to refuse. For an inbox behind a secret of its own, use serveInbox.",
    );
  }
}

export function checkServeOptions(options: ServeInboxOptions): void {
  check(options, {
    ...SHARED,
    port: ["a whole number from 0 to 65535", (value) => typeof value === "number" && value === (value & 0xffff)],
    host: ["an address or a host name", isText],
    secret: ["some text; leave it out for a random one", isText],
  });
}
