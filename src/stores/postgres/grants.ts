import type { Grant } from "../../core/permissions.ts";
import type { Store } from "../../core/store.ts";
import { digest } from "../digest.ts";
import { byAge, projectKey } from "../filters.ts";
import type { Database } from "./database.ts";

/** Rows are keyed by digests, since a path or a rule can be longer than an index allows. */
export function grantsIn(database: Database): Pick<Store, "grants" | "grant" | "revoke"> {
  return {
    async grants(project) {
      const text = "select details from assent_grants where project = $1";
      const rows = await database.prepared<{ details: string }>(text, [digest(projectKey(project))]);
      return rows.map(({ details }): Grant => JSON.parse(details)).sort(byAge);
    },
    async grant(project, grants) {
      await database.prepared(
        `insert into assent_grants (project, cwd, tenant, rule, details)
         select $1, $2, $3, * from unnest($4::text[], $5::text[]) on conflict do nothing`,
        [
          digest(projectKey(project)),
          project.cwd,
          project.tenant,
          grants.map(({ rule }) => digest(rule)),
          grants.map((grant) => JSON.stringify(grant)),
        ],
      );
    },
    async revoke(project, rule) {
      const text = "delete from assent_grants where project = $1 and rule = $2 returning rule";
      return (await database.prepared(text, [digest(projectKey(project)), digest(rule)])).length > 0;
    },
  };
}
