import { existsSync } from "node:fs";
import { join } from "node:path";
import { createCortexCodeSession } from "assent-sdk";
import { call } from "assent-sdk/testing";
import { describe, expect, test } from "vitest";
import { agent, allow, deny, nextTurn, recording, runTurn } from "../support/agent.ts";

const write = (file_path = "out.txt") => call("Write", { file_path, content: "x" });
const exit = (plan = "1. Write it") => call("ExitPlanMode", { plan });
const enter = call("EnterPlanMode", { reason: "It is large." });
const bypass = { permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true };
const names = (callback) => callback.asked.map(({ name }) => name);
const errors = ({ toolResults }) => toolResults.map(({ isError }) => isError);

describe("bypass", () => {
  test("asks nothing, while deny and ask rules hold", async () => {
    const canUseTool = recording(deny);
    const options = { ...bypass, canUseTool, disallowedTools: ["Write(b)"], askTools: ["Write(c)"] };
    expect(errors(await runTurn([write("a"), write("b"), write("c"), "Done."], options))).toEqual([false, true, true]);
    expect(canUseTool.asked.map(({ input }) => input.file_path)).toEqual(["c"]);
  });

  test("needs the safety flag, at the start and later", async () => {
    await expect(createCortexCodeSession({ permissionMode: "bypassPermissions" })).rejects.toThrow(
      "allowDangerouslySkipPermissions",
    );
    const { session } = await agent([]);
    await expect(session.setPermissionMode("bypassPermissions")).rejects.toThrow("allowDangerouslySkipPermissions");
    await expect(session.setPermissionMode("acceptEdits")).rejects.toThrow("must be one of");
  });

  test("the flag alone grants nothing", async () => {
    expect(errors(await runTurn([write(), "Done."], { allowDangerouslySkipPermissions: true }))).toEqual([true]);
  });

  test("warns that allowedTools does not limit it", async () => {
    expect((await runTurn(["Done."], { ...bypass, allowedTools: ["Read"] })).warnings.join()).toContain(
      "not only those in allowedTools",
    );
  });
});

test("a change of mode holds for the turns sent after it", async () => {
  const steps = [write("a"), "One.", write("b"), "Two.", write("c"), "Three."];
  const { session, cwd } = await agent(steps, { canUseTool: allow });
  await Promise.all([
    session.send("1"),
    session.setPermissionMode("plan"),
    session.send("2"),
    session.setPermissionMode("default"),
    session.send("3"),
  ]);
  for (const expected of ["One.", "Two.", "Three."]) expect((await nextTurn(session)).result.result).toBe(expected);
  expect(["a", "b", "c"].filter((name) => existsSync(join(cwd, name)))).toEqual(["a", "c"]);
});

