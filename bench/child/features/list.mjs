// Each tool and feature as one turn, in terms that every interface can play.
import { randomBytes } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { script } from "../script.mjs";

const IDS = { type: "object", properties: { ids: { type: "array", items: { type: "string", pattern: "^\\d+$" } } } };
const CELL = { cell_type: "code", source: ["print(1)\n"], outputs: [{ text: "1".repeat(930) }] };

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const binary = (start, kb) => Buffer.concat([Buffer.from(start, "latin1"), randomBytes(1000 * kb)]);
const lines = (kb) => "a line of just 20 B\n".repeat(50 * kb);
const tree = (count) => Object.fromEntries(times(count, (n) => [`${n % 100}/${n}.ts`, n % 100 ? "hay" : "needle"]));

const reading = (name, content, shown) => ({
  files: { [name]: content },
  prompt: script("open", 1, `scratch/${name}`),
  holds: ({ outputs }) => JSON.stringify(outputs).includes(shown),
});

/**
 * `turn(size)` gives what a driver gets, which is JSON:
 * - `prompt`, and the session's `options` by their TypeScript names;
 * - `answers` to the requests in order, after which all are allowed;
 * - `hooks`, the events to listen to;
 * - `toolPadding`, to offer the client's own tool, which adds this many bytes to its result.
 *
 * It also gives `files` to put in scratch/, and `holds`, which judges what the driver saw. Unless `calls` is false, the
 * turn must also end in the model's report.
 */
export const FEATURES = {
  text: { usual: 50, title: "Reads of text", turn: (count) => ({ prompt: script("read", count) }) },
  image: {
    usual: 300,
    title: "KB of image, read",
    turn: (kb) => reading("a.png", binary("\x89PNG\r\n", kb), "image/png"),
  },
  pdf: {
    usual: 1000,
    title: "KB of PDF, read",
    turn: (kb) => reading("a.pdf", binary("%PDF-1", kb), "application/pdf"),
  },
  notebook: {
    usual: 1000,
    title: "KB of notebook, read",
    turn: (kb) => reading("a.ipynb", JSON.stringify({ cells: Array(kb).fill(CELL) }), "[cell 2: code]"),
  },
  write: {
    usual: 100,
    title: "KB in one Write",
    turn: (kb) => ({
      prompt: script("write", 1, 1000 * kb),
      holds: () => statSync("scratch/written.txt").size === 1000 * kb,
    }),
  },
  edit: {
    usual: 1000,
    title: "KB of file, read and edited with a diff",
    turn: (kb) => ({
      files: { "a.txt": `${lines(kb / 2)}before\n${lines(kb / 2)}` },
      prompt: script("edit", 2, "scratch/a.txt"),
      holds: ({ preview }) => preview.includes("-before\n+after") && readFileSync("scratch/a.txt").includes("after"),
    }),
  },
  glob: {
    usual: 1000,
    title: "files for Glob",
    turn: (count) => ({
      files: tree(count),
      prompt: script("glob", 1, "scratch"),
      holds: ({ outputs }) => outputs[0].includes(`of ${count} files`),
    }),
  },
  grep: {
    usual: 1000,
    title: "files for Grep",
    turn: (count) => ({
      files: tree(count),
      prompt: script("grep", 1, "scratch"),
      holds: ({ outputs }) => outputs[0].match(/:needle/g)?.length === count / 100,
    }),
  },
  shell: { usual: 25, title: "Bash calls", turn: (count) => ({ prompt: script("bash", count) }) },
  background: {
    usual: 5,
    title: "background commands, each read and stopped",
    turn: (count) => ({
      prompt: script("background", 3 * count),
      holds: ({ outputs }) => outputs.filter((text) => text.includes("Stopped by KillShell")).length === count,
    }),
  },
  webfetch: { usual: 100, title: "KB of HTML for WebFetch", turn: (kb) => ({ prompt: script("fetch", 1, 1000 * kb) }) },
  questions: {
    usual: 50,
    title: "questions",
    turn: (count) => ({
      prompt: script("question", count),
      answers: times(count, (n) => ({ behavior: "allow", updatedInput: { answers: { [`${n}?`]: `content-${n}.` } } })),
    }),
  },
  plans: {
    usual: 50,
    title: "plans sent back",
    turn: (count) => ({
      prompt: script("plan", count),
      options: { permissionMode: "plan" },
      answers: times(count, (n) => ({ behavior: "deny", message: `content-${n}.` })),
    }),
  },
  hooks: {
    usual: 50,
    title: "Reads between two hooks",
    turn: (count) => ({
      prompt: script("read", count),
      hooks: ["PreToolUse", "PostToolUse"],
      holds: ({ hooked }) => hooked === 2 * count,
    }),
  },
  grants: {
    usual: 50,
    title: "Reads, each with a new grant",
    turn: (count) => ({
      prompt: script("read", count),
      answers: times(count, (n) => ({
        behavior: "allow",
        remember: { rules: [`Read(./${n}.txt)`], scope: "session" },
      })),
      holds: ({ grants }) => grants === count,
    }),
  },
  structured: {
    usual: 1000,
    title: "items of structured output",
    turn: (count) => ({
      prompt: script("json", count),
      options: { outputFormat: { type: "json_schema", schema: IDS } },
      calls: false,
      holds: ({ structured }) => structured.ids.length === count,
    }),
  },
  tasks: { usual: 10, title: "subagents", turn: (count) => ({ prompt: script("task", count) }) },
  "tool-calls": {
    usual: 25,
    title: "calls of an in-process MCP tool",
    turn: (count) => ({ prompt: script("mcp", count), toolPadding: 0 }),
  },
  "tool-result": {
    usual: 1000,
    title: "KB from an in-process MCP tool",
    turn: (kb) => ({
      prompt: script("mcp", 1),
      toolPadding: 1000 * kb,
      // The engine cuts the result, and counts what it left out.
      holds: ({ outputs: [text] }) => text.length + Number(text.match(/(\d+) more characters/)?.[1]) > 1000 * kb,
    }),
  },
  streaming: {
    usual: 10_000,
    title: "deltas",
    turn: (count) => ({
      prompt: script("deltas", count),
      options: { includePartialMessages: true },
      calls: false,
      holds: ({ deltas, result }) => deltas === count && result.startsWith("word"),
    }),
  },
};
