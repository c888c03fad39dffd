import { createCortexCodeSession } from "assent-sdk";
import { scriptedModel } from "assent-sdk/testing";
import { onTestFinished } from "vitest";
import { folder } from "./folder.ts";

export const allow = async () => ({ behavior: "allow" });
export const deny = async () => ({ behavior: "deny", message: "not today" });
export const defer = async () => ({ behavior: "defer" });
export const never = () => new Promise(() => {});

/** A callback that keeps what it was asked in `.asked`. */
export function recording(answer = allow) {
  const callback = (name, input, context) => {
    callback.asked.push({ name, input, context });
    return answer(name, input, context);
  };
  callback.asked = [];
  return callback;
}

const textOf = (content) => (typeof content === "string" ? content : content.map((block) => block.text).join("\n"));

/** Reads a session up to its next result. */
export async function nextTurn(session) {
  const events = [];
  for await (const event of session.stream()) {
    events.push(event);
    if (event.type === "result") break;
  }
  const blocks = events.flatMap((event) => (event.type === "user" ? event.message.content : []));
  return {
    events,
    result: events.at(-1),
    toolResults: blocks.map((block) => ({
      id: block.tool_use_id,
      text: textOf(block.content),
      isError: block.is_error,
    })),
    warnings: events.flatMap((event) => (event.type === "stderr" ? event.data : [])),
  };
}

/** A session on a scripted model, closed after the test. It works in a new folder with `files`, unless it resumes. */
export async function agent(steps, { files, ...options } = {}) {
  const cwd = options.cwd ?? (options.resume ? undefined : folder(files));
  const model = scriptedModel(steps);
  const session = await createCortexCodeSession({ model, ...options, cwd });
  onTestFinished(() => session.close());
  const turn = async (prompt = "Do it.") => {
    await session.send(prompt);
    return nextTurn(session);
  };
  const resume = async () => {
    await session.resumeTurn();
    return nextTurn(session);
  };
  /** All that the model was told in its last request. */
  const heard = () => JSON.stringify(model.requests.at(-1).messages);
  return { session, model, cwd, turn, resume, heard };
}

/** One turn, from start to result. */
export async function runTurn(steps, options) {
  const started = await agent(steps, options);
  return { ...started, ...(await started.turn()) };
}