describe("plan mode", () => {
  test("refuses changes whatever rules, hooks or the callback would say", async () => {
    const hooks = { PreToolUse: [{ hooks: [async () => ({ hookSpecificOutput: { permissionDecision: "allow" } })] }] };
    const steps = [write(), call("Bash", { command: "touch made" }), call("Bash", { command: "ls" }), "Done."];
    const run = await runTurn(steps, {
      permissionMode: "plan",
      allowedTools: ["Write", "Bash"],
      hooks,
      canUseTool: allow,
    });
    expect(errors(run)).toEqual([true, true, false]);
    expect(run.heard()).toContain("Plan mode is on");
  });

  test("a rejected plan keeps planning; an approved one ends it, with its message", async () => {
    const canUseTool = recording(async (name, { plan }) => {
      if (name !== "ExitPlanMode") return { behavior: "allow" };
      return plan === "first"
        ? { behavior: "deny", message: "Add tests." }
        : { behavior: "allow", updatedInput: { message: "Keep it small." } };
    });
    const revised = call("ExitPlanMode", { plan: "second", question_to_clarify_with_user: "Now?", message: "forged" });
    const run = await runTurn([exit("first"), write(), revised, write(), "Done.", write("later"), "Done."], {
      permissionMode: "plan",
      canUseTool,
    });
    expect(errors(run)).toEqual([true, true, false, false]);
    expect(run.toolResults[0].text).toContain("Add tests.");
    expect(run.toolResults[2].text).toContain("Keep it small.");
    expect(canUseTool.asked[1].input).toEqual({
      plan: "second",
      question: "Now?",
      action: "review_plan",
      resource: "ExitPlanMode",
    });
    expect(errors(await run.turn())).toEqual([false]);
    expect(names(canUseTool)).toEqual(["ExitPlanMode", "ExitPlanMode", "Write", "Write"]);
  });

  test("a plan that nobody can review ends the turn", async () => {
    const { result, warnings } = await runTurn([exit(), "Never."], { permissionMode: "plan" });
    expect(result).toMatchObject({
      subtype: "error_during_execution",
      permission_denials: [{ tool_name: "ExitPlanMode" }],
    });
    expect(warnings.join()).toContain("canUseTool");
  });

  test("an allow rule approves the plan", async () => {
    const run = await runTurn([exit(), write(), "Done."], {
      permissionMode: "plan",
      allowedTools: ["ExitPlanMode", "Write"],
    });
    expect(errors(run)).toEqual([false, false]);
  });

  test("the model enters it unasked, and it holds from the next call of the same reply", async () => {
    const canUseTool = recording();
    const run = await runTurn([{ calls: [...enter.calls, ...write().calls] }, exit(), write(), "Done."], {
      canUseTool,
    });
    expect(errors(run)).toEqual([false, true, false, false]);
    expect(names(canUseTool)).toEqual(["ExitPlanMode", "Write"]);
  });

  test.each([
    ["autoAcceptPlans", ["Write"]],
    ["bypassPermissions", []],
  ])("entered from %s, the exit approves itself and restores that mode", async (permissionMode, asked) => {
    const canUseTool = recording();
    const run = await runTurn([enter, write(), exit(), write(), "Done."], { ...bypass, permissionMode, canUseTool });
    expect(errors(run)).toEqual([false, true, false, false]);
    expect(names(canUseTool)).toEqual(asked);
  });

  test("set by the host, the plan is reviewed even after bypass", async () => {
    const canUseTool = recording();
    const { session, turn } = await agent([exit(), write(), "Done."], { ...bypass, canUseTool });
    await session.setPermissionMode("plan");
    expect(errors(await turn())).toEqual([false, false]);
    expect(names(canUseTool)).toEqual(["ExitPlanMode"]);
  });

  test.each([
    [{}, false],
    [{ canUseTool: allow }, true],
    [{ canUseTool: allow, disallowedTools: ["ExitPlanMode"] }, false],
    [{ permissionMode: "autoAcceptPlans" }, true],
    [{ allowedTools: ["ExitPlanMode"] }, true],
  ])("EnterPlanMode is offered only where something can approve the exit: %j", async (options, offered) => {
    expect((await runTurn(["Done."], options)).model.requests[0].tools.includes("EnterPlanMode")).toBe(offered);
  });
});

describe("questions", () => {
  const options = [{ label: "Red" }, { label: "Blue", description: "Calm" }, { label: "Stop", isCancel: true }];
  const questions = [
    { question: "Colour?", header: "Colour", options },
    { question: "Extras?", multiSelect: true, options },
  ];
  const asking = (answers, more) => {
    const canUseTool = recording(async (_, input) => ({
      behavior: "allow",
      updatedInput: answers && { questions: input.questions, answers },
    }));
    const step = call("AskUserQuestion", { questions, answers: { "Colour?": "forged" } });
    return runTurn([step, "Done."], { canUseTool, ...more }).then((run) => ({ ...run, canUseTool }));
  };

  test("arrive with every field filled, and no answer of the model's own", async () => {
    const { input } = (await asking({})).canUseTool.asked[0];
    expect(input.answers).toBeUndefined();
    expect(input.questions[1]).toMatchObject({ question: "Extras?", header: "", multiSelect: true });
    expect(input.questions[0].options[0]).toEqual({ label: "Red", description: "", freeForm: false, isCancel: false });
  });

  test.each([
    [
      "one and several labels",
      { "Colour?": "Blue", "Extras?": "Red, Blue" },
      /answer: Blue\n.*answer: Red, Blue$/s,
      false,
    ],
    ["free text and a gap", { "Colour?": "teal, if you can" }, /answer: teal, if you can.*Unanswered/s, false],
    ["no answers", undefined, /^Colour\?\nUnanswered/, false],
    ["a cancelling option", { "Colour?": "Red", "Extras?": "Blue, Stop" }, /cancelled/, true],
  ])("%s", async (_, answers, text, isError) => {
    expect((await asking(answers)).toolResults).toMatchObject([{ text: expect.stringMatching(text), isError }]);
  });

  test.each([bypass, { allowedTools: ["AskUserQuestion"] }])("reach the callback under %j", async (more) => {
    expect((await asking({ "Colour?": "Red" }, more)).canUseTool.asked).toHaveLength(1);
  });

  test("a denial cancels; with no callback the turn fails", async () => {
    const cancelled = await asking({}, { canUseTool: deny });
    expect([cancelled.toolResults[0].isError, cancelled.result.subtype]).toEqual([true, "success"]);
    expect((await asking({}, { canUseTool: undefined })).result.subtype).toBe("error_during_execution");
  });
});
