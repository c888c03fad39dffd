// The further tools and features, each in a turn of its own.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { timed } from "../probes.mjs";
import { check, reportIn, script } from "../script.mjs";
import { ask, open } from "./agent.mjs";

const answering = (answer) => ({ canUseTool: async (_tool, input, context) => answer(input, context) });
const IDS = { type: "object", properties: { ids: { type: "array", items: { type: "string", pattern: "^\\d+$" } } } };

function reading(name, content, shown) {
  writeFileSync(name, content);
  return {
    prompt: script("open", 1, name),
    holds: (_, __, [result]) => !rmSync(name) && JSON.stringify(result).includes(shown),
  };
}
const binary = (start, bytes) => Buffer.concat([Buffer.from(start, "latin1"), randomBytes(bytes)]);
const CELL = { cell_type: "code", source: ["print(1)\n"], outputs: [{ text: "1".repeat(930) }] };

/** For a size: the prompt, the session's options, and a check where the model's own is not enough. */
const FEATURES = {
  "approved commands": (count) => ({ prompt: script("bash", count) }),
  "background commands, each read and stopped": (count) => ({
    prompt: script("background", 3 * count),
    holds: (_, __, results) => results.filter((text) => `${text}`.includes("Stopped by KillShell")).length === count,
  }),
  "one image of 3 KB for each": (count) => reading("a.png", binary("\x89PNG\r\n", 3000 * count), "image/png"),
  "one PDF of 10 KB for each": (count) => reading("a.pdf", binary("%PDF-1", 10_000 * count), "application/pdf"),
  "one notebook of 10 KB for each": (count) =>
    reading("a.ipynb", JSON.stringify({ cells: Array(10 * count).fill(CELL) }), "[cell 2: code]"),
  questions: (count) => ({
    prompt: script("question", count),
    options: answering(({ questions: [{ question }] }) => ({
      behavior: "allow",
      updatedInput: { answers: { [question]: `content-${Number.parseInt(question, 10)}.` } },
    })),
  }),
  "plans sent back": (count) => ({
    prompt: script("plan", count),
    options: {
      permissionMode: "plan",
      ...answering(({ plan }) => ({ behavior: "deny", message: `content-${plan}.` })),
    },
  }),
  "Reads between two hooks": (count) => {
    let heard = 0;
    const hook = [{ hooks: [async () => void heard++] }];
    const options = { hooks: { PreToolUse: hook, PostToolUse: hook } };
    return { prompt: script("read", count), options, holds: () => heard === 2 * count };
  },
  "Reads, each with a new grant": (count) => ({
    prompt: script("read", count),
    options: answering((_, { suggestions: [rule] }) => ({
      behavior: "allow",
      remember: { rules: [rule], scope: "session" },
    })),
    holds: async (_, session) => (await session.grants()).length === count,
  }),
  "one Write of 1 KB for each": (count) => ({
    prompt: script("write", 1, 1000 * count),
    holds: () => statSync("content-0.out").size === 1000 * count && !rmSync("content-0.out"),
  }),
  "one WebFetch of 2 KB of HTML for each": (count, address) => ({ prompt: script("fetch", 1, `${address}/${count}`) }),
  "structured output of 10 items for each": (count) => ({
    prompt: script("json", 10 * count),
    options: { outputFormat: { type: "json_schema", schema: IDS } },
    holds: ({ structured_output }) => structured_output.ids.length === 10 * count,
  }),
};

async function play({ prompt, options, holds = ({ result }) => reportIn(result) }) {
  const session = await open(options);
  const results = [];
  const keep = ({ type, message }) => type === "user" && results.push(message.content[0].content);
  const measured = await timed(() => ask(session, prompt, keep));
  check(await holds(measured.result, session, results), prompt);
  await session.close();
  return measured;
}

export async function features(count) {
  const server = createServer(({ url }, response) => {
    const page = "<p><code>content-0.</code> is <b>it</b></p>\n".repeat(45 * Number(url.slice(1)));
    response.setHeader("content-type", "text/html").end(page);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = `http://127.0.0.1:${server.address().port}`;
  const rows = {};
  for (const [title, feature] of Object.entries(FEATURES)) {
    await play(feature(50, address));
    const { ms, stall } = await play(feature(count, address));
    rows[`${title}, ms`] = ms;
    rows[`${title}: longest stall, ms`] = stall;
  }
  return rows;
}
