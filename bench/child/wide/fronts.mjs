// The command and the inbox, on a store of parked sessions.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { globSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { CLI } from "../cli.mjs";
import { openInbox } from "../inbox-client.mjs";
import { medianMs, timed } from "../probes.mjs";
import { check, script } from "../script.mjs";
import { park } from "./agent.mjs";

export async function command(count) {
  const [{ id }] = await park(count);
  const time = (args, expected, input = "") =>
    medianMs(3, () => {
      const options = { input, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 30 };
      const output = execFileSync(process.execPath, args(), options);
      check(output.includes(expected), output.slice(0, 300));
    });
  const task = (...flags) => time(() => [CLI, "-p", script("read", 1), "-m", "sonnet", ...flags], '{"ms"');
  return {
    "an empty Node script, ms": await time(() => ["-e", ""], ""),
    "`-p` with one Read, ms": await task(),
    "`-p --no-sandbox` with one Read, ms": await task("--no-sandbox"),
    "`-p` with five Reads for each session, ms": await time(
      () => [CLI, "-p", script("read", 5 * count), "-m", "sonnet"],
      '{"ms"',
    ),
    "`check` of one line, ms": await time(() => [CLI, "check", "git status && ls"], "allow"),
    "`check` of a line for each session, ms": await time(() => [CLI, "check"], "allow", "git status\n".repeat(count)),
    "`approvals`, ms": await time(() => [CLI, "approvals", "--json"], id),
    "`sessions`, ms": await time(() => [CLI, "sessions", "--json"], "parked"),
    "`audit`, ms": await time(() => [CLI, "audit", "--json"], "made.txt"),
  };
}

/** The inbox lists no further page once it has 10,000 rows. */
async function listAll(feed, count) {
  let rows = 0;
  for await (const event of feed()) {
    if (event.type === "rows") rows += event.rows.length;
    if (event.type === "listed") return check(rows === Math.min(count, 10_000), `${rows} rows`);
  }
}

export async function inbox(count) {
  const requests = await park(count);
  const { call, feed } = await openInbox();
  const time = (query, init) => medianMs(21, async (n) => (await call(query(requests[n]), init)).text());
  const page = await time(() => "");
  const { result, stall } = await timed(async () => ({
    "the page, ms": page,
    "the whole list, ms": (await timed(() => listAll(feed, count))).ms,
    "one request, ms": await time(({ id }) => `api=request&id=${id}`),
    "the sessions, ms": await time(() => "api=sessions"),
    "a timeline, ms": await time(({ sessionId }) => `api=timeline&id=${sessionId}`),
    "an answer, ms": await time(({ id }) => `api=answer&id=${id}`, { method: "POST", body: '{"behavior":"allow"}' }),
  }));
  return { ...result, "longest stall, ms": stall };
}

export async function backlog(count) {
  // Copies of one request, since parking so many sessions would take a minute.
  const [request] = await park(1);
  const folder = dirname(globSync(`${process.env.HOME}/.assent/**/pending/${request.id}.json`)[0]);
  for (let made = 1; made < count; made++) {
    const id = randomUUID();
    writeFileSync(`${folder}/${id}.json`, `${JSON.stringify({ request: { ...request, id } })}\n`);
  }
  const { call, feed } = await openInbox();
  await (await call("")).text();
  const { ms, stall } = await timed(() => listAll(feed, count));
  return { "the whole list, ms": ms, "longest stall, ms": stall };
}
