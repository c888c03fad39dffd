import type { Grant } from "../core/permissions.ts";
import type { Rules } from "../core/rules.ts";

/** A new grant compiles at most this many again, and the rest only once in as many. */
const BATCH = 32;

export function withGrants(rules: Rules, grants: readonly Pick<Grant, "rule" | "scope">[]): Rules {
  return rules.with(
    ["project", "session"].map((scope) => ({
      source: `${scope} grant`,
      allow: grants.flatMap((grant) => (grant.scope === scope ? grant.rule : [])),
      lenient: true,
    })),
  );
}

/** A session's rules under one list of project grants, as its own grants come and go. */
export class GrantedRules {
  readonly project: readonly Grant[];
  readonly #base: Rules;
  #older: { count: number; last: Grant | undefined; rules: Rules } | undefined;
  #all: { grants: readonly Grant[]; rules: Rules } | undefined;

  constructor(rules: Rules, project: readonly Grant[]) {
    this.project = project;
    this.#base = withGrants(rules, project);
  }

  with(grants: readonly Grant[]): Rules {
    if (this.#all?.grants === grants) return this.#all.rules;
    const count = grants.length - (grants.length % BATCH);
    // Grants are added at the end, so revoking an older one puts another in this place.
    const last = grants[count - 1];
    if (this.#older?.count !== count || this.#older.last !== last)
      this.#older = { count, last, rules: withGrants(this.#base, grants.slice(0, count)) };
    this.#all = { grants, rules: withGrants(this.#older.rules, grants.slice(count)) };
    return this.#all.rules;
  }
}
