import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { audit, openApprovals, readSession } from "assent-sdk";
import { call } from "assent-sdk/testing";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { agent, allow, deny, runTurn } from "../support/agent.ts";
import { builtPackage, projectRoot } from "../support/built.ts";
import { folder } from "../support/folder.ts";

const { root } = builtPackage();
cpSync(join(projectRoot, "test/agent/mortal.mjs"), join(root, "mortal.mjs"));

/** ASSENT_TEST_KILL_ROUNDS=1000 makes it the long run. */
const ROUNDS = Number(process.env.ASSENT_TEST_KILL_ROUNDS ?? 12);
const lines = (path) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : []);

async function live(cwd, state, plan) {
  const child = spawn(process.execPath, [join(root, "mortal.mjs"), JSON.stringify(plan)], {
    cwd,
    env: { PATH: process.env.PATH, HOME: process.env.HOME, ASSENT_HOME: state },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [output, [, signal]] = await Promise.all([child.stdout.toArray(), once(child, "close")]);
  return signal ?? output.join("");
}

test("killed at any point, nothing is lost and nothing runs unapproved or twice", {
  timeout: ROUNDS * 10_000,
}, async () => {
  const lives = fc.array(fc.record({ dieAt: fc.integer({ min: 1, max: 70 }), defers: fc.boolean() }), {
    minLength: 1,
    maxLength: 3,
  });
  const rounds = await fc.sample(fc.tuple(lives, fc.subarray(["a", "b", "c", "d"])), {
    seed: 7,
    numRuns: ROUNDS,
    unbiased: true,
  });
  let kills = 0;
  for (const [round, [plans, approved]] of rounds.entries()) {
    const cwd = folder();
    const store = join(folder(), "state");
    const approvals = await openApprovals({ store });
    const given = new Map();
    // The first death walks through every point in turn; the later ones are random.
    plans[0].dieAt = ((round * 7) % 99) + 1;
    let outcome;
    for (let life = 0; outcome !== "success"; life++) {
      expect(life, `round ${round} never finished: ${outcome}`).toBeLessThan(12);
      outcome = await live(cwd, store, { approved, ...plans[life] });
      if (outcome === "SIGKILL") kills++;
      else expect(["success", "approval_pending"]).toContain(outcome);
      const pending = await approvals.list();
      for (const id of lines(join(cwd, "asked")))
        expect(await approvals.get(id), `round ${round} lost ${id}`).toBeDefined();
      for (const { id, input } of pending) {
        const answer = { behavior: approved.includes(input.description) ? "allow" : "deny" };
        await approvals.answer(id, answer, { by: "test" });
        given.set(id, answer);
      }
    }

    const ran = lines(join(cwd, "ran"));
    const records = (await audit({ store })).filter(({ toolName }) => toolName === "Bash");
    expect(records.map(({ input }) => input.description).sort()).toEqual(["a", "b", "c", "d"]);
    for (const { input, outcome: ended, requests } of records) {
      const times = ran.filter((name) => name === input.description).length;
      const possible = approved.includes(input.description) ? ["succeeded 1", "unknown 1", "unknown 0"] : ["denied 0"];
      expect(possible, `round ${round}, call ${input.description}`).toContain(`${ended} ${times}`);
      expect(requests).toHaveLength(1);
      if (given.has(requests[0].id))
        expect(requests[0].ending).toMatchObject({ answer: given.get(requests[0].id), by: "test" });
    }
    expect(await approvals.list()).toEqual([]);
  }
  expect(kills).toBeGreaterThan(ROUNDS / 2);
});

test("a call that was cut off is reported as unknown, and not run again", async () => {
  const cwd = folder();
  const command = "echo once >> ran; kill -9 $HOST_PID; sleep 5";
  writeFileSync(
    join(root, "cut-off.mjs"),
    `import { createCortexCodeSession } from "assent-sdk";
     import { call, scriptedModel } from "assent-sdk/testing";
     const model = scriptedModel([call("Bash", { command: ${JSON.stringify(command)} })]);
     const options = { model, sessionId: "cut", env: { HOST_PID: String(process.pid) }, canUseTool: async () => ({ behavior: "allow" }) };
     await (await createCortexCodeSession(options)).send("Go.");`,
  );
  expect(spawnSync(process.execPath, [join(root, "cut-off.mjs")], { cwd }).signal).toBe("SIGKILL");
  const { toolResults } = await (await agent(["Checked."], { resume: "cut", canUseTool: allow })).resume();
  expect([toolResults[0].text, lines(join(cwd, "ran"))]).toEqual([
    expect.stringContaining("Outcome unknown"),
    ["once"],
  ]);
});

test("a log that cannot grow stops the call before it runs, and the turn goes on once it can", async () => {
  const cwd = folder();
  writeFileSync(
    join(root, "full.mjs"),
    `import { execFileSync } from "node:child_process";
     import { statSync } from "node:fs";
     import { query } from "assent-sdk";
     import { call, scriptedModel } from "assent-sdk/testing";
     process.on("SIGXFSZ", () => {});
     const fill = async ({ transcript_path }) => {
       execFileSync("prlimit", ["--pid", String(process.pid), "--fsize=" + statSync(transcript_path).size]);
       return { hookSpecificOutput: { decision: { behavior: "allow" } } };
     };
     const options = { model: scriptedModel([call("Bash", { command: "touch made" })]), sessionId: "full", hooks: { PermissionRequest: [{ hooks: [fill] }] } };
     for await (const event of query({ prompt: "Go.", options })) if (event.type === "result") console.log(JSON.stringify(event));`,
  );
  const result = JSON.parse(spawnSync(process.execPath, [join(root, "full.mjs")], { cwd, encoding: "utf8" }).stdout);
  expect(result).toMatchObject({
    subtype: "error_during_execution",
    result: expect.stringContaining(process.env.ASSENT_HOME),
  });
  expect(existsSync(join(cwd, "made"))).toBe(false);
  await (await agent(["Done."], { resume: "full", canUseTool: allow })).resume();
  expect(existsSync(join(cwd, "made"))).toBe(true);
});

test("an idle session keeps nothing alive", async () => {
  writeFileSync(
    join(root, "idle.mjs"),
    `import { createCortexCodeSession } from "assent-sdk";
     import { call, scriptedModel } from "assent-sdk/testing";
     const model = scriptedModel([call("Bash", { command: "echo hi" }), "Done."]);
     const canUseTool = () => new Promise((resolve) => setTimeout(resolve, 50, { behavior: "allow" }));
     await (await createCortexCodeSession({ model, canUseTool, sessionId: "idle", approvalTimeoutMs: 3_600_000 })).send("Go.");`,
  );
  expect(spawnSync(process.execPath, [join(root, "idle.mjs")], { cwd: folder(), timeout: 50_000 }).status).toBe(0);
  expect((await readSession("idle")).at(-1).result).toBe("Done.");
});

test("a parked edit runs on another runner: the state folder copied, the project made afresh", async () => {
  const files = { "a.txt": "one" };
  const steps = [
    call("Read", { file_path: "a.txt" }),
    call("Edit", { file_path: "a.txt", old_string: "one", new_string: "two" }),
  ];
  const { session, cwd, result } = await runTurn(steps, {
    files,
    allowedTools: ["Read"],
    canUseTool: async () => ({ behavior: "defer" }),
  });
  const store = join(folder(), "copy");
  cpSync(process.env.ASSENT_HOME, store, { recursive: true });
  rmSync(cwd, { recursive: true });
  mkdirSync(cwd);
  writeFileSync(join(cwd, "a.txt"), "one");
  await (await openApprovals({ store })).answer(result.pending[0].id, { behavior: "allow" });
  await (await agent(["Done."], { store, resume: session.sessionId, canUseTool: deny })).resume();
  expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("two");
});
