import { createSession } from "assent-sdk";
import { check, reportIn, script } from "../script.mjs";

export const open = (options) =>
  createSession({ model: "claude-sonnet-4-6", canUseTool: async () => ({ behavior: "allow" }), ...options });

export async function resultOf(session, onEvent) {
  for await (const event of session.stream()) {
    await onEvent?.(event);
    if (event.type === "result") return event;
  }
}

export async function ask(session, prompt, onEvent) {
  await session.send(prompt);
  return resultOf(session, onEvent);
}

/** Plays one script of calls in a session of its own, and gives the model's report. */
export async function play(kind, count, options) {
  const session = await open(options);
  const { result, errors } = await ask(session, script(kind, count));
  await session.close();
  return reportIn(result ?? `${errors}`);
}

/** Leaves `count` sessions in the store, each parked on one command. Gives their requests. */
export async function park(count) {
  const requests = [];
  while (requests.length < count) {
    const session = await open({ canUseTool: async () => ({ behavior: "defer" }) });
    const { subtype, pending } = await ask(session, script("bash", 1));
    check(subtype === "approval_pending", subtype);
    requests.push(...pending);
    await session.close();
  }
  return requests;
}
