// Many sessions, and readers that do not keep up.
import { readdirSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { memoryKb, timed } from "../probes.mjs";
import { check, script } from "../script.mjs";
import { open, play, resultOf } from "./agent.mjs";

export async function crowd(count) {
  const rows = {};
  for (const [kind, calls, title] of [
    ["read", 5, "5 Reads"],
    ["bash", 1, "an approved Bash call"],
  ]) {
    await play(kind, 50);
    const { ms, stall } = await timed(() => Promise.all(Array.from({ length: count }, () => play(kind, calls))));
    rows[`each with ${title}, ms`] = ms / count;
    rows[`longest stall with ${title}, ms`] = stall;
  }
  return rows;
}

export async function churn(count) {
  // Every tenth session also asks and runs a command.
  async function openAndClose(times) {
    for (let n = 0; n < times; n++) await play(n % 10 === 0 ? "bash" : "read", 1);
  }
  const held = async () => ({
    kb: await memoryKb(),
    resident: process.memoryUsage.rss(),
    files: readdirSync("/dev/fd").length,
  });
  await openAndClose(500);
  const before = await held();
  const { ms } = await timed(() => openAndClose(count));
  const after = await held();
  return {
    "each, ms": ms / count,
    "heap left behind by all, KB": after.kb - before.kb,
    "resident memory added by all, MB": (after.resident - before.resident) / 1e6,
    "files left open": after.files - before.files,
  };
}

export async function readers(count) {
  async function start() {
    const session = await open({ includePartialMessages: true });
    await session.send(script("deltas", count));
    return session;
  }
  async function drain(session, pause) {
    let delivered = 0;
    await resultOf(session, ({ event }) => {
      if (event?.delta?.type === "text_delta") delivered++;
      return pause?.();
    });
    await session.close();
    check(delivered === count, `${delivered} deltas`);
  }
  await drain(await start());
  const slow = await timed(async () => drain(await start(), nextTurn));
  const before = await memoryKb();
  const absent = await timed(async () => {
    const session = await start();
    await session.idle();
    return session;
  });
  const unread = (await memoryKb()) - before;
  const late = await timed(() => drain(absent.result));
  return {
    "a reader that yields at each event, µs a delta": (1000 * slow.ms) / count,
    "no reader, µs a delta": (1000 * absent.ms) / count,
    "no reader, bytes held a delta": (1024 * unread) / count,
    "reading them afterwards, µs a delta": (1000 * late.ms) / count,
    "longest stall while they arrive, ms": Math.max(slow.stall, absent.stall),
    "longest stall while they are read afterwards, ms": late.stall,
  };
}
