import type { Answer, ApprovalRequest, Question, Remember } from "../core/permissions.ts";
import { type Arguments, UsageError } from "./arguments.ts";
import { jsonObject } from "./flags.ts";

function rememberOf({ id, suggestions }: ApprovalRequest, args: Arguments): Remember | undefined {
  const scope = args.choice("always", ["session", "project"]);
  if (scope === undefined) {
    if (args.has("rule")) throw new UsageError("--rule needs --always session or --always project.");
    return undefined;
  }
  if (args.has("input") && !args.has("rule")) {
    throw new UsageError("The suggested rule is for the call as it was. With --input, name one with --rule.");
  }
  const rules = args.all("rule") ?? suggestions.slice(0, 1);
  if (rules.length === 0)
    throw new UsageError(`No rule is suggested for ${id}. Name one with --rule, or allow it once.`);
  return { rules, scope };
}

export function allowing(request: ApprovalRequest, args: Arguments): Answer {
  if (request.toolName === "AskUserQuestion") {
    throw new UsageError(`${request.id} is a question: assent approvals answer ${request.id} CHOICE`);
  }
  const input = args.text("input");
  const message = args.text("message");
  if (request.toolName === "ExitPlanMode") {
    if (input !== undefined) throw new UsageError("A plan cannot be changed. Add a --message, or deny it with one.");
    return {
      behavior: "allow",
      updatedInput: message === undefined ? undefined : { message },
      remember: rememberOf(request, args),
    };
  }
  if (message !== undefined) throw new UsageError("--message goes with deny, or with allowing a plan.");
  const updatedInput = input === undefined ? undefined : jsonObject("input", input);
  return { behavior: "allow", updatedInput, remember: rememberOf(request, args) };
}

export const denying = (args: Arguments): Answer => ({
  behavior: "deny",
  message: args.text("message"),
  interrupt: args.on("interrupt"),
});

/** A choice is a label, a number, several of those with commas, or free text. */
function choiceFor({ options, multiSelect }: Question, given: string): string {
  const labelOf = (word: string): string | undefined => {
    const named = options.find(({ label }) => label.toLowerCase() === word.trim().toLowerCase());
    return (named ?? (/^\s*\d+\s*$/.test(word) ? options[Number(word) - 1] : undefined))?.label;
  };
  const labels = (multiSelect && labelOf(given) === undefined ? given.split(",") : [given]).map(labelOf);
  if (labels.every((label) => label !== undefined)) return labels.join(", ");
  // A number that names no option is far likelier a slip than an answer, unless free text was invited.
  if (/^[\d,\s]*$/.test(given) && !options.some(({ freeForm }) => freeForm && given.trim())) {
    throw new UsageError(
      `"${given}" is no choice: give ${multiSelect ? "numbers" : "one number"} from 1 to ${options.length}, or words.`,
    );
  }
  return given;
}

export function answering({ id, toolName, input }: ApprovalRequest, choices: string[]): Answer {
  if (toolName !== "AskUserQuestion") throw new UsageError(`${id} is no question: allow or deny it.`);
  const { questions } = input;
  if (choices.length !== questions.length) {
    throw new UsageError(
      `Give one choice for each question: ${id} has ${questions.length}, and got ${choices.length}.`,
    );
  }
  const answers = questions.map((question, at) => [question.question, choiceFor(question, choices[at] as string)]);
  return { behavior: "allow", updatedInput: { answers: Object.fromEntries(answers) } };
}
