import type { Arguments } from "../core/messages.ts";
import type { Question } from "../core/permissions.ts";
import type { CallState } from "../log/state.ts";
import { type GatedTool, usesItself } from "./gated-tool.ts";
import { PLAN_MODE_OFF, PLAN_MODE_ON } from "./prompt.ts";

const string = { type: "string" };
const filled = { type: "string", minLength: 1 };

/** The reply comes from the logged answer alone, so the model cannot supply it. */
function replyTo({ ending }: CallState): Arguments {
  return (ending?.outcome === "answered" && ending.answer.behavior === "allow" && ending.answer.updatedInput) || {};
}

function questionsIn(input: Arguments): Question[] {
  return input.questions.map(({ question, header = "", multiSelect = false, options = [] }: Arguments) => ({
    question,
    header,
    multiSelect,
    options: options.map(({ label, description = "", freeForm = false, isCancel = false }: Arguments) => ({
      label,
      description,
      freeForm,
      isCancel,
    })),
  }));
}

const CANCELLED = "The user cancelled the question. Do not assume an answer.";

export const askUserQuestion: GatedTool = {
  name: "AskUserQuestion",
  description:
    "Ask the user to choose, when the task is ambiguous and the choice is theirs. They can always answer in their own words.",
  inputSchema: {
    type: "object",
    required: ["questions"],
    properties: {
      questions: {
        type: "array",
        minItems: 1,
        maxItems: 10,
        items: {
          type: "object",
          required: ["question"],
          properties: {
            question: filled,
            header: { ...string, description: "A label of a word or two" },
            multiSelect: { type: "boolean" },
            options: {
              type: "array",
              maxItems: 50,
              items: {
                type: "object",
                required: ["label"],
                properties: {
                  label: filled,
                  description: string,
                  freeForm: { type: "boolean", description: "Choosing it asks for text" },
                  isCancel: { type: "boolean", description: "Choosing it cancels" },
                },
              },
            },
          },
        },
      },
    },
  },
  action: "ask_user",
  readOnly: true,
  resumable: true,
  dialog: { fields: (input) => ({ questions: questionsIn(input) }), declined: CANCELLED },
  prepare(input) {
    const texts = questionsIn(input).map(({ question }) => question);
    if (new Set(texts).size < texts.length)
      throw new Error("Two questions have the same text, so their answers could not be told apart.");
    return usesItself(texts.join("\n"));
  },
  async run(input, _, { call }) {
    const answers = new Map(Object.entries(replyTo(call).answers ?? {}));
    const lines: string[] = [];
    for (const { question, options, multiSelect } of questionsIn(input)) {
      const answer = [answers.get(question) ?? []].flat().join(", ");
      const chose = (label: string): boolean =>
        multiSelect ? `, ${answer}, `.includes(`, ${label}, `) : answer === label;
      if (options.some(({ isCancel, label }) => isCancel && chose(label))) return { content: CANCELLED, isError: true };
      lines.push(
        `${question}\n${answer.trim() ? `The user's answer: ${answer}` : "Unanswered: the user gave no answer."}`,
      );
    }
    return { content: lines.join("\n\n") };
  },
};

export const enterPlanMode: GatedTool = {
  name: "EnterPlanMode",
  description:
    "Switch to plan mode, where you only read, before a large or risky change whose approach the user should approve first.",
  inputSchema: { type: "object", properties: { reason: string } },
  action: "enter_plan_mode",
  readOnly: false,
  resumable: true,
  mainOnly: true,
  prepare: () => usesItself("EnterPlanMode"),
  async run(_input, _prepared, { agent: { session } }) {
    const { mode } = session.state;
    if (mode !== "plan") await session.record({ type: "mode", mode: "plan", returnTo: mode, by: "model" });
    return { content: PLAN_MODE_ON };
  },
};

export const exitPlanMode: GatedTool = {
  name: "ExitPlanMode",
  description:
    "Only in plan mode: put your plan, in Markdown, to the user. Approval ends plan mode; otherwise revise it and call this again.",
  inputSchema: {
    type: "object",
    required: ["plan"],
    properties: { plan: filled, question_to_clarify_with_user: string },
  },
  action: "review_plan",
  readOnly: false,
  resumable: true,
  mainOnly: true,
  dialog: {
    fields: ({ plan, question_to_clarify_with_user: question }) => ({ plan, ...(question && { question }) }),
    declined: "The plan was not approved, and nothing may be changed yet. Revise it, then call ExitPlanMode again.",
  },
  prepare: () => usesItself("ExitPlanMode"),
  async run(_input, _prepared, { agent: { session }, call }) {
    const { plan } = session.state;
    if (plan) await session.record({ type: "mode", mode: plan.returnTo, by: "model" });
    const { message } = replyTo(call);
    return {
      content: `${message ? `The user's message: ${message}\n` : ""}The plan is approved: carry it out. ${PLAN_MODE_OFF}`,
    };
  },
};
