import type { IncomingMessage } from "node:http";
import { HttpError } from "./http.ts";
import { isText } from "./options.ts";
import type { Admission, InboxOptions, Person } from "./types.ts";

const refusal = (): HttpError => new HttpError(403, "You may not open this inbox. Sign in, then reload the page.");

/** Who is asking and the tenant that limits them, or the host's own response. Anything unclear is refused. */
export async function admit(
  { authorize, tenant }: InboxOptions,
  request: Request,
  incoming: IncomingMessage | undefined,
): Promise<Person | Response> {
  let admission: Admission;
  try {
    admission = await authorize(request, incoming);
  } catch {
    throw refusal();
  }
  if (!admission) throw refusal();
  if (admission instanceof Response) return admission;

  const person = typeof admission === "string" ? { by: admission } : admission;
  if (!isText(person.by)) {
    throw new HttpError(403, "Refused, since authorize named nobody. It must return a name or {by, tenant?}.");
  }
  if (!("tenant" in person)) return { by: person.by, tenant };
  if (!isText(person.tenant) || (tenant !== undefined && person.tenant !== tenant)) throw refusal();
  return { by: person.by, tenant: person.tenant };
}
