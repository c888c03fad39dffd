// An agent that waits for the web inbox. Run it with --wait to answer in your browser.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { query } from "assent-sdk";
import { serveInbox, waitForInbox } from "assent-sdk/inbox";
import { call, scriptedModel } from "assent-sdk/testing";

const cwd = mkdtempSync(join(tmpdir(), "assent-example-"));
const env = { ASSENT_HOME: join(cwd, ".state") };
const inbox = await serveInbox({ port: 0, env });
console.log(`Answer at ${inbox.url}`);

const options = {
  cwd,
  env,
  model: scriptedModel([call("Write", { file_path: "NOTES.md", content: "# Notes\n" }), "Finished."]),
  canUseTool: waitForInbox,
  // With nobody there, the deadline denies the request.
  approvalTimeoutMs: process.argv.includes("--wait") ? undefined : 500,
};
for await (const event of query({ prompt: "Start a notes file", options })) {
  if (event.type === "user") console.log(event.message.content[0].content);
}

await inbox.close();
rmSync(cwd, { recursive: true });
