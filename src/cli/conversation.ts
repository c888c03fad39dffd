import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { messageOf } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import type { CanUseTool } from "../core/permissions.ts";
import type { PermissionMode } from "../core/rules.ts";
import { visible } from "../core/visible.ts";
import { type CortexCodeSession, diagnose } from "../index.ts";
import { terminalPrompter } from "../terminal/index.ts";
import { isCtrlC, listenForKeys } from "../terminal/keyboard.ts";
import type { Setup } from "./defaults.ts";
import { Driver, type Start } from "./driver.ts";
import { columns, EXIT, paint, print } from "./output.ts";
import { nextStepFlags } from "./requests.ts";
import { inFlagTerms } from "./terms.ts";
import { Transcript } from "./transcript.ts";

const SLASH_COMMANDS: Record<string, string> = {
  "/plan": "Change nothing until you approve a plan",
  "/mode": "Switch to the mode that follows: default, plan or autoAcceptPlans",
  "/model": "Switch to the model that follows",
  "/compact": "Summarise the conversation so far",
  "/help": "Show this list",
  "/exit": "Leave (or Ctrl-D)",
};

type Turn = (start: Start) => Promise<number>;

/** Opens a session that asks at the terminal. */
function attend(setup: Setup, use: (turn: Turn, session: CortexCodeSession) => Promise<number>): Promise<number> {
  const transcript = new Transcript(setup);
  const { screen } = transcript;
  const prompter = terminalPrompter({ output: process.stdout });
  const canUseTool: CanUseTool = (...request) => screen.hold(() => prompter(...request));
  return Driver.open(
    { ...setup.options, canUseTool, includePartialMessages: true },
    (event) => transcript.show(event),
    (driver) =>
      use(async (start) => {
        // Taken as a key, Ctrl-C reaches neither the MCP servers nor the npm that started us.
        const release = listenForKeys(process.stdin, (_, key) => isCtrlC(key) && driver.interrupt());
        try {
          return await screen.busy(() => driver.run(start));
        } finally {
          release();
        }
      }, driver.session),
  );
}

async function sayHowToReturn({ options }: Setup, session: CortexCodeSession): Promise<void> {
  if (options.persistSession === false) return;
  // A new prompt would supersede a turn that a signal cut off.
  const how = (await session.idle()).unfinished ? "resume" : "--resume";
  print(paint.dim(`\nTo go on: assent ${how} ${session.sessionId}${visible(nextStepFlags(options))}`));
}

/** Does one piece of work with a person at the terminal. */
export function work(setup: Setup, start: Start): Promise<number> {
  return attend(setup, async (turn, session) => {
    const code = await turn(start);
    await sayHowToReturn(setup, session);
    return code;
  });
}

/** The next thing typed, or undefined when the person leaves. Lines that arrive together are one paste. */
function readPrompt(history: string[], signal: AbortSignal): Promise<string | undefined> {
  print();
  const editor = createInterface({ input: process.stdin, output: process.stdout, prompt: "> ", history, signal });
  const lines: string[] = [];
  let submit: NodeJS.Timeout | undefined;
  return new Promise((resolve) => {
    editor.on("line", (line) => {
      lines.push(line);
      clearTimeout(submit);
      submit = setTimeout(() => {
        // A paste that ends in mid-line waits for its Enter.
        if (editor.line !== "") return;
        resolve(lines.join("\n").trim());
        editor.close();
      }, 20);
    });
    editor.on("SIGINT", () => {
      if (editor.line !== "" || lines.length > 0) resolve("");
      print();
      editor.close();
    });
    editor.on("close", () => resolve(undefined));
    editor.prompt();
  });
}

/** Runs a command of the conversation's own, and says whether `text` was one. */
async function ranCommand(text: string, session: CortexCodeSession): Promise<boolean> {
  const [, name, value] = /^(\/[a-z]+)(?:\s+(.*))?$/s.exec(text) ?? [];
  if (name === undefined || name === "/compact") return false;
  // "/tmp is full" is a task.
  if (value && !Object.hasOwn(SLASH_COMMANDS, name) && existsSync(name)) return false;
  if (name === "/plan" || name === "/mode") {
    if (name === "/plan" && value) throw new Error("Type /plan alone, and then the task.");
    const mode = name === "/plan" ? "plan" : (value ?? "default");
    await session.setPermissionMode(mode as PermissionMode);
    print(paint.dim(`Now in ${visible(mode)} mode.`));
  } else if (name === "/model") {
    await session.setModel(value);
    print(paint.dim(`Now on ${visible(value ?? "the default model")}.`));
  } else if (name === "/help") print(columns(Object.entries(SLASH_COMMANDS)).join("\n"));
  else throw new Error(`Unknown command ${name}.${didYouMean(name, Object.keys(SLASH_COMMANDS))} /help lists them.`);
  return true;
}

export async function converse(setup: Setup): Promise<number> {
  // Better to hear now than after typing a task. An earlier conversation brings its own model.
  const model = setup.options.resume ? undefined : (await diagnose(setup.options)).model;
  if (model?.ok === false) throw new Error(`${model.detail}\nWith no key, try: assent tour, or assent --model local`);
  const closed = new AbortController();
  const history: string[] = [];
  try {
    return await attend(setup, async (turn, session) => {
      await turn(async () => {});
      print(paint.dim("Type a task. /help lists the commands, and Ctrl-D leaves."));
      for (;;) {
        const text = await readPrompt(history, closed.signal);
        if (text === undefined || /^\/(exit|quit)(\s|$)/.test(text)) break;
        try {
          if (text !== "" && !(await ranCommand(text, session))) await turn(() => session.send(text));
        } catch (error) {
          print(paint.red(visible(inFlagTerms(messageOf(error)))));
        }
      }
      if (history.length > 0) await sayHowToReturn(setup, session);
      return EXIT.done;
    });
  } finally {
    closed.abort();
  }
}
