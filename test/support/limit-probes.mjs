// Usage: node limit-probes.mjs <probe> <size>...
// Tries one kind of input at each size, and prints what came of each as a line of JSON.
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createPolicy, createSdkMcpServer, createSession, readSession, tool } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";

const MB = 2 ** 20;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const nestedText = (levels) => `${'{"a":'.repeat(levels)}1${"}".repeat(levels)}`;
const nested = (levels) => JSON.parse(nestedText(levels));
const nestedSchema = (levels) => JSON.parse(`${'{"not":'.repeat(levels - 1)}{}${"}".repeat(levels - 1)}`);
const allow = async () => ({ behavior: "allow" });
const said = (text) => ({ content: [{ type: "text", text }] });
const outputFormat = (schema) => ({ outputFormat: { type: "json_schema", schema } });

function folder(files = {}) {
  const root = mkdtempSync(join(process.env.HOME, "probe-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(root, name, ".."), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

/** What one turn's events say, in short. */
async function nextTurn(session) {
  const lines = [];
  for await (const event of session.stream()) {
    if (event.type === "stderr") lines.push(event.data);
    for (const { content, is_error } of event.type === "user" ? event.message.content : []) {
      const text = typeof content === "string" ? content : content.map((part) => part.text ?? part.type).join();
      lines.push(
        `${is_error ? "failed" : "ran"}: ${text.length > 400 ? `${text.slice(0, 200)}…${text.slice(-200)}` : text}`,
      );
    }
    if (event.type === "result")
      return [...new Set(lines)]
        .slice(-3)
        .concat(event.subtype, event.errors ?? [])
        .join(" | ");
  }
}

/** One turn with this first reply. Whatever comes of it, the session must reopen and take another. */
async function turn(reply, { files, prompt = "Go.", ...options } = {}) {
  let replies = 0;
  const model = scriptedModel(() => (replies++ === 0 || options.outputFormat ? reply : "{}"));
  const session = await createSession({ model, cwd: folder(files), canUseTool: allow, ...options });
  const outcome = await session.send(prompt).then(
    () => nextTurn(session),
    ({ code, message }) => `${code}: ${message}`,
  );
  await session.close();
  await readSession(session.sessionId);
  const reopened = await createSession({
    resume: session.sessionId,
    model: scriptedModel(() => "{}"),
    canUseTool: allow,
  });
  await reopened.send("Again.");
  const again = await nextTurn(reopened);
  await reopened.close();
  return /success|structured_output/.test(again) ? outcome : `UNUSABLE ${again}`;
}

const server = (tools) => ({ mcpServers: { s: createSdkMcpServer({ name: "s", tools }) } });
const useTool = (input, { schema = { type: "object" }, result = said("ok"), ...options } = {}) =>
  turn(call("mcp__s__t", input), { ...server([tool("t", "A tool", schema, async () => result)]), ...options });
const hook = (event, output) => ({ hooks: { [event]: [{ hooks: [async () => output] }] } });
const withSettings = (text) => turn("Done.", { settings: join(folder({ "s.json": text }), "s.json") });
const patterned = (pattern) => ({ type: "object", properties: { a: { type: "string", pattern } } });
const padded = (start, size) => Buffer.concat([Buffer.from(start, "latin1")], size);

async function check(command, allowedTools = ["Bash"]) {
  const { behavior, reason } = await (await createPolicy({ cwd: folder(), allowedTools })).check("Bash", { command });
  return `${behavior}: ${reason.slice(-300)}`;
}

/** The engine's replies to a line, and to a sound request after it. */
function overTheWire(line) {
  const request = { type: "control_request", request_id: "next", request: { subtype: "list_sessions" } };
  const cli = fileURLToPath(new URL("dist/cli.js", import.meta.url));
  const flags = ["--input-format", "stream-json", "--output-format", "stream-json"];
  const { stdout, stderr, status } = spawnSync(process.execPath, [...process.execArgv, cli, ...flags], {
    cwd: folder(),
    input: Buffer.concat([Buffer.from(line), Buffer.from(`\n${JSON.stringify(request)}\n`)]),
  });
  const replies = `${stdout}`.split("\n").flatMap((text) => (text && JSON.parse(text).response) || []);
  const outcome = replies.map(({ error, response }) => error ?? response.reason ?? "answered").sort();
  return status === 0 && outcome.includes("answered") ? outcome.join(" | ") : `UNUSABLE ${status} ${stderr}`;
}

const PROBES = {
  lineBytes: async (n) => overTheWire(Buffer.alloc(n, " ").fill('{"type":"keep_alive"}', 0, 21)),
  lineDepth: async (n) =>
    overTheWire(
      `{"type":"control_request","request_id":1,"request":{"subtype":"policy_check","tool_name":"Read","input":${nestedText(n)}}}`,
    ),
  async logDepth(n) {
    const session = await createSession({ model: scriptedModel([]), cwd: folder() });
    await session.close();
    const log = join(process.env.HOME, ".assent/sessions", `${session.sessionId}.jsonl`);
    appendFileSync(log, `{"type":"revoke","rule":"Read","at":1,"extra":${nestedText(n)}}\n`);
    return turn("Done.", { resume: session.sessionId, cwd: undefined });
  },
  inputDepth: (n) => useTool(nested(n)),
  inputMegabytes: (n) => useTool({ a: "x".repeat(n * MB) }),
  inputWidth: (n) =>
    useTool({ a: nested(1), ...JSON.parse(`${'{"b":'.repeat(98)}[${times(n, () => 0)}]${"}".repeat(98)}`) }),
  wrongItems: (n) =>
    useTool({ a: times(n, () => 0) }, { schema: { type: "object", properties: { a: { items: { type: "string" } } } } }),
  uniqueItems: (n) =>
    useTool({ a: times(n, (i) => [i]) }, { schema: { type: "object", properties: { a: { uniqueItems: true } } } }),
  answerDepth: (n) => useTool({}, { canUseTool: async () => ({ behavior: "allow", updatedInput: nested(n) }) }),
  hookInputDepth: (n) => useTool({}, hook("PreToolUse", { hookSpecificOutput: { updatedInput: nested(n) } })),
  hookOutputDepth: (n) => useTool({}, hook("PostToolUse", { hookSpecificOutput: { updatedMCPToolOutput: nested(n) } })),
  resultDepth: (n) => useTool({}, { result: { structuredContent: nested(n) } }),
  resultText: (n) => useTool({}, { result: said("x".repeat(n)) }),
  resultImages: (n) =>
    useTool({}, { result: { content: times(n, () => ({ type: "image", mimeType: "image/png", data: "AAAA" })) } }),
  serverTools: (n) => turn("Done.", server(times(n, (i) => tool(`t${i}`, "A tool", { type: "object" }, allow)))),
  toolSchemaDepth: (n) => useTool({}, { schema: { type: "object", properties: { a: nestedSchema(n - 2) } } }),
  outputSchemaDepth: (n) => turn("{}", outputFormat({ properties: { a: nestedSchema(n - 2) } })),
  outputDepth: (n) => turn(nestedText(n), outputFormat({ type: "object" })),
  toolPattern: (n) => useTool({ a: `${"a".repeat(n)}!` }, { schema: patterned("^(a+)+$") }),
  outputPattern: (n) => turn(`{"a":"${"a".repeat(n)}!"}`, outputFormat(patterned("^(a+)+$"))),
  toolLoop: () => useTool({}, { schema: { type: "object", $ref: "#" } }),
  outputLoop: () => turn("{}", outputFormat({ $ref: "#" })),
  branchingSchema: (n) =>
    useTool(nested(n), { schema: { type: "object", properties: { a: { anyOf: [{ $ref: "#" }, { $ref: "#" }] } } } }),
  mediaDepth: (n) => {
    const source = { type: "base64", media_type: "image/png", data: "AAAA", extra: nested(n) };
    return turn("Done.", { prompt: { type: "user", message: { role: "user", content: [{ type: "image", source }] } } });
  },
  promptMegabytes: (n) => turn("Done.", { prompt: "x".repeat(n * MB) }),
  planMegabytes: (n) => turn(call("ExitPlanMode", { plan: "x".repeat(n * MB) }), { permissionMode: "plan" }),
  questions: (n) => turn(call("AskUserQuestion", { questions: times(n, (i) => ({ question: `${i}?` })) })),
  calls: (n) => turn({ calls: times(n, () => ({ name: "Read", input: { file_path: "a" } })) }, { files: { a: "a" } }),
  subagents: (n) =>
    turn({
      calls: times(n, () => ({
        name: "Task",
        input: { subagent_type: "general-purpose", description: "d", prompt: "p" },
      })),
    }),
  rules: (n) =>
    check(
      "ls",
      times(n, (i) => `Bash(tool${i} run:*)`),
    ),
  ruleLength: (n) => check("ls", [`Bash(${"x".repeat(n - 6)})`]),
  commandLength: (n) => check(`echo ${"x".repeat(n - 5)}`),
  commandDepth: (n) => check(`${"( ".repeat(n)}ls${" )".repeat(n)}`),
  settingsBytes: (n) => withSettings("{}".padEnd(n)),
  settingsDepth: (n) => withSettings(`{"mcpServers":{"s":{"command":"true","extra":${nestedText(n)}}}}`),
  globLength: (n) => turn(call("Glob", { pattern: "x".repeat(n) })),
  globAlternatives: (n) => turn(call("Glob", { pattern: `{${times(n, (i) => i)}}` })),
  imageBytes: (n) => turn(call("Read", { file_path: "a" }), { files: { a: padded("\x89PNG\r\n\x1a\n", n) } }),
  pdfBytes: (n) => turn(call("Read", { file_path: "a.pdf" }), { files: { "a.pdf": padded("%PDF-1.4", n) } }),
  editMegabytes: (n) =>
    turn(call("Edit", { file_path: "a", old_string: "y", new_string: "z" }), {
      files: { a: Buffer.alloc(n * MB, "xxxxxxx\n").fill("y", 0, 1) },
    }),
  commandOutputMegabytes: (n) => turn(call("Bash", { command: `yes | head -c ${n * MB}` })),
  async queuedPrompts(n) {
    const session = await createSession({ model: scriptedModel(() => new Promise(() => {})), cwd: folder() });
    const sent = await Promise.allSettled(times(n, (i) => session.send(`Prompt ${i}`)));
    await session.close();
    await readSession(session.sessionId);
    return sent.find(({ reason }) => reason)?.reason.message ?? "queued";
  },
};

const [probe, ...sizes] = process.argv.slice(2);
for (const size of sizes) {
  const outcome = await PROBES[probe](Number(size)).catch((error) => `${error.code ?? error.name}: ${error.message}`);
  console.log(JSON.stringify(outcome));
}
