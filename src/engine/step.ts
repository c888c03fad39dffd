import { abortable } from "../core/abortable.ts";
import type { CallState } from "../log/state.ts";
import { passGate } from "./gate.ts";
import { toolsOf } from "./judge.ts";
import { isRefusal } from "./refusals.ts";
import { refuse, runCall } from "./run-call.ts";
import type { Agent } from "./session.ts";

const SIDE_BY_SIDE = 16;

/** Takes one reply's calls through the gate, in order. Reads run side by side; a change waits for all before it. */
export async function runStep(agent: Agent, calls: readonly CallState[]): Promise<"parked" | "done"> {
  const { session, controller } = agent;
  const running = new Set<Promise<void>>();
  const parked = { any: false, change: false };
  // The first failure stops the rest, and is thrown once they have all ended.
  const fail = (error: unknown): void => controller.abort(error);
  try {
    await session.refreshGrants();
    for (const call of calls) {
      if (call.result) continue;
      const tool = toolsOf(agent).find(({ name }) => name === call.block.name);
      const changes = tool?.readOnly === false;
      while (running.size >= (changes ? 1 : SIDE_BY_SIDE)) await Promise.race(running);
      controller.signal.throwIfAborted();

      const passed = await passGate(agent, call, tool, changes ? parked.any : parked.change);
      if (passed === "parked") {
        parked.any = true;
        parked.change ||= changes;
      } else if (isRefusal(passed)) await refuse(agent, call, passed);
      // Left unstarted until the close, so that a resume runs it.
      else if (session.windingDown) await abortable(new Promise(() => {}), controller.signal);
      else {
        const run: Promise<void> = runCall(agent, call, passed)
          .then((outcome) => {
            parked.any ||= outcome === "parked";
          }, fail)
          .finally(() => {
            running.delete(run);
            session.runningCalls.delete(run);
          });
        running.add(run);
        if (!passed.tool.resumable) session.runningCalls.add(run);
        if (changes) await run;
      }
    }
  } catch (error) {
    fail(error);
  }
  await Promise.all(running);
  controller.signal.throwIfAborted();
  return parked.any ? "parked" : "done";
}
