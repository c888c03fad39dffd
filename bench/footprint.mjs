// What does not depend on the machine: the bytes sent to the model, and the code that a start loads.
import { figure, printTable } from "./harness/report.mjs";

export const WORKLOADS = {
  async requests(stage, { peers }) {
    const firstKb = async (sdk) => (await stage.run(sdk, ["cold.mjs", sdk])).output.firstBytes / 1000;
    const ours = await firstKb("assent");
    const rows = [["The first, KB", figure(ours)]];
    if (peers) {
      const theirs = await firstKb("claude");
      rows.push(
        ["The Claude Agent SDK's first, KB", figure(theirs)],
        [
          "Goal: under a quarter of that",
          `${figure((100 * ours) / theirs)}%, ${ours < theirs / 4 ? "met" : "**missed**"}`,
        ],
      );
    }
    const { output: compared } = await stage.run("assent", ["extends.mjs"]);
    printTable(["Requests", "Result"], [...rows, ["Extend the one before, byte for byte", `all ${compared}`]]);
  },

  async chunks(stage) {
    const { output: files } = await stage.run("assent", ["loaded.mjs"]);
    const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
    const rows = files
      .toSorted((a, b) => b.bytes - a.bytes)
      .map(({ name, bytes, holds }) => [`${name} (${holds.join(", ") || "glue"})`, figure(bytes / 1000)]);
    printTable(["Loaded by a one-tool turn", "KB"], [...rows, [`**All ${files.length}**`, figure(total / 1000)]]);
  },
};

export default async function footprint(stage, options) {
  for (const name of options.workloads) await WORKLOADS[name](stage, options);
}
