// Each tool and feature through each interface, at a usual size and at ten times that. They are in child/features/.
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { FEATURES } from "./child/features/list.mjs";
import { check } from "./child/script.mjs";
import { pythonWith } from "./harness/install.mjs";
import { figure, median, printTable } from "./harness/report.mjs";

export const WORKLOADS = FEATURES;
const INTERFACES = { library: "Library", command: "Command", python: "Python", inbox: "Inbox" };

function cellOf(small, large) {
  const middle = (samples, name) => figure(Math.round(median(samples.map((sample) => sample[name]))));
  const stall = "stall" in large[0] ? ` (${middle(large, "stall")})` : "";
  return `${middle(small, "ms")} → ${middle(large, "ms")}${stall}`;
}

async function rowOf(stage, name, rounds) {
  const { usual, title } = FEATURES[name];
  const row = [`${figure(usual)} → ${figure(10 * usual)} ${title}`];
  let requests;
  for (const driver of Object.keys(INTERFACES)) {
    if (driver === "inbox" && requests === 0) continue;
    const measure = async (size) => (await stage.run("assent", ["features/run.mjs", name, driver, size])).output;
    const [small, large] = [[], []];
    while (small.length < rounds) {
      small.push(await measure(usual));
      large.push(await measure(10 * usual));
    }
    const [{ asked }] = large;
    requests ??= asked;
    check(asked === requests, `${driver} was asked ${asked} times, and the library ${requests}`);
    row.push(cellOf(small, large));
  }
  return row;
}

export default async function features(stage, { workloads, rounds = 1 }) {
  const project = stage.projectOf("assent");
  symlinkSync(pythonWith("anyio>=4.17"), join(project, "venv"));
  cpSync(new URL("../python/src", import.meta.url), join(project, "python"), { recursive: true });
  const rows = [];
  for (const name of workloads) {
    console.error(`Measuring ${name}`);
    rows.push(await rowOf(stage, name, rounds));
  }
  printTable(["A turn, ms (longest stall at the larger size)", ...Object.values(INTERFACES)], rows);
}
