// The thread of long-jobs.ts. The build bundles it on its own.
import { parentPort, workerData } from "node:worker_threads";
import { Environment, type EnvOverlay } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import type { JsonSchema } from "../core/messages.ts";
import type { Places, RuleSource } from "../core/rules.ts";
import { problemsWith } from "../core/schema.ts";
import { compileRules } from "../policy/rules.ts";
import { analyze } from "../shell/analyze.ts";
import { realPathOf } from "./paths.ts";
import { Disk } from "./surroundings.ts";

export type Job =
  | { kind: "schema"; value: unknown; schema: JsonSchema }
  | {
      kind: "command";
      command: string;
      sources: readonly RuleSource[];
      places: Omit<Places, "realPathOf">;
      env: EnvOverlay;
    };

export type Reply = { done: true; result: unknown } | { done: false; error: string };

function run(job: Job): unknown {
  if (job.kind === "schema") return problemsWith(job.value, job.schema);
  const rules = compileRules(job.sources, { ...job.places, realPathOf });
  return analyze(job.command, new Disk(rules, new Environment(job.env)));
}

try {
  parentPort?.postMessage({ done: true, result: run(workerData) } satisfies Reply);
} catch (error) {
  parentPort?.postMessage({ done: false, error: messageOf(error) } satisfies Reply);
}
