// Assent alone, each workload at a usual size and at ten times that. The workloads are in child/wide/.
import { figure, median, printTable, withSpread } from "./harness/report.mjs";

export const WORKLOADS = {
  steps: { file: "turns", usual: 500, title: "steps in a turn" },
  history: { file: "turns", usual: 170, title: "steps in a stored session" },
  batch: { file: "turns", usual: 100, title: "Reads in one step" },
  subagents: { file: "turns", usual: 10, title: "subagents in a turn" },
  mcp: { file: "turns", usual: 50, title: "MCP calls in a turn" },
  crowd: { file: "sessions", usual: 100, title: "sessions at once" },
  churn: { file: "sessions", usual: 1000, title: "sessions opened and closed" },
  readers: { file: "sessions", usual: 50_000, title: "deltas for a slow or absent reader" },
  command: { file: "fronts", usual: 100, title: "parked sessions, through the command" },
  inbox: { file: "fronts", usual: 100, title: "parked sessions, through the inbox" },
  backlog: { file: "fronts", usual: 1200, title: "pending requests, listed by the inbox" },
};

export default async function wide(stage, { workloads, rounds = 1 }) {
  const rows = [];
  for (const name of workloads) {
    console.error(`Measuring ${name}`);
    const { file, usual, title } = WORKLOADS[name];
    const measure = async (size) => (await stage.run("assent", ["wide/run.mjs", file, name, size])).output;
    const [small, large] = [[], []];
    while (small.length < rounds) {
      small.push(await measure(usual));
      large.push(await measure(10 * usual));
    }
    rows.push([`**${figure(usual)} and ${figure(10 * usual)} ${title}**`]);
    for (const label of Object.keys(small[0])) {
      const [few, many] = [small, large].map((samples) => samples.map((sample) => sample[label]));
      const growth = median(few) > 0 ? `${figure(median(many) / median(few))}x` : "";
      rows.push([label, withSpread(few), withSpread(many), growth]);
    }
  }
  printTable(["Workload", "Usual", "Ten times", "Growth"], rows);
}
