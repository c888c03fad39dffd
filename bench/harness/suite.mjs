// Usage: suite.mjs <name> <options as JSON>. Runs one suite in this process, and prints its table.
import { figure, printTable } from "./report.mjs";
import { openStage } from "./stage.mjs";

const [name, json] = process.argv.slice(2);
const options = JSON.parse(json);
const { default: suite } = await import(`../${name}.mjs`);

if (options.workloads) {
  const stage = await openStage(options);
  console.log(`## ${name} (Node ${process.version})\n`);
  process.on("exit", stage.close).on("SIGINT", () => process.exit(130));
  await suite(stage, options);
  process.exit();
} else {
  console.log(`## ${name} (Node ${process.version})\n`);
  const rows = (await suite()).map(({ name, value, unit }) => [name, `${figure(value)} ${unit}`]);
  printTable(["Workload", "Result"], rows);
}
