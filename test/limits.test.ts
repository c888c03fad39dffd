import { execFile } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { builtPackage, projectRoot } from "./support/built.ts";
import { folder } from "./support/folder.ts";

const { root } = builtPackage();
const probes = join(root, "limit-probes.mjs");
copyFileSync(join(projectRoot, "test/support/limit-probes.mjs"), probes);

/** In a process of its own, with little memory and time, so that a crash or a hang fails one row. */
async function attempt(probe, sizes) {
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--max-old-space-size=512", probes, probe, ...sizes],
    {
      env: { PATH: process.env.PATH, HOME: folder() },
      timeout: 55_000,
      killSignal: "SIGKILL",
    },
  );
  return stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

const MB = 2 ** 20;
const RAN = /^ran: (?!.*(failed|left out)).* \| success$/s;
const DONE = /^success$/;
const TOO_DEEP = /nests deeper than 200 levels\. Flatten it\./;

// Where a value lies inside an answer, an output or an option, the levels around it count too.
test.each([
  ["inputDepth", 100, RAN, /nothing ran.* deeper than 100 levels/],
  ["answerDepth", 199, RAN, TOO_DEEP],
  ["hookInputDepth", 198, RAN, TOO_DEEP],
  ["hookOutputDepth", 198, RAN, TOO_DEEP],
  ["resultDepth", 200, RAN, TOO_DEEP],
  ["toolSchemaDepth", 200, RAN, TOO_DEEP],
  ["outputSchemaDepth", 199, DONE, TOO_DEEP],
  ["outputDepth", 200, DONE, TOO_DEEP],
  ["mediaDepth", 199, DONE, TOO_DEEP],
  ["lineDepth", 200, /input is not valid/, TOO_DEEP],
  ["resultText", 100_000, RAN, /more characters are left out\. Ask for less/],
  ["resultImages", 20, RAN, /Further images are left out/],
  ["serverTools", 2000, DONE, /only the first 2000 are offered/],
  ["questions", 10, RAN, /too many items/],
  ["subagents", 100, RAN, /at most 100 subagents\. Do this part yourself/],
  ["ruleLength", 10_000, /^ask/, /^invalid_rule.*longer than 10000/],
  ["commandLength", 131_071, /^allow/, /^deny.*put long text in a file/],
  ["settingsBytes", MB, DONE, /^invalid_settings.*larger than 1 MB/],
  ["globLength", 1000, RAN, /at most 1000 characters/],
  ["globAlternatives", 64, RAN, /over 64 alternatives|at most 1000 characters/],
  ["imageBytes", 3.75 * MB, /^ran: image/, /3\.75 MB\. Make a smaller copy/],
])("%s works at %i, and is refused just past that and at ten times that", async (probe, limit, works, refused) => {
  expect(await attempt(probe, [limit, limit + 1, 10 * limit])).toEqual(
    [works, refused, refused].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.each([
  ["answerDepth", 100_000, TOO_DEEP],
  ["settingsDepth", 100_000, /^invalid_settings.*nested too deeply/],
  ["logDepth", 100_000, DONE],
  ["commandDepth", 640, /^deny.*more than 64 levels/],
  ["inputMegabytes", 62, /longer than 64000000 characters\. Send a smaller call\. \| success$/],
  ["inputWidth", 3_000_000, RAN],
  ["calls", 20_000, /larger than 2000 blocks/],
  ["toolPattern", 50, /nothing ran\. The schema check took over.* \| success$/],
  ["outputPattern", 50, /^error_during_execution \| The schema check took over/],
  ["uniqueItems", 200_000, /nothing ran\. The schema check took over/],
  ["branchingSchema", 40, /nothing ran\. The schema check/],
  ["toolLoop", 1, /nothing ran.*"\$ref" that leads only to itself/],
  ["queuedPrompts", 100_000, /^queued$/],
])("%s at %i neither crashes nor hangs the host", async (probe, size, outcome) => {
  expect(await attempt(probe, [size])).toEqual([expect.stringMatching(outcome)]);
});
