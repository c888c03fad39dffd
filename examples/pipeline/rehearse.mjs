// Runs job.sh as a pipeline would, on a scripted model: one runner parks, a person answers, another runner finishes.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { openApprovals } from "assent-sdk";
import { call, startMockModel } from "assent-sdk/testing";

const root = mkdtempSync(join(tmpdir(), "assent-pipeline-"));
const checkout = join(root, "checkout");
symlinkSync(fileURLToPath(new URL("cli.js", import.meta.resolve("assent-sdk"))), join(root, "assent"));
const model = await startMockModel([
  call("Write", { file_path: "CHANGELOG.md", content: "## 1.2.0\n" }),
  "The changelog is ready.",
]);

async function runJob(state, ...args) {
  rmSync(checkout, { recursive: true, force: true });
  mkdirSync(checkout);
  const env = { ...process.env, ...model.env, ASSENT_HOME: state, PATH: `${root}${delimiter}${process.env.PATH}` };
  const script = fileURLToPath(new URL("job.sh", import.meta.url));
  const job = spawn("bash", [script, "release-42", ...args], { cwd: checkout, env, stdio: ["ignore", 1, 2] });
  return (await once(job, "exit"))[0];
}

const [first, second] = [join(root, "first-runner"), join(root, "second-runner")];
assert.equal(await runJob(first, "Write the changelog for 1.2.0"), 3);

cpSync(first, second, { recursive: true });
// What `assent approvals allow ID` or the inbox does.
const approvals = await openApprovals({ store: second });
for (const { id } of await approvals.list()) await approvals.answer(id, { behavior: "allow" }, { by: "reviewer" });
await approvals.close();

assert.equal(await runJob(second), 0);
assert.equal(readFileSync(join(checkout, "CHANGELOG.md"), "utf8"), "## 1.2.0\n");
await model.close();
rmSync(root, { recursive: true });
