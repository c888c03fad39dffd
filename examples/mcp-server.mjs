// An outside MCP server on stdio. Its reads are allowed, and its write_file is never offered.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSession } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";

const cwd = mkdtempSync(join(tmpdir(), "assent-mcp-"));
writeFileSync(join(cwd, "notes.txt"), "The release is on Tuesday.");
const server = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");

const session = await createSession({
  cwd,
  model: scriptedModel([call("mcp__files__read_text_file", { path: "notes.txt" }), "It is on Tuesday."]),
  mcpServers: { files: { command: process.execPath, args: [server, cwd] } },
  allowedTools: ["mcp__files__read_*", "mcp__files__list_*"],
  disallowedTools: ["mcp__files__write_file"],
});

for (const { name, status, tools = [], error = "" } of await session.mcpServerStatus()) {
  console.log(`${name}: ${status}, ${tools.length} tools ${error}`);
}

await session.send("When is the release?");
for await (const event of session.stream()) {
  if (event.type === "user") console.log(event.message.content[0].content);
  if (event.type === "result") break;
}
await session.close();
rmSync(cwd, { recursive: true });
