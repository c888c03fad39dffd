import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { type Message, textOf } from "../../core/messages.ts";
import type { Answer, CanUseTool } from "../../core/permissions.ts";
import type { SessionOptions } from "../../index.ts";
import { describeRequest } from "../../terminal/describe.ts";
import { scriptedModel } from "../../testing/index.ts";
import type { Arguments } from "../arguments.ts";
import { work } from "../conversation.ts";
import { Driver, type Start } from "../driver.ts";
import { hasTerminal, paint, print } from "../output.ts";
import { Transcript } from "../transcript.ts";
import { type Outcome, QUESTION, RULES, SAMPLE_PROJECT, script, TASK } from "./script.ts";

const NEXT_STEPS = `That was a script. For the real thing, choose a model and run npm start (or assent) again:
  export ANTHROPIC_API_KEY=…       or OPENAI_API_KEY, or ASSENT_MODEL=ollama/NAME
  npm start -- --model local       no key: an open model on this machine, downloaded on first use`;

function lastOutcome(messages: readonly Message[]): Outcome {
  const result = messages
    .flatMap((message) => (message.role === "user" ? message.content : []))
    .findLast((block) => block.type === "tool_result");
  return { ok: !result?.is_error, text: textOf(result?.content ?? "") };
}

function sampleSession(root: string): SessionOptions {
  const cwd = join(root, "shop");
  mkdirSync(cwd);
  for (const [name, content] of Object.entries(SAMPLE_PROJECT)) writeFileSync(join(cwd, name), content);
  const steps = script();
  return {
    ...RULES,
    cwd,
    model: scriptedModel(({ messages }) => steps.next(lastOutcome(messages)).value),
    allowReads: true,
    settingSources: [],
    persistSession: false,
    env: {
      ASSENT_HOME: join(root, "state"),
      ASSENT_STORE: undefined,
      PATH: `${dirname(process.execPath)}${delimiter}${process.env.PATH}`,
    },
  };
}

/** With no terminal, the person's part is scripted too. */
function playAlone(options: SessionOptions, start: Start): Promise<number> {
  const answers: [string, Answer][] = [
    ["To the nearest cent", { behavior: "allow", updatedInput: { answers: { [QUESTION]: "To the nearest cent" } } }],
    ["No, keep planning", { behavior: "deny", message: "Run the test, and do not push." }],
    ["Yes, go ahead", { behavior: "allow" }],
    ["Yes", { behavior: "allow" }],
  ];
  const transcript = new Transcript({ options });
  const canUseTool: CanUseTool = (toolName, input, context) =>
    transcript.screen.hold(() => {
      const [label, answer] = answers.shift() ?? ["No", { behavior: "deny" }];
      const request = describeRequest({ ...context, toolName, input, reason: context.decisionReason }, process.stdout);
      print(`\n${request}Scripted answer: ${label}`);
      return answer;
    });
  return Driver.open(
    { ...options, canUseTool },
    (event) => transcript.show(event),
    (driver) => driver.run(start),
  );
}

export async function run(args: Arguments): Promise<number> {
  args.atMost(0);
  const root = realpathSync(mkdtempSync(join(tmpdir(), "assent-tour-")));
  process.once("exit", () => rmSync(root, { recursive: true, force: true }));
  const options = sampleSession(root);
  print(paint.bold("A scripted tour of Assent"));
  print("The model is a script. The gate and the tools are real, in a temporary sample project.");
  if (!hasTerminal()) print("There is no terminal, so the answers are scripted as well.");
  print(`\n  allow  ${RULES.allowedTools}, and reads\n  deny   ${RULES.disallowedTools}\n  task   ${TASK}\n`);

  const start: Start = (session) => session.send(TASK);
  const code = await (hasTerminal() ? work({ options }, start) : playAlone(options, start));
  print(`\n${NEXT_STEPS}`);
  return code;
}
