// The Python client beside the claude-agent-sdk package: one program, one interpreter, one scripted model.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const PEER = "claude-agent-sdk==0.2.207";
const SIDES = { Assent: "assent_sdk", "claude-agent-sdk": "claude_agent_sdk" };
const ROUNDS = 5;

const read = (cwd, index) => ({ name: "Read", input: { file_path: join(cwd, `${index}.txt`) } });
const touch = (_, index) => ({ name: "Bash", input: { command: `touch ${index}.done` } });
const refused = (_, index) => ({ name: "Bash", input: { command: `touch refused-${index}.done` } });
const WORKLOADS = [
  { name: "Python: process start to the result of a one-tool turn", calls: 1, call: read, figure: "total" },
  { name: "Python: step in a turn of 50 Reads", calls: 50, call: read, figure: "step" },
  { name: "Python: step in a turn of 500 Reads", calls: 500, call: read, figure: "step", rounds: 1 },
  { name: "Python: round trip to can_use_tool, denied", calls: 50, call: refused, figure: "step" },
  { name: "Python: Bash call approved by can_use_tool", calls: 50, call: touch, figure: "step" },
  { name: "Python: 5,000 streamed deltas", calls: 0, deltas: 5000, figure: "turn" },
  { name: "Python: 50,000 streamed deltas", calls: 0, deltas: 50_000, figure: "turn" },
  { name: "Python: 5 sessions at once", calls: 0, sessions: 5, figure: "total" },
  { name: "Python: 50 sessions at once", calls: 0, sessions: 50, figure: "total", rounds: 1 },
];

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Builds the engine and installs the peer, all under `scratch`. */
function prepare(scratch) {
  const run = (command, ...args) => execFileSync(command, args, { stdio: ["ignore", "ignore", "inherit"] });
  const python = join(scratch, "venv/bin/python");
  run("python3", "-m", "venv", join(scratch, "venv"));
  run(python, "-m", "pip", "install", "--quiet", PEER);
  // Laid out as in the wheel, less the libraries that these turns never load.
  const source = join(scratch, "python");
  const engine = join(source, "assent_sdk/_engine");
  cpSync(join(root, "python/src"), source, { recursive: true });
  run(process.execPath, join(root, "scripts/build.mjs"), join(engine, "dist"));
  cpSync(join(root, "package.json"), join(engine, "package.json"));
  return { python, source, testing: pathToFileURL(join(engine, "dist/testing.js")) };
}

async function turn({ python, source, testing }, scratch, sdk, workload) {
  const { startMockModel } = await import(testing);
  const cwd = mkdtempSync(join(scratch, "workspace-"));
  for (let index = 0; index < workload.calls; index++) writeFileSync(join(cwd, `${index}.txt`), `content ${index}.\n`);
  let made = 0;
  const { sessions = 1 } = workload;
  const words = Array(workload.deltas ?? 1).fill("Done.");
  const model = await startMockModel(({ tools }) => {
    // A request with no tools is the peer's own housekeeping.
    if (tools.length === 0) return "OK";
    return made < workload.calls ? { calls: [workload.call(cwd, made++)] } : { text: words };
  });
  const home = join(scratch, `home-${sdk}`);
  if (!existsSync(home)) mkdirSync(home);
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    PYTHONPATH: source,
    ANTHROPIC_API_KEY: model.env.ANTHROPIC_API_KEY,
    ANTHROPIC_BASE_URL: model.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_ERROR_REPORTING: "1",
    DISABLE_AUTOUPDATER: "1",
  };
  try {
    const start = performance.now();
    const child = spawn(
      python,
      [join(root, "bench/python-turn.py"), sdk, `${sessions}`, ...(workload.deltas ? ["partials"] : [])],
      {
        cwd,
        env,
        timeout: 120_000,
      },
    );
    let report;
    let stderr = "";
    child.stderr.on("data", (chunk) => (stderr += chunk));
    createInterface({ input: child.stdout }).on("line", (line) => {
      report = { ...JSON.parse(line), total: performance.now() - start };
    });
    assert.equal((await once(child, "close"))[0], 0, stderr);

    assert.deepEqual(
      [report.results, report.calls, report.deltas],
      [Array(sessions).fill(words.join("")), workload.calls, workload.deltas ?? 0],
    );
    if (workload.call === read) {
      const heard = model.requests.findLast(({ tools }) => tools.length > 0).bodyText;
      assert.equal(new Set(heard.match(/content \d+\./g)).size, workload.calls);
    } else {
      const touched = readdirSync(cwd).filter((file) => file.endsWith(".done"));
      assert.deepEqual([report.asked, touched.length], [workload.calls, workload.call === touch ? workload.calls : 0]);
    }
    return report[workload.figure];
  } finally {
    await model.close();
  }
}

export default async function benchmark() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "assent-bench-python-")));
  try {
    const setup = prepare(scratch);
    const rows = [];
    for (const workload of WORKLOADS) {
      const times = Object.fromEntries(Object.keys(SIDES).map((side) => [side, []]));
      for (let round = 0; round <= (workload.rounds ?? ROUNDS); round++) {
        const sides = round % 2 ? Object.entries(SIDES).reverse() : Object.entries(SIDES);
        for (const [side, sdk] of sides) times[side].push(await turn(setup, scratch, sdk, workload));
      }
      // The first round only fills caches.
      const [ours, theirs] = Object.values(times).map((values) => median(values.slice(1)));
      rows.push(
        { name: workload.name, value: ours, unit: "ms" },
        { name: `${workload.name}, claude-agent-sdk`, value: theirs, unit: "ms" },
        { name: `${workload.name}, times faster`, value: theirs / ours, unit: "x" },
      );
    }
    return rows;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
