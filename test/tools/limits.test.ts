// The clock is faked for the timeouts alone: the servers and processes are real.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { folder } from "../support/folder.ts";
import { agentIn } from "./harness.ts";

function fakeClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

test.each([
  ["never answers", () => {}],
  ["never finishes", (reply) => reply.write("half")],
])("WebFetch gives up on a server that %s", async (_, respond) => {
  const server = createServer((_request, reply) => {
    respond(reply);
    vi.advanceTimersByTime(30_000);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { run } = await agentIn(folder());
  fakeClock();
  const { content } = await run("WebFetch", { url: `http://127.0.0.1:${server.address().port}/` });
  expect(content).toContain("no full answer in 30 seconds");
});

test("a search that does not end is stopped", async () => {
  const cwd = folder({ a: "x" });
  const fifo = join(cwd, ".ignore");
  execFileSync("mkfifo", [fifo]);
  const { run } = await agentIn(cwd);
  fakeClock();
  const result = run("Glob", { pattern: "*" });
  // This opens only once ripgrep is reading it.
  const writer = await vi.waitFor(() => openSync(fifo, constants.O_WRONLY | constants.O_NONBLOCK), { timeout: 20_000 });
  onTestFinished(() => closeSync(writer));
  vi.advanceTimersByTime(60_000);
  expect(await result).toMatchObject({ failed: true, content: expect.stringContaining("was stopped") });
});

test("a 50 MB file is written", async () => {
  const cwd = folder();
  const { run } = await agentIn(cwd, { persistSession: false });
  await run("Write", { file_path: "big", content: "y".repeat(50 * 2 ** 20) });
  expect(statSync(join(cwd, "big")).size).toBe(50 * 2 ** 20);
});

test("a change that would pass the limit of size is refused before anyone is asked", async () => {
  const { run, asked } = await agentIn(folder({ f: "a ".repeat(2000) }), { allowedTools: ["Read"] });
  await run("Read", { file_path: "f" });
  const input = { file_path: "f", old_string: "a", new_string: "b".repeat(100_000), replace_all: true };
  expect([(await run("Edit", input)).content, asked]).toEqual([expect.stringContaining("over 128 MB"), []]);
});
