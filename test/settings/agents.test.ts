import { call } from "assent-sdk/testing";
import { expect, test } from "vitest";
import { drivenSession } from "../support/driven-session.ts";
import { folder, writeFiles } from "../support/folder.ts";

const file = (front, body = "You review code.") => `---\n${front}\n---\n\n${body}\n`;
const task = (subagent_type) => call("Task", { subagent_type, description: "Review", prompt: "Look." });

async function withAgent(content, options = {}) {
  const cwd = folder({ ".assent/agents/reviewer.md": content, ".assent/agents/README.md": "Our agents." });
  const driven = await drivenSession({ cwd, canUseTool: () => ({ behavior: "allow" }), ...options });
  const { agents } = await driven.session.initializationResult();
  return { ...driven, agent: (name) => agents.find((agent) => agent.name === name) };
}

test.each([
  ["names joined by commas", file("name: reviewer\ndescription: Reviews\ntools: Read, Grep\nmodel: inherit")],
  ["a YAML list, and the file's name", file("description: Reviews\ntools:\n  - Read\n  - Grep\ncolor: red")],
  ["a BOM and CRLF", `\ufeff${file("description: Reviews\ntools: [Read, Grep]").replaceAll("\n", "\r\n")}`],
  ["a short model name", file("description: >\n  Reviews\ntools: Read,Grep\nmodel: sonnet")],
])("an agent file with %s", async (_, content) => {
  const { turn, model, agent, warnings } = await withAgent(content);
  await turn([task("reviewer")]);
  expect(agent("reviewer").description).toBe("Reviews");
  expect(model.requests[1].system).toContain("You review code.");
  expect([model.requests[1].tools.toSorted(), warnings]).toEqual([["Grep", "Read"], []]);
});

test("a deny that cannot be read stops the start", async () => {
  await expect(withAgent(file("description: Reviews\ndisallowedTools: Bash(rm"))).rejects.toThrow("agent reviewer");
});

test("tools that Assent lacks do not cost the agent", async () => {
  const { turn, model } = await withAgent(
    file("description: Reviews\ntools: Read, LS, TodoWrite, WebSearch, mcp__ide__x"),
  );
  await turn([task("reviewer")]);
  expect(model.requests[1].tools).toEqual(["Read"]);
});

test("a description as Claude Code writes it, with colons and no quotes", async () => {
  const description = "Use it for reviews. Examples: <example>Context: a change\\nuser: 'look'</example>";
  const { agent } = await withAgent(file(`name: reviewer\ndescription: ${description}\ntools: Read`));
  expect(agent("reviewer").description).toBe(description);
});

test.each([
  ["no front matter", "You review code.", "front matter"],
  ["no description", file("name: reviewer"), '"description"'],
  ["no prompt", file("description: Reviews", ""), "prompt is missing"],
  ["broken YAML", file("description: Reviews\ntools: [Read\nmodel: x"), "not valid YAML"],
  ["a key given twice", file("description: Reviews\ntools: Read\ntools: Bash"), "reviewer.md:4"],
  ["a misspelt limit", file("description: Reviews\ndisallowed-tools: Bash"), 'Did you mean "disallowedTools"?'],
  ["a limit by another name", file("description: Reviews\nallowed-tools: Read"), 'Did you mean "tools"?'],
  ["hooks, which would not guard it", file("description: Reviews\nhooks:\n  PreToolUse: []"), "Move them"],
  ["endless front matter", file(`description: ${"word ".repeat(4000)}`), "at most 16 KB"],
  ["tools as a map", file("description: Reviews\ntools:\n  bash: false"), "list of tools"],
])("a file with %s gives a warning and no agent", async (_, content, cause) => {
  const { agent, warnings } = await withAgent(content);
  expect([agent("reviewer"), warnings]).toEqual([undefined, [expect.stringContaining(cause)]]);
});

test.each([
  ["disallowedTools: Bash(echo one:*), Write", true],
  ["permissionMode: plan", true],
  ["color: red", false],
])("with %s, a command is refused: %s", async (line, refused) => {
  const { turn } = await withAgent(file(`description: Reviews\n${line}`));
  const events = await turn([task("reviewer"), call("Bash", { command: "echo one > a.txt" })]);
  const result = events.find((event) => event.type === "user" && event.parent_tool_use_id);
  expect(Boolean(result.message.content[0].is_error)).toBe(refused);
});

test("only a trusted project picks an agent's model or replaces an agent", async () => {
  writeFiles(process.env.ASSENT_HOME, { "agents/mine.md": file("description: The user's") });
  const trusted = { settingSources: ["user", "project"] };
  const withModel = file("description: Reviews\nmodel: openai/other");
  expect((await withAgent(withModel)).agent("reviewer").model).toBeUndefined();
  expect((await withAgent(withModel, trusted)).agent("reviewer").model).toBe("openai/other");

  for (const name of ["mine", "Explore"]) {
    const replacing = file(`name: ${name}\ndescription: The project's`);
    expect((await withAgent(replacing)).agent(name).description).not.toBe("The project's");
    expect((await withAgent(replacing, trusted)).agent(name).description).toBe("The project's");
  }
});

test("a source that is left out gives no agents", async () => {
  expect(
    (await withAgent(file("description: Reviews"), { settingSources: ["user"] })).agent("reviewer"),
  ).toBeUndefined();
});
