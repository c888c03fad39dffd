// The scripted model, as a process of its own. It searches a request's bytes and never parses them,
// so that its own cost hides no difference between SDKs. A prompt names its script: see child/script.mjs.
import { createServer } from "node:http";
import { chat, messages } from "./dialects.mjs";

const proofOf = (n) => `content-${n}.`;
const read = (n, { sdk, cwd }) =>
  sdk === "pi" ? ["read", { path: `${cwd}/${n}.txt` }] : ["Read", { file_path: `${cwd}/${n}.txt` }];

const CHOICES = ["One", "Two"].map((label) => ({ label, description: label }));

/** Each gives call `n`, whose result holds `proofOf(n)` if it really ran. */
const CALLS = {
  read,
  batch: read,
  // The redirection makes every SDK ask, and only the shell's built-ins run.
  bash: (n, { sdk }) => [sdk === "pi" ? "bash" : "Bash", { command: `echo x > made.txt; printf 'content-%s.' ${n}` }],
  fetch: (_, { detail }) => ["WebFetch", { url: `http://127.0.0.1:${server.address().port}/page/${detail}` }],
  question: (n) => ["AskUserQuestion", { questions: [{ question: `${n}?`, header: "Which", options: CHOICES }] }],
  plan: (n) => ["ExitPlanMode", { plan: `${n}` }],
  mcp: (n) => ["mcp__bench__proof", { n }],
  task: (n) => ["Task", { description: "Read", subagent_type: "general-purpose", prompt: `<script say ${n} child>` }],
};

/** The caller checks the results of these. */
const UNPROVEN_CALLS = {
  open: (_, { detail }) => ["Read", { file_path: detail }],
  write: (_, { detail }) => [
    "Write",
    { file_path: "scratch/written.txt", content: "a line of just 20 B\n".repeat(detail / 20) },
  ],
  edit: (n, { detail }) =>
    [
      ["Read", { file_path: detail, limit: 1 }],
      ["Edit", { file_path: detail, old_string: "before", new_string: "after" }],
    ][n],
  glob: (_, { detail }) => ["Glob", { pattern: "**/*.ts", path: detail }],
  grep: (_, { detail }) => ["Grep", { pattern: "needle", path: detail }],
  background: (n) =>
    [
      ["Bash", { command: "sleep 60", run_in_background: true }],
      ["BashOutput", { bash_id: `bash_${Math.floor(n / 3) + 1}` }],
      ["KillShell", { shell_id: `bash_${Math.floor(n / 3) + 1}` }],
    ][n % 3],
};

const cwd = process.argv[2];
const turns = new Map();

function nextReply(sdk, body) {
  const at = body.indexOf("<script ");
  // A request with no tools is an SDK's own housekeeping, such as naming the session.
  if (at < 0 || !body.includes('"tools":[{')) return { deltas: ["OK"] };
  const script = body.toString("latin1", at + 1, body.indexOf(">", at));
  const [, kind, size, , detail] = script.split(" ");
  const count = Number(size);
  if (kind === "say") return { deltas: [proofOf(count)] };
  if (kind === "json") return { deltas: [JSON.stringify({ ids: Array.from({ length: count }, (_, n) => `${n}`) })] };
  if (kind === "deltas") return { deltas: Array(count).fill("word ") };

  const turn = turns.get(script) ?? { made: 0, awaited: [], began: performance.now(), firstBytes: body.length };
  turns.delete(script);
  const missing = turn.awaited.find((n) => CALLS[kind] && body.lastIndexOf(proofOf(n)) < 0);
  if (missing !== undefined) return { deltas: [`Call ${missing} did not run: ${body.subarray(-600)}`] };
  if (turn.made === count) {
    return { deltas: [JSON.stringify({ ms: performance.now() - turn.began, firstBytes: turn.firstBytes })] };
  }
  turn.awaited = Array.from({ length: kind === "batch" ? count : 1 }, () => turn.made++);
  turns.set(script, turn);
  return {
    calls: turn.awaited.map((n) => {
      const [name, input] = (CALLS[kind] ?? UNPROVEN_CALLS[kind])(n, { sdk, cwd, detail });
      return { id: `toolu_${n}`, name, input };
    }),
  };
}

/** For WebFetch. */
function pageOf(bytes) {
  const paragraph = `<p><code>${proofOf(0)}</code> is <b>it</b></p>\n`;
  return paragraph.repeat(bytes / paragraph.length);
}

const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  const [, bytes] = request.url.match(/^\/page\/(\d+)$/) ?? [];
  if (bytes) return response.setHeader("content-type", "text/html").end(pageOf(bytes));
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const [, sdk, endpoint] = request.url.match(/^\/(\w+)\/v1\/(messages|chat\/completions)(\?|$)/) ?? [];
    if (!endpoint) return response.writeHead(404).end();
    const body = Buffer.concat(chunks);
    const dialect = endpoint === "messages" ? messages : chat;
    const reply = nextReply(sdk, body);
    const streamed = body.includes('"stream":true');
    response.writeHead(200, { "content-type": streamed ? "text/event-stream" : "application/json" });
    response.end(streamed ? dialect.stream(reply) : JSON.stringify(dialect.whole(reply)));
  });
});
server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }, () => process.send(server.address().port));
process.on("disconnect", () => process.exit());
