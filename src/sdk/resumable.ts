import { AssentError } from "../core/errors.ts";
import { isMcpTool } from "../engine/gated-tool.ts";
import type { Session } from "../engine/session.ts";
import { hasUnfinishedWork, unfinishedAgents } from "../log/state.ts";
import { resolvePlace } from "../workspace/paths.ts";

const cannot = (why: string): AssentError => new AssentError("cannot_resume", why);

/** A turn goes on only where it began, and only with the guards and tools that it began with. */
export function requireResumable({ state, parts }: Session): void {
  if (!hasUnfinishedWork(state))
    throw cannot(`Session ${state.id} has no parked or cut-off turn to resume. Send a new prompt instead.`);
  const had = state.terms;
  if (!had) return;
  const has = parts.terms();
  if (resolvePlace(had.cwd, "/").realPath !== parts.rules.places.cwd.realPath) {
    throw cannot(
      `This turn began with cwd ${had.cwd}, and cannot go on in ${has.cwd}. Leave "cwd" out, or send a new prompt.`,
    );
  }
  const unmatched = [...has.hooks];
  const take = (matcher: string): boolean =>
    unmatched.includes(matcher) && unmatched.splice(unmatched.indexOf(matcher), 1).length > 0;
  // A hook for every tool can stand in for a narrower one.
  const hooks = had.hooks.filter((matcher) => !take(matcher)).filter(() => !take(""));
  const absent = (name: string): boolean => isMcpTool({ name }) && !parts.tools().some((tool) => tool.name === name);
  const asked = [state.main, ...unfinishedAgents(state)]
    .flatMap(({ step }) => [...(step?.values() ?? [])])
    .flatMap(({ request, started, result }) => (request && !started && !result ? request.toolName : []));
  const tools = new Set([
    ...had.inProcessTools.filter((name) => !has.inProcessTools.includes(name)),
    ...asked.filter(absent),
  ]);
  const missing = [
    ...hooks.map((matcher) => `a PreToolUse hook for ${matcher ? `"${matcher}"` : "every tool"}`),
    ...[...tools].map((name) => `the tool ${name}`),
  ];
  if (missing.length > 0)
    throw cannot(
      `This turn began with ${missing.join(" and ")}. Resume it from a program that passes the same, or send a new prompt.`,
    );
}
