// What shows only in a process of its own, on the built package.
import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, linkSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { builtPackage } from "../support/built.ts";
import { folder } from "../support/folder.ts";
import { isRunning } from "./harness.ts";

const host = join(builtPackage().root, "host.mjs");
writeFileSync(
  host,
  `import { once } from "node:events";
import { openSync } from "node:fs";
import { createServer } from "node:http";
import { createSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";
const server = createServer((_, response) => response.end("<!doctype html><h1>Hi</h1>")).listen(0, "127.0.0.1").unref();
await once(server, "listening");
const calls = JSON.parse(process.argv[2].replace("PORT", server.address().port));
const model = scriptedModel([...calls.map((each) => call(...each)), "Done."]);
function useUpDescriptors() {
  try {
    for (;;) openSync("/dev/null");
  } catch {}
}
async function canUseTool(_, { description }) {
  if (description === "as nobody") process.setuid(65534);
  if (description === "out of descriptors") setTimeout(useUpDescriptors, 500);
  return { behavior: "allow" };
}
const session = await createSession({ model, persistSession: false, canUseTool });
await session.send("Go.");
const results = [];
for await (const event of session.stream()) {
  if (event.type === "user") results.push(event.message.content[0].content);
  if (event.type === "result") break;
}
console.log(JSON.stringify(results));
`,
);

/** The host never closes its session: it must end by itself all the same. */
async function runHost(cwd, calls, { limit = "unlimited", env, prefix = [] } = {}) {
  const args = ["-c", `ulimit -f ${limit}; exec "$@"`, "-", ...prefix, process.execPath, host, JSON.stringify(calls)];
  return JSON.parse((await promisify(execFile)("bash", args, { cwd, env: { ...process.env, ...env } })).stdout);
}

const pidsIn = (cwd) => readFileSync(join(cwd, "pids"), "utf8").match(/\d+/g).map(Number);
const ESCAPEE = process.platform === "linux" ? "(setsid sleep 60 & echo $! >> new);" : "";
const BROOD = `echo $$ > new; (trap '' TERM; exec sleep 60) & echo $! >> new; ${ESCAPEE} mv new pids; wait`;

const UNMARKED = `exec env -i /bin/sh -c 'sleep 0.2; echo $$ > new; mv new pids; exec sleep 60'`;

// A session's later commands are started in another way than its first.
const FIRST_OR_LATER = [[], [["Bash", { command: "true" }]]];
const DOOMED = [BROOD, UNMARKED].flatMap((command) => FIRST_OR_LATER.map((before) => [command, before]));

test.each(DOOMED)(
  "SIGKILL to the host's whole group leaves no process behind: %s, after %j",
  async (command, before) => {
    const cwd = folder();
    const calls = JSON.stringify([...before, ["Bash", { command }]]);
    const child = spawn(process.execPath, [host, calls], { cwd, detached: true, stdio: "ignore" });
    onTestFinished(() => child.kill());
    await expect.poll(() => existsSync(join(cwd, "pids"))).toBe(true);
    expect(pidsIn(cwd).every(isRunning)).toBe(true);
    process.kill(-child.pid, "SIGKILL");
    await expect.poll(() => pidsIn(cwd).filter(isRunning)).toEqual([]);
  },
);

test.each(FIRST_OR_LATER.map((before) => [before]))(
  "a background command neither keeps the host alive nor outlives it, after %j",
  async (before) => {
    const cwd = folder();
    await runHost(cwd, [
      ...before,
      ["Bash", { command: BROOD.replaceAll("60", "600"), run_in_background: true }],
      ["Bash", { command: "until [ -e pids ]; do sleep 0.02; done" }],
    ]);
    await expect.poll(() => pidsIn(cwd).filter(isRunning)).toEqual([]);
  },
);

test("a timeout stops a command though the host has since run out of file descriptors", async () => {
  const cwd = folder();
  const calls = [
    ["Bash", { command: "sleep 60", timeout_ms: 1 }],
    ["Bash", { command: "sleep 4; touch late", description: "out of descriptors", timeout_ms: 1000 }],
  ];
  const prefix = ["bash", "-c", 'ulimit -n 200; exec "$@"', "-"];
  expect((await runHost(cwd, calls, { prefix }))[1]).toContain("Timed out");
  expect(readdirSync(cwd)).toEqual([]);
});

