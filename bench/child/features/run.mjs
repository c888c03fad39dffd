// Usage: run.mjs <feature> <interface> <size>
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { check, reportIn } from "../script.mjs";
import { FEATURES } from "./list.mjs";

const [name, driver, size] = process.argv.slice(2);
const { files = {}, calls = true, holds = () => true, ...turn } = FEATURES[name].turn(Number(size));
const { default: play } = await import(`./${driver}.mjs`);

for (const [file, content] of Object.entries(files)) {
  mkdirSync(dirname(`scratch/${file}`), { recursive: true });
  writeFileSync(`scratch/${file}`, content);
}
// Or the garbage of making those files would be collected during the turn.
globalThis.gc();
const options = { model: "claude-sonnet-4-6", ...turn.options };
const seen = await play({ answers: [], hooks: [], ...turn, options });
if (calls) reportIn(seen.result);
check(holds(seen), JSON.stringify(seen).slice(0, 600));
rmSync("scratch", { recursive: true, force: true });

console.log(JSON.stringify({ ms: seen.ms, stall: seen.stall, asked: seen.asked }));
process.exit();
