import { readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { inspectProject, trustProject } from "assent-sdk";
import { expect, test } from "vitest";
import { folder, writeFiles } from "../support/folder.ts";

const base = {
  permissions: { allow: ["Bash(make)", "Edit"], deny: ["Bash(git push:*)"] },
  hooks: { PostToolUse: [{ matcher: "Edit", hooks: [{ type: "command", command: "make format" }] }] },
  mcpServers: { db: { command: "db-server" } },
};
const settings = (changes = {}) => ({ ".assent/settings.json": JSON.stringify({ ...base, ...changes }) });
const agent = (front) => `---\ndescription: Helps\n${front}\n---\nHelp.`;

async function trusted() {
  const cwd = folder(settings());
  await trustProject({ cwd, digest: (await inspectProject({ cwd })).digest });
  return cwd;
}

test("it shows what trust would add", async () => {
  expect(await inspectProject({ cwd: folder(settings()) })).toMatchObject({
    allow: ["Bash(make)", "Edit"],
    hooks: ['PostToolUse "Edit": make format'],
    mcpServers: ['db: {"command":"db-server"}'],
    trusted: false,
  });
});

test.each([
  ["no settings", {}],
  ["only denies", { ".assent/settings.json": '{"permissions": {"deny": ["Bash"]}}' }],
  ["an agent that only narrows", { ".assent/agents/helper.md": agent("tools: Read") }],
])("%s needs no trust", async (_, files) => {
  expect((await inspectProject({ cwd: folder(files) })).trusted).toBe(true);
});

test.each([
  ["nothing", true, {}],
  ["a deny", true, settings({ permissions: { ...base.permissions, deny: [] } })],
  ["comments and layout", true, { ".assent/settings.json": `// ours\n${JSON.stringify(base, null, 4)}` }],
  ["the order of allows", true, settings({ permissions: { allow: ["Edit", "Bash(make)"] } })],
  ["an allow", false, settings({ permissions: { allow: ["Bash", "Edit"] } })],
  [
    "a hook's command",
    false,
    settings({ hooks: { PostToolUse: [{ matcher: "Edit", hooks: [{ command: "make" }] }] } }),
  ],
  ["a hook's matcher", false, settings({ hooks: { PostToolUse: [{ hooks: [{ command: "make format" }] }] } })],
  ["a server's variables", false, settings({ mcpServers: { db: { command: "db-server", env: { A: "b" } } } })],
  ["mcp.json", false, { ".assent/mcp.json": '{"mcpServers": {"new": {"command": "new"}}}' }],
  ["the local file", false, { ".assent/settings.local.json": '{"permissions": {"allow": ["Bash"]}}' }],
  ["an agent's model", false, { ".assent/agents/helper.md": agent("model: openai/other") }],
  ["a built-in agent", false, { ".assent/agents/helper.md": agent("name: Explore") }],
])("after a change to %s, trusted is %s", async (_, still, files) => {
  const cwd = await trusted();
  writeFiles(cwd, files);
  expect((await inspectProject({ cwd })).trusted).toBe(still);
});

test("trust follows the real path, and not the content", async () => {
  const link = join(folder(), "link");
  symlinkSync(await trusted(), link);
  expect((await inspectProject({ cwd: link })).trusted).toBe(true);
  expect((await inspectProject({ cwd: folder(settings()) })).trusted).toBe(false);
});

test("a change while the person reads is not trusted", async () => {
  const cwd = folder(settings());
  const { digest } = await inspectProject({ cwd });
  writeFiles(cwd, settings({ permissions: { allow: ["Bash"] } }));
  await expect(trustProject({ cwd, digest })).rejects.toThrow("Inspect them again");
  expect((await inspectProject({ cwd })).trusted).toBe(false);
});

test("the record is private", async () => {
  await trusted();
  const records = join(process.env.ASSENT_HOME, "trust");
  const modes = [records, join(records, readdirSync(records)[0])].map((path) => statSync(path).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600]);
});
