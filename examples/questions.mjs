// The agent asks; the callback answers with a label, several labels or its own words.
import { createCortexCodeSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { printTurn, sampleProject } from "./sample-project.mjs";

const questions = [
  { question: "Which database?", header: "Database", options: [{ label: "Postgres" }, { label: "SQLite" }] },
  { question: "Which extras?", multiSelect: true, options: [{ label: "Tests" }, { label: "Docs" }] },
];
const model = scriptedModel([call("AskUserQuestion", { questions }), "Postgres it is, with tests and docs."]);

async function canUseTool(toolName, input) {
  if (toolName !== "AskUserQuestion") return { behavior: "deny" };
  const answers = {};
  for (const { question, options, multiSelect } of input.questions) {
    const labels = options.map(({ label }) => label);
    answers[question] = multiSelect ? labels.join(", ") : labels[0];
  }
  return { behavior: "allow", updatedInput: { answers } };
}

const session = await createCortexCodeSession({ cwd: sampleProject(), model, canUseTool });
await session.send("Add storage.");
await printTurn(session);
await session.close();
