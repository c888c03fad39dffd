import type { Answer, Question, QuestionOption, Remember } from "../core/permissions.ts";
import { visibleLine } from "../core/visible.ts";
import { type Asked, describeRequest } from "./describe.ts";
import { scrollNote } from "./frame.ts";
import type { Input } from "./keyboard.ts";
import { type Choice, Interrupted, Menus } from "./menus.ts";
import { type Output, paintFor } from "./paint.ts";

const NO: Answer = { behavior: "deny" };

const numbered = <Value>(choices: Choice<Value>[]): Choice<Value>[] =>
  choices.map((choice, index) => ({ ...choice, key: index < 9 ? String(index + 1) : undefined }));

async function askToRemember(menus: Menus, suggestions: string[]): Promise<Remember | undefined> {
  const choices = suggestions.slice(0, 4).flatMap((rule): Choice<Remember>[] => [
    { value: { rules: [rule], scope: "session" }, label: `${visibleLine(rule)} for this session` },
    { value: { rules: [rule], scope: "project" }, label: `${visibleLine(rule)} in this project, from now on` },
  ]);
  return menus.one("Always allow what?", numbered(choices));
}

async function askAboutCall(menus: Menus, suggestions: string[], note: string): Promise<Answer> {
  const choices: Choice<string>[] = [
    { value: "yes", key: "y", label: "Yes" },
    ...suggestions
      .slice(0, 1)
      .map((rule) => ({ value: "always", key: "a", label: `Always allow ${visibleLine(rule)}…` })),
    { value: "no", key: "n", label: "No" },
    { value: "message", key: "m", label: "No, and say what to do instead" },
  ];
  for (;;) {
    const choice = await menus.one(`Allow it?${note}`, choices, choices.length - 2);
    if (choice === "yes") return { behavior: "allow" };
    if (choice === "always") {
      const remember = await askToRemember(menus, suggestions);
      if (remember) return { behavior: "allow", remember };
    } else {
      const message = choice === "message" && (await menus.line("What should it do instead?"));
      return message ? { behavior: "deny", message } : NO;
    }
  }
}

async function askAboutPlan(menus: Menus, note: string): Promise<Answer> {
  const choices = [
    { value: "yes", key: "y", label: "Yes, go ahead" },
    { value: "note", key: "w", label: "Yes, with a note" },
    { value: "no", key: "n", label: "No, keep planning" },
  ];
  for (;;) {
    const choice = await menus.one(`Approve this plan?${note}`, choices, 2);
    if (choice === "yes") return { behavior: "allow" };
    if (choice === "note") {
      const message = await menus.line("Your note");
      if (message !== undefined) return { behavior: "allow", ...(message && { updatedInput: { message } }) };
    } else {
      const message = choice === "no" && (await menus.line("What should change?"));
      return message ? { behavior: "deny", message } : NO;
    }
  }
}

/** The answer as the model gets it, or undefined if the person cancelled. */
async function askQuestion(menus: Menus, { question, options, multiSelect }: Question): Promise<string | undefined> {
  const other: QuestionOption = { label: "Something else…", description: "", freeForm: true, isCancel: false };
  const offered = options.some(({ freeForm }) => freeForm) ? options : [...options, other];
  const choices = numbered(offered.map((option) => ({ value: option, label: visibleLine(option.label) })));
  // The menu stands outside the frame, where a line of the model's own could pass for ours.
  const message = visibleLine(question);
  const picked = multiSelect ? await menus.several(message, choices) : [await menus.one(message, choices)];
  if (picked === undefined) return undefined;
  const answers: string[] = [];
  for (const option of picked) {
    if (option === undefined || option.isCancel) return undefined;
    const answer = option.freeForm ? await menus.line("Your answer") : option.label;
    if (!answer) return undefined;
    answers.push(answer);
  }
  return answers.join(", ");
}

async function askQuestions(menus: Menus, questions: Question[]): Promise<Answer> {
  const answers: [string, string][] = [];
  for (const question of questions) {
    const answer = await askQuestion(menus, question);
    if (answer === undefined) return NO;
    answers.push([question.question, answer]);
  }
  return { behavior: "allow", updatedInput: { questions, answers: Object.fromEntries(answers) } };
}

/** Shows one request and gets its answer. */
export async function askPerson(
  asked: Asked & { suggestions: string[] },
  terminal: { input: Input; output: Output; signal?: AbortSignal | undefined },
): Promise<Answer> {
  const { output, signal } = terminal;
  const shown = describeRequest(asked, output);
  const note = scrollNote(shown, output);
  output.write(`\n${shown}`);
  try {
    return await Menus.open(terminal, (menus) => {
      if (asked.toolName === "AskUserQuestion") return askQuestions(menus, asked.input.questions);
      if (asked.toolName === "ExitPlanMode") return askAboutPlan(menus, note);
      return askAboutCall(menus, asked.suggestions, note);
    });
  } catch (error) {
    if (error instanceof Interrupted) return { behavior: "deny", interrupt: true };
    if (signal?.aborted) output.write(`${paintFor(output).dim("This request is no longer asked here.")}\n`);
    throw error;
  }
}
