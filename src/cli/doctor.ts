import { visible } from "../core/visible.ts";
import { diagnose } from "../index.ts";
import type { Arguments } from "./arguments.ts";
import { withTrust } from "./defaults.ts";
import { sessionOptionsOf } from "./flags.ts";
import { EXIT, paint, print, printJson } from "./output.ts";
import { inFlagTerms } from "./terms.ts";

export async function run(args: Arguments): Promise<number> {
  args.atMost(0);
  const flags = sessionOptionsOf(args);
  // Settings that cannot be read are a finding, which `diagnose` reports with the rest.
  const options = await withTrust(flags, false).catch(() => flags);
  const report = await diagnose(options);
  // The agent runs without a sandbox, unless one is demanded.
  const needed = (part: string): boolean => part !== "sandbox" || Boolean(options.sandbox);
  const parts = Object.entries(report);
  if (args.has("json")) printJson(report, 2);
  else {
    for (const [part, { ok, detail }] of parts) {
      const mark = ok ? paint.green("ok     ") : needed(part) ? paint.red("problem") : paint.yellow("off    ");
      print(
        `${part.padEnd(8)}  ${mark}  ${visible(detail.split("\n").map(inFlagTerms).join("\n")).replaceAll("\n", `\n${" ".repeat(19)}`)}`,
      );
    }
  }
  return parts.every(([part, { ok }]) => ok || !needed(part)) ? EXIT.done : EXIT.failed;
}
