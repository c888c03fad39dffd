import { setImmediate as tick } from "node:timers/promises";
import { audit, createSdkMcpServer, createSession, forkSession, listSessions, openApprovals, tool } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
import { expect, test } from "vitest";
import { memoryStore } from "../../src/stores/memory.ts";
import { agent } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

const ROUNDS = Number(process.env.ASSENT_TEST_INTERLEAVE_ROUNDS ?? 100);

function dice(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const dawdle = async (most = 4) => {
    for (let left = below(most); left > 0; left--) await tick();
  };
  return { below, dawdle, pick: (items) => items[below(items.length)] };
}

/** Every operation takes a few turns of the event loop, as over a network. A lease keeps its order. */
function slowStore(dawdle) {
  const store = memoryStore();
  const slow =
    (operation) =>
    async (...given) => {
      await dawdle();
      return operation(...given).finally(dawdle);
    };
  function slowLease(lease) {
    let last = Promise.resolve();
    const inOrder =
      (name) =>
      (...given) => {
        const result = last.then(() => slow(lease[name])(...given));
        last = result.catch(() => {});
        return result;
      };
    return {
      path: "",
      ...Object.fromEntries(["append", "publish", "settle", "release"].map((name) => [name, inOrder(name)])),
    };
  }
  return {
    ...store,
    ...Object.fromEntries(["request", "pending", "settle", "grants"].map((name) => [name, slow(store[name])])),
    create: async (info, entries) => slowLease(await store.create(info, entries)),
    open: (id) => store.open(id).then(({ lease, entries }) => ({ lease: slowLease(lease), entries })),
  };
}

async function drive(seed) {
  const { below, dawdle, pick } = dice(seed);
  const store = slowStore(dawdle);
  const approvals = await openApprovals({ store });
  const allowed = new Set();
  const ran = [];
  const events = [];
  const readers = [];
  let calls = 0;
  let calm = false;

  async function act({ n }) {
    ran.push(n);
    await dawdle();
    return { content: [{ type: "text", text: "done" }] };
  }
  const task = () => ({
    subagent_type: "general-purpose",
    description: "d",
    prompt: "p",
    run_in_background: !below(2),
  });
  const someCall = () => (below(3) ? { name: "mcp__s__act", input: { n: ++calls } } : { name: "Task", input: task() });
  const model = scriptedModel(async () => {
    await dawdle();
    return calm || below(5) < 2 ? "Done." : { calls: Array.from({ length: 1 + below(3) }, someCall) };
  });
  function someAnswer(input) {
    if (!below(3)) return { behavior: "deny", interrupt: !below(5) };
    allowed.add(input.arguments.n);
    return { behavior: "allow" };
  }
  async function canUseTool(_, input) {
    await dawdle(12);
    return calm || below(2) ? someAnswer(input) : { behavior: "defer" };
  }
  const mcpServers = { s: createSdkMcpServer({ name: "s", tools: [tool("act", "Acts.", {}, act)] }) };
  async function read(opened) {
    for await (const event of opened.stream()) events.push(event);
  }
  async function open(options) {
    const opened = await createSession({ store, model, canUseTool, mcpServers, allowedTools: ["Task"], ...options });
    readers.push(read(opened));
    return opened;
  }

  let session = await open({ cwd: folder() });
  const { sessionId } = session;
  const operations = {
    send: () => session.send("Go."),
    compact: () => session.send("/compact"),
    resumeTurn: () => session.resumeTurn(),
    interrupt: () => session.interrupt(),
    mode: () => session.setPermissionMode(pick(["default", "autoAcceptPlans"])),
    stopTask: () => session.stopTask(pick(events.flatMap((event) => event.task_id ?? []).slice(-4))),
    fork: () => forkSession(sessionId, { store }),
    async answer() {
      const request = pick(await approvals.list());
      if (request) await approvals.answer(request.id, someAnswer(request.input));
    },
    async resumeAndStop() {
      const request = pick(await approvals.list());
      await Promise.all([session.resumeTurn(), dawdle().then(() => session.stopTask(request?.agentID))]);
    },
    async reopen() {
      await session.close();
      session = await open({ resume: sessionId });
    },
  };
  const names = [...Object.keys(operations), "send", "resumeTurn", "resumeTurn", "answer"];
  const underWay = [];
  const rejections = [];
  for (let left = 30; left > 0; left--) {
    const name = pick(names);
    const done = operations[name]().catch((error) => {
      if (!["cannot_resume", "task_not_found", "already_settled"].includes(error.code))
        rejections.push(`${name}: ${error.message}`);
    });
    underWay.push(done);
    if (["reopen", "resumeAndStop"].includes(name) || below(2)) await done;
    await dawdle(pick([1, 10, 100]));
  }
  await Promise.all(underWay);
  expect(rejections).toEqual([]);

  calm = true;
  await session.idle();
  await session.send("Finish.");
  for (let left = 20; left > 0 && (await session.idle()).unfinished; left--) await session.resumeTurn();
  const { unfinished } = await session.idle();
  await session.close();
  await Promise.all(readers);

  const log = await store.read(sessionId);
  const keys = (type, key) => log.flatMap((entry) => (entry.type === type ? entry[key] : []));
  const repeated = (items) => items.filter((item, index) => items.indexOf(item) !== index);
  const stoppedAt = (id) => log.findIndex((entry) => entry.type === "agent_end" && entry.agentId === id);
  expect({
    unfinished,
    notIdle: (await listSessions({ store })).filter(({ status }) => status !== "idle").map(({ task }) => task),
    unapproved: ran.filter((n) => !allowed.has(n)),
    ranTwice: repeated(ran),
    endedTwice: repeated([...keys("result", "callId"), ...keys("agent_end", "agentId"), ...keys("turn", "id")]),
    afterItsEnd: log.filter(({ agentId }, index) => agentId && stoppedAt(agentId) < index).map(({ type }) => type),
    resultsOver:
      events.filter(({ type }) => type === "result").length - keys("turn_end", "result").filter(Boolean).length,
    stillPending: await approvals.list(),
    oddErrors: events.flatMap(({ errors = [] }) => errors).filter((text) => !/^Interrupted|gave no summary/.test(text)),
  }).toEqual({
    unfinished: false,
    notIdle: [],
    unapproved: [],
    ranTwice: [],
    endedTwice: [],
    afterItsEnd: [],
    resultsOver: 0,
    stillPending: [],
    oddErrors: [],
  });
}

