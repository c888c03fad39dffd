// The tools through a session, each at a usual size and at ten times that.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { rgPath } from "@vscode/ripgrep";
import { createSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";

const ROUNDS = 5;
const MB = 1024 * 1024;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Runs one call as a turn of its own, and fails unless the result is what `expected` describes. */
async function openAgent(cwd) {
  const steps = [];
  const session = await createSession({
    cwd,
    model: scriptedModel(() => steps.shift() ?? "Done."),
    persistSession: false,
    settingSources: [],
    disallowedTools: ["Read(private/**)"],
    canUseTool: async () => ({ behavior: "allow" }),
  });
  async function run(tool, input, expected) {
    steps.push(call(tool, input));
    await session.send("Go.");
    let result = "";
    for await (const event of session.stream()) {
      if (event.type === "user") result = event.message.content[0].content;
      if (event.type === "result") break;
    }
    if (!expected.test(result)) throw new Error(`${tool} gave: ${result.slice(0, 300)}`);
  }
  return { run, close: () => session.close() };
}

/** The median time of `work`, and the longest that it kept a timer waiting. */
async function measure(name, work, { stall = true, rounds = ROUNDS } = {}) {
  await work(0);
  const times = [];
  let longest = 0;
  let tick = performance.now();
  const timer = setInterval(() => {
    longest = Math.max(longest, performance.now() - tick);
    tick = performance.now();
  }, 1);
  for (let round = 1; round <= rounds; round++) {
    const began = performance.now();
    await work(round);
    times.push(performance.now() - began);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
  clearInterval(timer);
  const rows = [{ name, value: median(times), unit: "ms" }];
  return stall ? [...rows, { name: `${name}: longest stall`, value: longest, unit: "ms" }] : rows;
}

function bare(file, args, cwd) {
  const child = spawn(file, args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  child.stdout.resume();
  return once(child, "close");
}

async function inFolder(work) {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), "assent-bench-")));
  const agent = await openAgent(cwd);
  try {
    return await work(cwd, agent.run);
  } finally {
    await agent.close();
    rmSync(cwd, { recursive: true });
  }
}

const searches = (files) =>
  inFolder(async (cwd, run) => {
    for (let index = 0; index < files; index++) {
      const folder = join(cwd, `package${Math.floor(index / 1000)}`, `module${Math.floor(index / 50)}`);
      if (index % 50 === 0) mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `file${index}.ts`), `export const value = ${index % 100 === 0 ? "needle" : index};\n`);
    }
    const size = `${files.toLocaleString("en")} files`;
    const floor = { stall: false };
    return [
      ...(await measure(`Glob, ${size}`, () => run("Glob", { pattern: "**/*.ts" }, RegExp(`of ${files} files`)))),
      ...(await measure(`Bare ripgrep listing, ${size}`, () => bare(rgPath, ["--files", "."], cwd), floor)),
      ...(await measure(`Grep, ${size}`, () => run("Grep", { pattern: "needle" }, /file0\.ts:1:.*needle/))),
      ...(await measure(`Bare ripgrep search, ${size}`, () => bare(rgPath, ["-n", "needle", "."], cwd), floor)),
    ];
  });

const edits = (megabytes, ends, lineEnd) =>
  inFolder(async (cwd, run) => {
    const half = `${"const value = compute(first, second); // filler".padEnd(62)}${lineEnd}`.repeat(
      (megabytes * MB) / 128,
    );
    writeFileSync(join(cwd, "big.js"), `${half}version 0;${lineEnd}${half}`);
    await run("Read", { file_path: "big.js", limit: 1 }, /^1\t/);
    return measure(`Edit with its diff, ${megabytes} MB, ${ends}`, (round) =>
      run(
        "Edit",
        { file_path: "big.js", old_string: `version ${round};`, new_string: `version ${round + 1};` },
        /^Edited/,
      ),
    );
  });

const commands = () =>
  inFolder(async (cwd, run) => {
    const options = { stall: false, rounds: 101 };
    return [
      ...(await measure(
        "A turn with one approved `true`",
        () => run("Bash", { command: "true" }, /no output/),
        options,
      )),
      ...(await measure("Bare spawn of `true`", () => bare("bash", ["-c", "true"], cwd), options)),
    ];
  });

/** Each call runs in a fresh process, which is this file, so that the peak is its own. */
const floods = (megabytes) =>
  inFolder(async (cwd) => {
    const block = Buffer.alloc(MB, `${"x".repeat(63)}\n`);
    for (let written = 0; written < megabytes; written++) appendFileSync(join(cwd, "big.log"), block);
    const calls = [
      ["Bash", { command: "cat big.log" }, "bytes left out"],
      ["Read", { file_path: "big.log", offset: (megabytes * MB) / 64 }, "^\\d+\tx"],
    ];
    const rows = [];
    for (const each of calls) {
      const args = [fileURLToPath(import.meta.url), JSON.stringify(each)];
      const { ms, peak, added } = JSON.parse((await promisify(execFile)(process.execPath, args, { cwd })).stdout);
      const name = `${each[0]} through ${megabytes} MB`;
      rows.push(
        { name, value: ms, unit: "ms" },
        { name: `${name}: peak memory of the process`, value: peak, unit: "MB" },
        { name: `${name}: memory added`, value: added, unit: "MB" },
      );
    }
    return rows;
  });

export default async function benchTools() {
  return [
    ...(await commands()),
    ...(await searches(10_000)),
    ...(await searches(100_000)),
    ...(await edits(1, "LF", " \n")),
    ...(await edits(10, "LF", " \n")),
    ...(await edits(1, "CRLF", "\r\n")),
    ...(await edits(10, "CRLF", "\r\n")),
    ...(await floods(200)),
    ...(await floods(2000)),
  ];
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [tool, input, expected] = JSON.parse(process.argv[2]);
  const agent = await openAgent(process.cwd());
  const [before, began] = [process.memoryUsage.rss() / MB, performance.now()];
  let peak = before;
  setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss() / MB)), 2).unref();
  await agent.run(tool, input, RegExp(expected));
  console.log(JSON.stringify({ ms: performance.now() - began, peak, added: peak - before }));
  await agent.close();
}
