import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { audit, listGrants, openApprovals, readSession } from "assent-sdk";
import { startMockModel } from "assent-sdk/testing";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { agent, allow, nextTurn, recording } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

// What users have on disk. Never regenerate or edit these files: add a folder for a new version.
const SAMPLE = join(import.meta.dirname, "stored/v1");
const SAMPLE_CWD = "/tmp/sample-project";

function copied() {
  const [store, cwd] = [folder(), folder({ "greet.js": 'console.log("Helo");\n' })];
  cpSync(SAMPLE, store, { recursive: true });
  for (const name of readdirSync(store, { recursive: true }).filter((path) =>
    /^(sessions|requests).*\.jsonl?$/.test(path),
  )) {
    writeFileSync(join(store, name), readFileSync(join(store, name), "utf8").replaceAll(SAMPLE_CWD, cwd));
  }
  return { store, cwd };
}

test("a state folder of format 1 opens whole", async () => {
  const { store } = copied();
  expect((await audit({ store })).map(({ toolName, outcome, by }) => [toolName, outcome, by])).toEqual([
    ["ExitPlanMode", "succeeded", "canUseTool"],
    ["Task", "succeeded", undefined],
    ["Bash", "succeeded", "canUseTool"],
    ["Bash", "denied", undefined],
    ["Read", "succeeded", undefined],
    ["Edit", "pending", "on-call"],
    ["Bash", "pending", undefined],
  ]);
  expect(JSON.stringify(await readSession("sample", { store }))).toMatch(
    /Hello.*Forget this.*Plan first.*compact_boundary/,
  );
  expect(await (await openApprovals({ store })).list()).toMatchObject([{ input: { command: "touch done" } }]);
  expect(await listGrants({ store, cwd: SAMPLE_CWD })).toMatchObject([{ rule: "Bash(npm test:*)" }]);
});

test("and its parked turn goes on, with its model, its grants and the prompt behind it", async () => {
  const { store, cwd } = copied();
  const mock = await startMockModel(["Fixed.", "Goodbye."]);
  onTestFinished(() => mock.close());
  const canUseTool = recording(allow);
  const { session, resume } = await agent([], { store, resume: "sample", model: undefined, env: mock.env, canUseTool });
  expect([(await resume()).result.result, (await nextTurn(session)).result.result]).toEqual(["Fixed.", "Goodbye."]);
  expect([readFileSync(join(cwd, "greet.js"), "utf8"), existsSync(join(cwd, "done"))]).toEqual([
    'console.log("Hello");\n',
    true,
  ]);
  expect(canUseTool.asked.map(({ input }) => input.resource)).toEqual(["touch done"]);
  expect((await session.grants()).map(({ rule }) => rule)).toEqual(["Bash(cat:*)"]);
});

test("a mangled log is read, or reported as damaged with its place", async () => {
  const { store } = copied();
  const path = join(store, "sessions/sample.jsonl");
  const lines = readFileSync(path, "utf8").trimEnd().split("\n");
  const at = fc.integer({ min: 1, max: lines.length - 1 });
  const junk = fc.constantFrom(undefined, null, 0, "", [], {}, true, "__proto__");
  const withField = (line, pick, value) => {
    const entry = JSON.parse(line);
    return JSON.stringify({ ...entry, [Object.keys(entry)[pick % Object.keys(entry).length]]: value });
  };
  const mangled = fc.oneof(
    at.map((index) => lines.toSpliced(index, 1)),
    fc.tuple(at, at).map(([from, to]) => lines.toSpliced(to, 0, lines[from])),
    fc.tuple(at, fc.nat(200)).map(([index, length]) => lines.with(index, lines[index].slice(0, length))),
    {
      weight: 4,
      arbitrary: fc
        .tuple(at, fc.nat(), junk)
        .map(([index, pick, value]) => lines.with(index, withField(lines[index], pick, value))),
    },
  );
  const property = fc.property(mangled, async (text) => {
    writeFileSync(path, `${text.join("\n")}\n`);
    for (const read of [() => readSession("sample", { store }), () => audit({ store, sessionId: "sample" })]) {
      await read().catch((error) =>
        expect(error).toMatchObject({ code: "log_damaged", message: expect.stringMatching(/line \d+/) }),
      );
    }
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.ASSENT_TEST_RUNS ?? 500) });
});
