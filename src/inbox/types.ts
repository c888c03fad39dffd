import type { IncomingMessage, ServerResponse } from "node:http";
import type { StoreOptions } from "../index.ts";

export interface Person {
  /** Recorded with each answer. */
  by: string;
  /** Limits the person to this tenant. Present but empty, it denies: a missing value must not mean "all". */
  tenant?: string;
}

/** A name or a `Person` admits. A `Response` (a redirect to a login page, say) is sent in place of the inbox. */
export type Admission = string | Person | Response | false | null | undefined;

/** `incoming` is given by `inbox.node`, with whatever earlier middleware put on it. A throw denies. */
export type AuthorizePerson = (request: Request, incoming?: IncomingMessage) => Admission | Promise<Admission>;

export interface InboxOptions extends StoreOptions {
  authorize: AuthorizePerson;
  /** Answers 404 on any other path. Left out, the inbox answers wherever it is mounted. */
  basePath?: string | undefined;
  /** The addresses that people open, where a proxy changes the Host header. */
  origins?: string[] | undefined;
}

export interface Inbox {
  (request: Request): Promise<Response>;
  fetch(request: Request): Promise<Response>;
  /** The same handler for `node:http` and Express. */
  node(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void>;
  /** Ends the live lists, which would keep the host's server from closing. */
  close(): Promise<void>;
}

export interface ServeInboxOptions extends StoreOptions, Pick<InboxOptions, "origins"> {
  /** By default 7465, or a free port if that is taken. */
  port?: number | undefined;
  /** By default 127.0.0.1. */
  host?: string | undefined;
  /** By default `ASSENT_INBOX_SECRET`, else a random one that is kept in `ASSENT_HOME`. */
  secret?: string | undefined;
}

export interface InboxServer {
  /** It carries the secret. */
  url: string;
  close(): Promise<void>;
}
