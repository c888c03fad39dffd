import { didYouMean } from "../core/nearest.ts";
import { visibleLine } from "../core/visible.ts";
import { listGrants, revokeGrant } from "../index.ts";
import { type Arguments, actionOf, UsageError } from "./arguments.ts";
import { storeOptionsOf } from "./flags.ts";
import { ago, EXIT, print, printJson, printTable } from "./output.ts";

export async function run(args: Arguments): Promise<number> {
  const action = actionOf(args, ["list", "revoke", "settings"]);
  const project = { ...storeOptionsOf(args), cwd: args.text("workdir") };
  const grants = await listGrants(project);
  const rules = grants.map(({ rule }) => rule);

  if (action === "revoke") {
    if (args.words.length === 0) throw new UsageError("Name the rule to revoke, as assent grants prints it.");
    const missing: string[] = [];
    for (const rule of args.words) {
      if (await revokeGrant(rule, project)) print(`Revoked ${visibleLine(rule)}`);
      else missing.push(`${rule} is not granted in this project.${didYouMean(rule, rules)}`);
    }
    if (missing.length > 0) throw new Error(missing.join("\n"));
    return EXIT.done;
  }

  args.atMost(0);
  if (action === "settings") printJson({ permissions: { allow: rules } }, 2);
  else if (args.has("json")) printJson(grants, 2);
  else if (grants.length === 0) print("Nothing is granted in this project.");
  else {
    printTable(
      ["GRANTED", "BY", "RULE"],
      grants.map(({ at, by, rule }) => [ago(at), by ?? "-", rule]),
    );
  }
  return EXIT.done;
}
