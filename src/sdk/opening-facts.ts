// What opening a session adds to its log: the options that differ from those it holds.
import { isDeepStrictEqual } from "node:util";
import { uuid } from "../core/ids.ts";
import { abandonTurn, modeChange } from "../engine/advance.ts";
import type { Session } from "../engine/session.ts";
import type { Entry, Fact, ModelChoice, SessionConfig } from "../log/entries.ts";
import { fold } from "../log/fold.ts";
import type { SessionState } from "../log/state.ts";
import type { Models } from "./models.ts";
import type { SessionOptions } from "./types.ts";

export function configFacts(config: SessionConfig, state: SessionState): Fact[] {
  return config.cwd === state.config.cwd && isDeepStrictEqual(config, state.config) ? [] : [{ type: "config", config }];
}

/** A model that cannot be used fails the turn that needs it, so a session with none can still be opened and read. */
export async function modelFacts(
  { model, connection }: SessionOptions,
  state: SessionState,
  models: Models,
): Promise<Fact[]> {
  if (model === undefined && connection === undefined && state.model) return [];
  const choice = await models.choose(model).catch((error: unknown): ModelChoice | undefined => {
    if (typeof model === "object") throw error;
    return model || state.model ? { id: model ?? "auto", name: model ?? "auto" } : undefined;
  });
  return choice ? [{ type: "model", model: choice }] : [];
}

/** An open turn keeps its own mode: one that is given waits behind it. */
export function modeFacts({ permissionMode: mode }: SessionOptions, { state, parts }: Session): Fact[] {
  const bypassed = (state.plan?.returnTo ?? state.mode) === "bypassPermissions" && !parts.allowsBypass;
  const waits = state.turn !== undefined || state.queue.length > 0;
  if (mode && !waits)
    return mode === state.mode && !bypassed && !state.plan?.byModel ? [] : modeChange(state, mode, parts.allowsBypass);
  if (bypassed)
    parts.warn(
      "This session ran under bypassPermissions, which needs allowDangerouslySkipPermissions again. It now asks as usual.",
    );
  return [
    ...(bypassed ? modeChange(state, state.mode, false) : []),
    ...(mode ? [{ type: "queued" as const, item: { id: uuid(), kind: "mode" as const, mode } }] : []),
  ];
}

export async function rewind(engine: Session, entries: Entry[], to: number): Promise<void> {
  await abandonTurn(engine, "superseded", "the conversation went back to an earlier point.");
  const entry: Entry = { type: "rewind", to, at: Date.now() };
  await engine.parts.lease.append([entry]);
  engine.state.main = fold([...entries, entry]).main;
}
