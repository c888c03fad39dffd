// The command and the inbox, on a store of parked sessions.
import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { serveInbox } from "assent-sdk/inbox";
import { medianMs, timed } from "../probes.mjs";
import { check, script } from "../script.mjs";
import { park } from "./agent.mjs";

export async function command(count) {
  const cli = fileURLToPath(new URL("cli.js", import.meta.resolve("assent-sdk")));
  const [{ id }] = await park(count);
  const time = (args, expected, input = "") =>
    medianMs(3, () => {
      const options = { input, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 30 };
      const output = execFileSync(process.execPath, args(), options);
      check(output.includes(expected), output.slice(0, 300));
    });
  const task = (...flags) => time(() => [cli, "-p", script("read", 1), "-m", "sonnet", ...flags], '{"ms"');
  return {
    "an empty Node script, ms": await time(() => ["-e", ""], ""),
    "`-p` with one Read, ms": await task(),
    "`-p --no-sandbox` with one Read, ms": await task("--no-sandbox"),
    "`-p` with five Reads for each session, ms": await time(
      () => [cli, "-p", script("read", 5 * count), "-m", "sonnet"],
      '{"ms"',
    ),
    "`check` of one line, ms": await time(() => [cli, "check", "git status && ls"], "allow"),
    "`check` of a line for each session, ms": await time(() => [cli, "check"], "allow", "git status\n".repeat(count)),
    "`approvals`, ms": await time(() => [cli, "approvals", "--json"], id),
    "`sessions`, ms": await time(() => [cli, "sessions", "--json"], "parked"),
    "`audit`, ms": await time(() => [cli, "audit", "--json"], "made.txt"),
  };
}

export async function inbox(count) {
  const requests = await park(count);
  const secret = "a-secret-for-the-benchmark-alone";
  const server = await serveInbox({ port: 0, secret });
  async function call(query, init) {
    const headers = { authorization: `Bearer ${secret}`, "content-type": "application/json" };
    const response = await fetch(new URL(`?${query}`, server.url), { headers, ...init });
    check(response.ok, `${query} gave ${response.status}`);
    return response;
  }
  const time = (query, init) => medianMs(21, async (n) => (await call(query(requests[n]), init)).text());
  async function listAll() {
    let rows = 0;
    for await (const line of createInterface(Readable.fromWeb((await call("api=feed")).body))) {
      const event = line && JSON.parse(line.slice("data: ".length));
      if (event.type === "rows") rows += event.rows.length;
      if (event.type === "listed") return check(rows === count, `${rows} rows`);
    }
  }
  const page = await time(() => "");
  const { result, stall } = await timed(async () => ({
    "the page, ms": page,
    "the whole list, ms": (await timed(listAll)).ms,
    "one request, ms": await time(({ id }) => `api=request&id=${id}`),
    "the sessions, ms": await time(() => "api=sessions"),
    "a timeline, ms": await time(({ sessionId }) => `api=timeline&id=${sessionId}`),
    "an answer, ms": await time(({ id }) => `api=answer&id=${id}`, { method: "POST", body: '{"behavior":"allow"}' }),
  }));
  return { ...result, "longest stall, ms": stall };
}
