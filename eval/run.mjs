// Ten small tasks with mechanical checks, on any model. docs/models.md has the method.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { diagnose } from "assent-sdk";
import { attempt } from "./attempt.mjs";
import { TASKS } from "./tasks.mjs";

const USAGE = "Usage: npm run eval -- [--model ID] [--rounds N] [--timeout SECONDS] [--verbose] [TASK...]";
const FLAGS = {
  model: { type: "string" },
  rounds: { type: "string", default: "1" },
  timeout: { type: "string", default: "600" },
  verbose: { type: "boolean" },
};

/** The first request may download and load a model, which no task's time should pay for. */
const WARM_UP = { prompt: "Say OK.", options: { tools: [], systemPrompt: "Answer in one word." } };
const NO_LIMIT_MS = 2 ** 31 - 1;

function wholeNumber(flags, name) {
  if (/^[1-9]\d{0,5}$/.test(flags[name])) return Number(flags[name]);
  throw new Error(`--${name} takes a whole number from 1 to 999999.`);
}

/** As JSON, so that nothing a model wrote can steer the terminal. */
function trace({ type, message }) {
  if (type !== "assistant" && type !== "user") return;
  for (const { text, name, input, content } of message.content) {
    const said = name ? [name, input] : (text ?? content);
    if (said) console.error(`  ${type === "user" ? "<" : ">"} ${JSON.stringify(said).slice(0, 600)}`);
  }
}

async function score(task, options) {
  const outcome = await attempt(task, options);
  // A bad key or a server that is down says nothing of the model.
  if (outcome.modelError) throw new Error(outcome.errors.join("\n"));
  return outcome;
}

async function evaluate(cwd) {
  const { values: flags, positionals } = parseArgs({ allowPositionals: true, options: FLAGS });
  const unknown = positionals.find((name) => !Object.hasOwn(TASKS, name));
  if (unknown) throw new Error(`There is no task "${unknown}". Choose from: ${Object.keys(TASKS).join(", ")}.`);
  const names = positionals.length > 0 ? positionals : Object.keys(TASKS);
  const rounds = wholeNumber(flags, "rounds");
  const options = {
    cwd,
    model: flags.model,
    timeoutMs: wholeNumber(flags, "timeout") * 1000,
    stderr: (line) => console.error(line.trimEnd()),
    onEvent: flags.verbose ? trace : undefined,
  };
  const { model } = await diagnose({ model: flags.model });
  if (!model.ok) throw new Error(model.detail);

  await score(WARM_UP, { ...options, timeoutMs: NO_LIMIT_MS, onEvent: undefined });

  let passed = 0;
  for (let round = 0; round < rounds; round++) {
    for (const name of names) {
      const { failed, calls, errors } = await score(TASKS[name], options);
      if (failed.length === 0) passed++;
      const why = failed.length > 0 ? `  failed: ${[...failed, ...errors].join("; ")}` : "";
      console.log(`${why ? "FAIL" : "pass"}  ${name.padEnd(22)} calls: ${calls}${why}`);
    }
  }
  console.log(`${model.detail}: ${passed} of ${rounds * names.length}`);
}

// One folder for all tasks: its path is in the system prompt, which a server can then keep in its cache.
const root = realpathSync(mkdtempSync(join(tmpdir(), "assent-eval-")));
try {
  await evaluate(join(root, "project"));
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exitCode = 2;
} finally {
  rmSync(root, { recursive: true, force: true });
}
