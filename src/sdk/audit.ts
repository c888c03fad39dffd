import { resolve } from "node:path";
import { Environment } from "../core/environment.ts";
import type { Rules } from "../core/rules.ts";
import type { Store } from "../core/store.ts";
import { withGrants } from "../engine/grants.ts";
import { sandboxSituation } from "../engine/judge.ts";
import { type AuditedCall, type AuditRecord, addEnding, auditCalls } from "../log/audit.ts";
import type { SessionConfig } from "../log/entries.ts";
import type { SessionState } from "../log/state.ts";
import { compileRules } from "../policy/rules.ts";
import { groundOf } from "./config.ts";
import { badOption, checkStoreOptions } from "./options.ts";
import { checker } from "./policy.ts";
import { readEntries, storeOf } from "./stores.ts";
import type { ReplayChange, StoreOptions } from "./types.ts";

type AuditOptions = StoreOptions & { sessionId?: string | undefined };

async function* sessionsOf(
  options: AuditOptions,
  store: Store,
): AsyncGenerator<{ calls: AuditedCall[]; state: SessionState }> {
  const { sessionId, tenant } = options;
  const ids = sessionId
    ? [sessionId]
    : (await store.sessions({ tenant })).sort((a, b) => a.createdAt - b.createdAt).map(({ id }) => id);
  for (const id of ids) yield auditCalls(await readEntries(id, options), !!sessionId);
}

/** Every tool call of one session, or of all, in order. */
export async function audit(given: AuditOptions = {}): Promise<AuditRecord[]> {
  const options = checkStoreOptions(given);
  const store = await storeOf(options);
  const records: AuditRecord[] = [];
  for await (const { calls, state } of sessionsOf(options, store)) {
    // An answer reaches the log only when its session goes on.
    for (const [id, { callId }] of state.requests) {
      const ending = (await store.request(id))?.ending;
      const call = ending && calls.findLast(({ record }) => record.toolUseID === callId);
      if (call) addEnding(call.record, id, ending);
    }
    for (const { record } of calls) records.push(record);
  }
  return records;
}

/** The past calls that would be judged otherwise with `settings` as each session's settings option. */
export async function replayAudit(given: AuditOptions & { settings: string | string[] }): Promise<ReplayChange[]> {
  const options = checkStoreOptions(given);
  if (!options.settings) throw badOption('A replay needs "settings": the file with the new rules.');
  const settings = [options.settings].flat().map((path) => resolve(path));
  const store = await storeOf(options);
  const env = new Environment(options.env);
  const changes: ReplayChange[] = [];
  for await (const { calls, state } of sessionsOf(options, store)) {
    const compiled = new Map<SessionConfig, Rules>();
    const unattended = calls.some(({ record }) => record.source === "default");
    for (const { record, judged } of calls) {
      if (!judged || !record.verdict) continue;
      const { config, grants, mode, input } = judged;
      if (!compiled.has(config)) {
        const { sources, places } = await groundOf({ ...config, settings }, env, store, () => unattended);
        compiled.set(config, compileRules(sources, places));
      }
      const base = compiled.get(config) as Rules;
      const project = await store.grants({ cwd: base.places.cwd.realPath, tenant: state.tenant });
      const rules = withGrants(base, [...grants, ...project.filter(({ at }) => at <= record.calledAt)]);
      const situation = { mode, sandbox: sandboxSituation(config.sandbox) };
      const now = await checker({ config, env, rules, situation, readsOnly: () => wasReadOnly(record) })(
        record.toolName,
        input,
      );
      if (
        now.behavior !== record.verdict &&
        !beyondSettings(record, now.behavior === "deny" && now.basis === "rule", judged.plan?.byModel)
      ) {
        changes.push({ record, was: record.verdict, now });
      }
    }
  }
  return changes;
}

const wasReadOnly = ({ accesses }: AuditRecord): boolean =>
  accesses.some((access) => access.action === "use_tool" && access.readOnly);

/** Hooks and subagents' own limits are not replayed, so only a new deny rule changes what they decided. */
function beyondSettings(
  { basis, source, mode }: AuditRecord,
  deniedByRule: boolean,
  plannedByModel: boolean | undefined,
): boolean {
  const otherwise =
    basis === "hook" || source?.startsWith("agent ") || (basis === "mode" && (mode !== "plan" || plannedByModel));
  return !!otherwise && !deniedByRule;
}
