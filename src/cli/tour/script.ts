import type { Arguments } from "../../core/messages.ts";
import type { Step } from "../../testing/index.ts";

export const TASK = "The discount test fails. Fix it.";

const BUG = "cents - percent";

export const SAMPLE_PROJECT: Record<string, string> = {
  "price.mjs": `export function discounted(cents, percent) {
  return ${BUG};
}
`,
  "price.test.mjs": `import { discounted } from "./price.mjs";

const price = discounted(2000, 25);
if (price === 1500) console.log("PASS  25% off 2000 is 1500");
else {
  console.log(\`FAIL  25% off 2000 should be 1500, not \${price}\`);
  process.exitCode = 1;
}
`,
};

const RUN_TEST = { command: "node price.test.mjs" };

export const RULES = { allowedTools: [`Bash(${RUN_TEST.command})`], disallowedTools: ["Bash(git push:*)"] };

export const QUESTION = "How should a fraction of a cent be rounded?";

export interface Outcome {
  ok: boolean;
  text: string;
}

const step = (text: string, name: string, input: Arguments): Step => ({ text, calls: [{ name, input }] });

/** The model's part. Each step gets the real outcome of the one before, so the story follows the person's answers. */
export function* script(): Generator<Step, string, Outcome> {
  yield step("I'll run the test first. An allow rule covers that, so you are not asked.", "Bash", RUN_TEST);
  yield step("It is red. I'll plan before I change anything.", "EnterPlanMode", { reason: "Agree on the fix first" });
  yield step("", "Read", { file_path: "price.mjs" });

  const options = [
    { label: "To the nearest cent", description: "Math.round" },
    { label: "Down", description: "Math.floor, in the customer's favour" },
  ];
  const answer = yield step(
    "It subtracts the percentage as if it were cents. One thing is yours to decide.",
    "AskUserQuestion",
    {
      questions: [{ question: QUESTION, header: "Rounding", multiSelect: false, options }],
    },
  );
  const round = answer.ok && answer.text.includes("Down") ? "Math.floor" : "Math.round";

  const fix = `1. In price.mjs, take the percentage off and round with ${round}.`;
  let review = yield step("Here is a careless plan. Reject it, and see me revise it.", "ExitPlanMode", {
    plan: `${fix}\n2. Skip the test, and push straight to main.`,
  });
  if (!review.ok) {
    review = yield step("I am still in plan mode, where nothing can be changed. Another try:", "ExitPlanMode", {
      plan: `${fix}\n2. Run the test again.`,
    });
  }
  if (!review.ok) return "You approved no plan, so I changed nothing. The test is still red.";

  const edit = yield step("Approving a plan approves none of its calls: the edit is asked too.", "Edit", {
    file_path: "price.mjs",
    old_string: BUG,
    new_string: `${round}((cents * (100 - percent)) / 100)`,
  });
  if (!edit.ok) return "You refused the edit, so price.mjs is as it was and the test is still red.";

  yield step("Now I'll slip a push in behind the allowed command. A deny rule sees it.", "Bash", {
    command: `${RUN_TEST.command} && git -C . push origin main`,
  });
  const test = yield step("No part of that line ran. The test alone, then:", "Bash", RUN_TEST);
  return test.ok ? "The test went from red to green, and nothing was pushed." : "The test still fails.";
}
