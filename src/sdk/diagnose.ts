import { accessSync, constants, existsSync } from "node:fs";
import { dirname } from "node:path";
import { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import { resolveModel } from "../models/index.ts";
import { checkOptions } from "./options.ts";
import { createPolicy } from "./policy.ts";
import { sandboxProblem } from "./sandbox.ts";
import { storeOf } from "./stores.ts";
import type { SessionOptions } from "./types.ts";

export type Diagnosis = Record<"model" | "sandbox" | "settings" | "state", { ok: boolean; detail: string }>;

const attempt = (probe: Promise<string>): Promise<Diagnosis["model"]> =>
  probe.then(
    (detail) => ({ ok: true, detail }),
    (error: unknown) => ({ ok: false, detail: messageOf(error) }),
  );

/** What a session with these options would find. It calls no model and stores no session. */
export async function diagnose(given?: SessionOptions): Promise<Diagnosis> {
  const options = checkOptions(given);
  const [model, problem, settings, state] = await Promise.all([
    attempt(describeModel(options)),
    sandboxProblem(options),
    attempt(describeSettings(options)),
    attempt(describeState(options)),
  ]);
  return { model, sandbox: { ok: !problem, detail: problem ?? "Commands can be confined." }, settings, state };
}

async function describeModel({ model, connection, env }: SessionOptions): Promise<string> {
  const { id, name } = await resolveModel({ model, connection, env: new Environment(env) });
  return id ?? name;
}

async function describeSettings(options: SessionOptions): Promise<string> {
  const { settingsFiles, warnings } = await createPolicy(options);
  return [settingsFiles.join(", ") || "No settings files.", ...warnings].join("\n");
}

async function describeState(options: SessionOptions): Promise<string> {
  const store = await storeOf(options);
  await store.pending({ limit: 1 });
  if (!store.folder) return "The store answers.";
  let existing = store.folder;
  while (!existsSync(existing)) existing = dirname(existing);
  accessSync(existing, constants.W_OK);
  return store.folder;
}
