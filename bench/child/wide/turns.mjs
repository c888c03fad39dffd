// Turns that are long, broad or deep.
import { globSync, readFileSync } from "node:fs";
import { audit, createSdkMcpServer, forkSession, readSession, tool } from "assent-sdk";
import { medianMs, timed } from "../probes.mjs";
import { check, reportIn, script } from "../script.mjs";
import bareTurn from "../sdks/floor.mjs";
import { ask, open, play, resultOf } from "./agent.mjs";

export async function steps(count) {
  await play("read", 200);
  const bare = reportIn((await bareTurn(script("read", count), {})).text);
  const { ms, stall } = await timed(() => play("read", count));
  return { "a step, ms": ms / count, "a step of the bare loop, ms": bare.ms / count, "longest stall, ms": stall };
}

export async function history(count) {
  const first = await open();
  reportIn((await ask(first, script("read", count))).result);
  await first.close();
  const { sessionId } = first;
  const [log] = globSync(`${process.env.HOME}/.assent/**/${sessionId}.jsonl`);
  const entries = readFileSync(log, "utf8").split("\n").length - 2;

  const resumed = await timed(() => open({ resume: sessionId }));
  const read = await timed(() => readSession(sessionId));
  const audited = await timed(() => audit({ sessionId }));
  check(read.result.length > 2 * count && audited.result.length === count, "the history is short");
  const forked = await timed(() => forkSession(sessionId));
  check((await readSession(forked.result.sessionId)).length === read.result.length, "the fork is short");
  let compacted = false;
  await resumed.result.send("/compact");
  const compaction = await timed(() =>
    resultOf(resumed.result, ({ subtype }) => (compacted ||= subtype === "compact_boundary")),
  );
  check(compacted, "no compaction");
  await resumed.result.close();
  return {
    "entries in the log": entries,
    "resume, ms": resumed.ms,
    "readSession, ms": read.ms,
    "audit, ms": audited.ms,
    "forkSession, ms": forked.ms,
    "compaction, ms": compaction.ms,
    "longest stall, ms": Math.max(...[resumed, read, audited, forked, compaction].map(({ stall }) => stall)),
  };
}

async function perCall(kind, count, options) {
  await play(kind, 50, options);
  const { ms, stall } = await timed(() => play(kind, count, options));
  return { "each, ms": ms / count, "longest stall, ms": stall };
}

export const batch = (count) => perCall("batch", count);

export const subagents = (count) => perCall("task", count);

export async function mcp(count) {
  const schema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
  const proof = tool("proof", "Proves a call.", schema, ({ n }) => ({
    content: [{ type: "text", text: `content-${n}.` }],
  }));
  const servers = {
    "in process": createSdkMcpServer({ name: "bench", tools: [proof] }),
    "on stdio": { command: process.execPath, args: [`${import.meta.dirname}/mcp-server.mjs`] },
  };
  const rows = {};
  for (const [where, bench] of Object.entries(servers)) {
    const options = { mcpServers: { bench }, allowedTools: ["mcp__bench__proof"] };
    await play("mcp", 50, options);
    rows[`a step, ${where}, ms`] = (await play("mcp", count, options)).ms / count;
    rows[`a session of one call, ${where}, ms`] = await medianMs(3, () => play("mcp", 1, options));
  }
  return rows;
}
