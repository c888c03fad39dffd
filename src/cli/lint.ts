import { visibleLine } from "../core/visible.ts";
import { createPolicy } from "../index.ts";
import type { Arguments } from "./arguments.ts";
import { sessionOptionsOf } from "./flags.ts";
import { EXIT, paint, plural, print, printJson, relay } from "./output.ts";

const EXIT_FINDINGS = 2;

export async function run(args: Arguments): Promise<number> {
  for (const file of args.words) args.add("settings", file);
  // Nothing runs, so a project's rules can be read before anyone trusts them. Named files are read alone.
  const policy = await createPolicy({
    settingSources: args.words.length > 0 ? [] : ["user", "project", "local"],
    ...sessionOptionsOf(args),
  });
  policy.warnings.forEach(relay);
  const findings = policy.lint();
  if (args.has("json")) printJson(findings, 2);
  else {
    for (const { source, line, kind, list, rule, message, intent } of findings) {
      const place = visibleLine(line === undefined ? source : `${source}:${line}`);
      print(`${place}: ${paint.yellow(kind)}: ${list} ${paint.bold(visibleLine(rule))}`);
      print(`  ${visibleLine(message)}\n  ${paint.dim(visibleLine(intent))}`);
    }
    print(
      `${plural(findings.length, "finding")}. Read: ${visibleLine(policy.settingsFiles.join(", ")) || "no settings file"}.`,
    );
  }
  return findings.length > 0 ? EXIT_FINDINGS : EXIT.done;
}
