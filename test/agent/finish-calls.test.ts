import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { audit } from "assent-sdk";
import { expect, test } from "vitest";
import { agent, allow } from "../support/agent.ts";

const commands = ["echo first >> ran; until [ -e enough ]; do sleep 0.02; done", "echo second >> ran"];
const step = { calls: commands.map((command) => ({ name: "Bash", input: { command } })) };
const outcomes = async ({ sessionId }) => (await audit({ sessionId })).map(({ outcome }) => outcome);

async function closingInMidCall() {
  const { session, cwd } = await agent([step], { canUseTool: allow });
  await session.send("Do it.");
  await expect.poll(() => existsSync(join(cwd, "ran"))).toBe(true);
  return { session, cwd, closed: session.close({ finishCalls: true }) };
}

test("a close with finishCalls lets the running call end, and leaves the next to a resume", async () => {
  const { session, cwd, closed } = await closingInMidCall();
  writeFileSync(join(cwd, "enough"), "");
  await closed;
  expect(await outcomes(session)).toEqual(["succeeded", "pending"]);

  const { resume } = await agent(["Done."], { resume: session.sessionId, canUseTool: allow });
  expect((await resume()).result.subtype).toBe("success");
  expect(readFileSync(join(cwd, "ran"), "utf8")).toBe("first\nsecond\n");
});

test("a plain close cuts that wait short", async () => {
  const { session, closed } = await closingInMidCall();
  await Promise.all([closed, session.close()]);
  expect(await outcomes(session)).toEqual(["cancelled", "pending"]);
});
