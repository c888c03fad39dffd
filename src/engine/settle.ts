import type { ApprovalRequest, Ending, Remember } from "../core/permissions.ts";
import type { Places } from "../core/rules.ts";
import type { Lease, RequestFilter, Settlement, Store } from "../core/store.ts";
import { compileRules } from "../policy/rules.ts";
import { pause } from "../workspace/pace.ts";

export const isOverdue = ({ expiresAt }: ApprovalRequest, now = Date.now()): boolean =>
  expiresAt !== undefined && now >= expiresAt;

/** Every ending goes through here, from any process, so that a deadline holds though no timer ran. */
export function settle(settler: Pick<Lease, "settle">, request: ApprovalRequest, ending: Ending): Promise<Settlement> {
  const late = isOverdue(request, ending.at);
  return settler.settle(request.id, late ? { outcome: "expired", at: request.expiresAt ?? ending.at } : ending);
}

export async function expire(store: Store, request: ApprovalRequest): Promise<Ending> {
  return (await settle(store, request, { outcome: "expired", at: Date.now() })).ending;
}

const PAGE = 500;

/** In pages, since a fleet may have more waiting than should be held at once. */
export async function* eachPending(store: Store, filter: RequestFilter): AsyncGenerator<ApprovalRequest> {
  for (let { after } = filter; ;) {
    const limit = Math.min(filter.limit ?? PAGE, PAGE);
    const page = await store.pending({ ...filter, after, limit });
    yield* page;
    if (page.length < limit) return;
    after = page.at(-1)?.id;
    await pause();
  }
}

/** For the winning answer: keeps a project's grant, and settles the waiting requests that the grant covers. */
export async function spreadGrant(
  store: Store,
  origin: ApprovalRequest,
  remember: Remember,
  by: string | undefined,
  places: Places,
): Promise<void> {
  const { cwd, tenant, sessionId } = origin;
  const { rules, scope } = remember;
  const at = Date.now();
  if (scope === "project")
    await store.grant(
      { cwd, tenant },
      rules.map((rule) => ({ rule, scope, by, at })),
    );
  const granted = compileRules([{ source: `${scope} grant`, allow: rules }], places);
  for await (const request of eachPending(store, scope === "session" ? { sessionId } : { tenant })) {
    if (request.cwd !== cwd || request.tenant !== tenant || request.basis !== "open") continue;
    // Only a first sieve: before the call runs, its own gate judges it again with these rules.
    const earlier = request.accesses.flatMap(({ covered, rule }) => (covered && rule) || []);
    const call = { tool: request.toolName, accesses: request.accesses };
    const { behavior } = granted
      .with([{ source: "earlier", allow: earlier, lenient: true }])
      .decide(call, { mode: "default" });
    if (behavior !== "allow") continue;
    await settle(store, request, {
      outcome: "granted",
      reason: `Covered by the ${scope} grant ${rules.join(", ")}.`,
      rules,
      at,
    });
  }
}