const seeds = Array.from({ length: ROUNDS }, (_, seed) => seed);

test.each(seeds)("operations in any order keep the log sound and run only what was allowed (seed %i)", drive, 10_000);

test.each(
  ["assistant", "start", "result", "turn_end"].flatMap((type) => [
    [type, true],
    [type, false],
  ]),
)("a failed write of %s (landed: %s) runs nothing twice, and the same session goes on", async (type, landed) => {
  const memory = memoryStore();
  let failures = 1;
  const failing = (lease) => ({
    ...lease,
    async append(entries) {
      const fails = entries.at(-1).type === type && failures-- > 0;
      if (landed || !fails) await lease.append(entries);
      if (fails) throw new Error("connection lost");
    },
  });
  const store = { ...memory, create: async (info, entries) => failing(await memory.create(info, entries)) };
  let runs = 0;
  const pay = tool("pay", "Pays", {}, () => ({ content: [{ type: "text", text: String(++runs) }] }));
  const steps = ({ messages }) => (messages.length === 1 ? call("mcp__bank__pay", {}) : "Done.");
  const mcpServers = { bank: createSdkMcpServer({ name: "bank", tools: [pay] }) };
  const { session, turn, resume } = await agent(steps, { store, mcpServers, allowedTools: ["mcp__bank"] });

  expect((await turn()).result.result).toContain("connection lost");
  const ended = type === "turn_end" && landed;
  expect((await (ended ? turn() : resume())).result.result).toBe("Done.");
  expect(runs).toBe(type === "start" && landed ? 0 : 1);
  expect(await audit({ store, sessionId: session.sessionId })).toHaveLength(1);
});