test("a host in a worker thread runs commands, and closes no file of another thread when it ends", async () => {
  const main = `const { fstatSync, openSync } = require("node:fs");
const { Worker } = require("node:worker_threads");
const source = \`import(${JSON.stringify(host)}).then(() => {
  const { parentPort } = require("node:worker_threads");
  parentPort.once("message", () => {}).postMessage("done");
})\`;
const worker = new Worker(source, { eval: true, argv: process.argv.slice(1) });
worker.on("message", () => {
  const files = Array.from({ length: 30 }, () => openSync("/dev/null"));
  worker.on("exit", () => files.forEach((fd) => fstatSync(fd))).postMessage("end");
});`;
  const calls = JSON.stringify(Array(3).fill(["Bash", { command: "echo a; echo b > /dev/stderr; echo c" }]));
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["-e", main, calls], { cwd: folder() });
  expect([JSON.parse(stdout), stderr]).toEqual([Array(3).fill("a\nb\nc"), ""]);
});

// The outer namespace is the test's own. It holds strangers, with pipes, under the ids that the host's shells get.
const STRANGERS = 'for n in {1..60}; do sleep 60 & done 2> >(:) >&2; exec unshare -pf "$@"';
const FOREIGN_PROC = ["unshare", "-Urpf", "--mount-proc", "bash", "-c", STRANGERS, "-"];

test.runIf(spawnSync("env", [...FOREIGN_PROC, "true"]).status === 0)(
  "commands run and time out where /proc belongs to another pid namespace",
  async () => {
    const cwd = folder();
    const calls = ["echo 1", "echo 2", "sleep 4; touch late"].map((command) => ["Bash", { command, timeout_ms: 1000 }]);
    const results = await runHost(cwd, calls, { prefix: FOREIGN_PROC });
    expect([...results, readdirSync(cwd)]).toEqual(["1", "2", expect.stringContaining("Timed out"), []]);
  },
);

test("a write that runs out of room leaves the old content and no litter", async () => {
  const cwd = folder({ plain: "old\n", linked: "old\n", large: `old\n${"y".repeat(3000)}` });
  linkSync(join(cwd, "linked"), join(cwd, "linked2"));
  linkSync(join(cwd, "large"), join(cwd, "large2"));
  const snapshot = () => readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name), "utf8")]);
  const before = snapshot();
  const content = "x".repeat(2000);
  const calls = ["plain", "linked", "large", "new"].flatMap((file_path) => [
    ["Read", { file_path }],
    ["Write", { file_path, content }],
  ]);
  const results = await runHost(cwd, calls, { limit: "1" });
  expect(results.filter((result) => /^Could not write .* It was left as it was/.test(result))).toHaveLength(4);
  expect(snapshot()).toEqual(before);
});

test("the built package finds ripgrep and its HTML converter", async () => {
  const calls = [
    ["Grep", { pattern: "x" }],
    ["WebFetch", { url: "http://127.0.0.1:PORT/" }],
  ];
  expect(await runHost(folder({ a: "x" }), calls)).toEqual(["a:1:x", "# Hi"]);
});

test("WebFetch speaks HTTPS, and only to a certificate that is trusted and has the name", async () => {
  const cwd = folder();
  const request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost";
  execFileSync("openssl", request.split(" "), { cwd, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name)));
  const server = createServer({ key, cert }, (_, reply) => reply.end("sealed"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const calls = ["localhost", "127.0.0.1"].map((name) => [
    "WebFetch",
    { url: `https://${name}:${server.address().port}` },
  ]);
  const env = { NODE_EXTRA_CA_CERTS: join(cwd, "cert") };
  expect(await runHost(cwd, calls, { env })).toEqual(["sealed", expect.stringContaining("does not match")]);
  expect((await runHost(cwd, calls))[0]).toMatch(/self.signed/);
});

test("without root's rights, a read-only file is refused and a closed folder is no obstacle", async () => {
  const cwd = folder({ locked: "old", "closed/open": "old", unreadable: "old" });
  for (const [name, mode] of [
    ["locked", 0o444],
    ["closed", 0o555],
    ["unreadable", 0],
  ])
    chmodSync(join(cwd, name), mode);
  const calls = ["locked", "closed/open", "unreadable"].flatMap((file_path) => [
    ["Read", { file_path }],
    ["Edit", { file_path, old_string: "old", new_string: "new" }],
  ]);
  const prefix = process.getuid() === 0 ? ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] : [];
  const results = await runHost(cwd, calls, { prefix });
  chmodSync(join(cwd, "closed"), 0o755);
  expect(results.join("\n")).toMatch(/locked: .*not writable.*Edited .*open.*permission denied.*permission denied/s);
  expect(["locked", "closed/open"].map((name) => readFileSync(join(cwd, name), "utf8"))).toEqual(["old", "new"]);
});

test.runIf(process.getuid() === 0)("a host that gives up root runs no later command as root", async () => {
  const calls = [undefined, undefined, "as nobody", undefined].map((description) => [
    "Bash",
    { command: "id -u", description },
  ]);
  expect(await runHost("/", calls)).toEqual(["0", "0", "65534", "65534"]);
});
