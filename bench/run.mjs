// The benchmark. docs/performance.md has the options and the method.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { WORKLOADS as features } from "./features.mjs";
import { WORKLOADS as footprint } from "./footprint.mjs";
import { WORKLOADS as main } from "./main.mjs";
import { WORKLOADS as wide } from "./wide.mjs";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
/** A suite with workloads runs on the stage. The others set themselves up, and return rows. */
const SUITES = { main, footprint, wide, features, rules: null, tools: null, stores: null, sandbox: null, python: null };

function refuse(problem) {
  console.error(problem);
  process.exit(2);
}

const { values: flags, positionals: asked } = parseArgs({
  allowPositionals: true,
  options: {
    build: { type: "string" },
    rounds: { type: "string" },
    profile: { type: "string" },
    "no-peers": { type: "boolean" },
    unstreamed: { type: "boolean" },
  },
});
const options = {
  build: resolve(flags.build ?? pathOf("../dist")),
  rounds: flags.rounds && Number(flags.rounds),
  profile: flags.profile && resolve(flags.profile),
  peers: !flags["no-peers"],
  unstreamed: flags.unstreamed,
};

const names = Object.entries(SUITES).flatMap(([suite, workloads]) => [suite, ...Object.keys(workloads ?? {})]);
const unknown = asked.find((name) => !names.includes(name));
if (unknown) refuse(`There is no suite or workload "${unknown}". Choose from: ${names.join(", ")}.`);
if (!/^[1-9]\d*$/.test(flags.rounds ?? "1")) refuse("--rounds takes a whole number, 1 or more.");
if (!["index.js", "../package.json"].every((file) => existsSync(join(options.build, file)))) {
  refuse(`${options.build} is not a build with package.json beside it. Run \`npm run build\`, or pass --build.`);
}

console.log(`${cpus().length} cores of ${cpus()[0].model}, ${process.platform}, load ${loadavg()[0].toFixed(1)}\n`);
const home = mkdtempSync(join(tmpdir(), "assent-bench-"));
process.on("exit", () => rmSync(home, { recursive: true, force: true }));
for (const [suite, all] of Object.entries(SUITES)) {
  const whole = asked.includes(suite) || (asked.length === 0 && (options.peers || suite !== "python"));
  const workloads = all && Object.keys(all).filter((name) => whole || asked.includes(name));
  if (!whole && !workloads?.length) continue;
  const preload = `--import=${new URL("harness/use-build.mjs", import.meta.url)}`;
  // The stage and `python` install packages, and scrub the environment of what they then run.
  const inherited = all || suite === "python" ? process.env : { PATH: process.env.PATH, HOME: home };
  const env = { ...inherited, ...(flags.build && !all && { BENCH_BUILD: options.build, NODE_OPTIONS: preload }) };
  const args = [pathOf("harness/suite.mjs"), suite, JSON.stringify({ ...options, workloads })];
  if (spawnSync(process.execPath, args, { env, stdio: "inherit" }).status !== 0) {
    console.error(`The ${suite} suite failed.`);
    process.exitCode = 1;
  }
}
