// The default weights are pinned by their checksum, so a whole download can be tested only below the public API.
import { createHash, randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { Environment } from "../../src/core/environment.ts";
import { download } from "../../src/models/local/download.ts";
import { progress } from "../../src/models/local/progress.ts";
import { folder } from "../support/folder.ts";
import { listen } from "./support.ts";

const FILE = randomBytes(300_000);
const HALF = FILE.subarray(0, 150_000);

function whole({ headers }, response) {
  const from = Number(/\d+/.exec(headers.range ?? "")?.[0] ?? 0);
  response.writeHead(from > 0 ? 206 : 200).end(FILE.subarray(from));
}
const sends = (body) => (_, response) => response.writeHead(200, { "transfer-encoding": "chunked" }).end(body);
const redirects = (_, response) => response.writeHead(302, { location: "/elsewhere" }).end();

/** Answers each request with the next of `answers`. The last repeats. */
async function hub(...answers) {
  const ranges = [];
  const server = createServer((request, response) => {
    ranges.push(request.headers.range);
    (answers.length > 1 ? answers.shift() : answers[0])(request, response);
  });
  const root = folder();
  const job = {
    url: new URL(`http://${await listen(server)}/file`),
    size: FILE.length,
    sha256: createHash("sha256").update(FILE).digest("hex"),
    target: join(root, "model.gguf"),
    env: new Environment(),
    signal: new AbortController().signal,
    onProgress() {},
  };
  function expectWhole() {
    expect(readdirSync(root)).toEqual(["model.gguf"]);
    expect(readFileSync(job.target).equals(FILE)).toBe(true);
  }
  return { job, ranges, expectWhole };
}

test("follows a redirect, and reports each tenth once", async () => {
  const { job, expectWhole } = await hub(redirects, whole);
  const lines = [];
  await download({ ...job, onProgress: progress(job.size, (line) => lines.push(line)) });
  expectWhole();
  expect(lines.at(-1)).toBe("Downloaded 100% of 1 MB.");
  expect(new Set(lines).size).toBe(lines.length);
});

test.each([
  ["ends early", sends(HALF), "only part", "bytes=150000-"],
  ["is another file", sends(Buffer.alloc(FILE.length)), "wrong checksum", undefined],
  ["fails", (_, response) => response.writeHead(503).end("Busy"), "HTTP 503", undefined],
  ["is dropped", (_, response) => response.destroy(), "connection to 127.0.0.1", undefined],
])("a download that %s is not used, and the next try completes", async (_, answer, words, range) => {
  const { job, ranges, expectWhole } = await hub(answer, whole);
  await expect(download(job)).rejects.toThrow(words);
  expect(existsSync(job.target)).toBe(false);
  await download(job);
  expect(ranges[1]).toBe(range);
  expectWhole();
});

test.each([
  ["too much", sends(Buffer.concat([FILE, FILE])), "more than the file's size"],
  ["endless redirects", redirects, "HTTP 302"],
])("refuses %s", async (_, answer, words) => {
  const { job } = await hub(answer);
  await expect(download(job)).rejects.toThrow(words);
  expect(existsSync(job.target)).toBe(false);
});

test("starts again where the server ignores the range", async () => {
  const { job, expectWhole } = await hub(sends(FILE));
  writeFileSync(`${job.target}.0-left.part`, HALF);
  await download(job);
  expectWhole();
});

test("goes on from the longest part that a dead or stuck process left", async () => {
  const { job, ranges, expectWhole } = await hub(whole);
  writeFileSync(`${job.target}.99999999-dead.part`, "x");
  writeFileSync(`${job.target}.${process.pid}-stuck.part`, HALF);
  utimesSync(`${job.target}.${process.pid}-stuck.part`, 0, 0);
  await download(job);
  expect(ranges).toEqual(["bytes=150000-"]);
  expectWhole();
});

test("a second download waits for the first, and takes over when that is aborted", async () => {
  const { job, ranges, expectWhole } = await hub((_, response) => response.write(HALF), whole);
  const controller = new AbortController();
  const first = download({ ...job, signal: controller.signal });
  const second = download({ ...job, onProgress: (bytes) => bytes === HALF.length && controller.abort() });
  await expect(first).rejects.toThrow();
  await second;
  expect(ranges).toEqual([undefined, "bytes=150000-"]);
  expectWhole();
});

test("a download that was taken over while it was suspended still succeeds", async () => {
  const held = [];
  const { job, expectWhole } = await hub((_, response) => held.push(response) && response.write(HALF), whole);
  const first = download(job);
  const part = () => join(dirname(job.target), readdirSync(dirname(job.target))[0]);
  await expect.poll(() => readFileSync(part()).length).toBe(HALF.length);
  utimesSync(part(), 0, 0);
  await download(job);
  held[0].end(FILE.subarray(HALF.length));
  await first;
  expectWhole();
});

test("several at once fetch the file once", async () => {
  const { job, ranges, expectWhole } = await hub(whole);
  await Promise.all([download(job), download(job), download(job)]);
  expect(ranges).toHaveLength(1);
  expectWhole();
});
