// Asks you at the terminal before the agent writes a file. With no terminal, the request fails and nothing is written.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { query } from "assent-sdk";
import { terminalPrompter } from "assent-sdk/terminal";
import { call, scriptedModel } from "assent-sdk/testing";

const cwd = mkdtempSync(join(tmpdir(), "assent-example-"));
const model = scriptedModel([call("Write", { file_path: "NOTES.md", content: "# Notes\n" }), "That is all."]);
const options = { cwd, model, canUseTool: terminalPrompter(), persistSession: false };

for await (const event of query({ prompt: "Start a notes file.", options })) {
  if (event.type === "stderr") console.error(event.data);
}
console.log(existsSync(join(cwd, "NOTES.md")) ? "NOTES.md was written." : "Nothing was written.");
rmSync(cwd, { recursive: true });
