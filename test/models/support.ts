import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createSdkMcpServer, createSession, tool } from "assent-sdk";
import { startMockModel } from "assent-sdk/testing";
import { onTestFinished } from "vitest";
import { nextTurn, recording } from "../support/agent.ts";
import { folder } from "../support/folder.ts";

export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
export const image = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } };

/** A failure that may be retried with no wait. */
export const busy = (status, body = "Try later") => ({ fail: { status, body, headers: { "retry-after": "0" } } });

export async function mockModel(script) {
  const mock = await startMockModel(script);
  onTestFinished(() => mock.close());
  return mock;
}

/** A session that allows every call and notes it in `asked`. `turn` sends a prompt and reads to its result. */
export async function open(options) {
  const canUseTool = recording();
  const warnings = [];
  const session = await createSession({
    cwd: options.cwd ?? folder({ "a.txt": "alpha\n" }),
    canUseTool,
    stderr: (line) => warnings.push(line),
    ...options,
  });
  onTestFinished(() => session.close());
  async function turn(prompt = "Go") {
    await session.send(Array.isArray(prompt) ? { type: "user", message: { role: "user", content: prompt } } : prompt);
    const { events, result } = await nextTurn(session);
    const replies = events.filter(({ type }) => type === "assistant");
    return {
      events,
      result,
      blocks: replies.flatMap(({ content }) => content),
      error: replies.find(({ error }) => error)?.error,
      init: events.find(({ subtype }) => subtype === "init"),
    };
  }
  return { session, turn, asked: canUseTool.asked, warnings };
}

export async function run(options, prompt?) {
  const opened = await open(options);
  return { ...opened, ...(await opened.turn(prompt)) };
}

/** Options with one in-process tool, `mcp__kit__probe`. */
export function withProbe(content, schema = {}) {
  const probe = tool("probe", "A probe", schema, async () => ({ content }));
  return { mcpServers: { kit: createSdkMcpServer({ name: "kit", tools: [probe] }) } };
}

export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `127.0.0.1:${server.address().port}`;
}

/** Answers each request with the next of `answers`: a stream's text, or a function of the response. The last repeats. */
export async function rawServer(...answers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, socket: request.socket });
    requests.at(-1).body = JSON.parse(await text(request));
    const answer = answers.length > 1 ? answers.shift() : answers[0];
    if (typeof answer === "function") answer(response, request);
    else response.writeHead(200, { "content-type": "text/event-stream" }).end(answer);
  });
  const url = `http://${await listen(server)}`;
  return { url, requests, env: { ANTHROPIC_BASE_URL: url, OPENAI_BASE_URL: `${url}/v1` } };
}

export const json = (status, body) => (response) =>
  response.writeHead(status, { "content-type": "application/json", "retry-after": "0" }).end(JSON.stringify(body));

export const sse = (...events) =>
  events
    .map(
      (data) =>
        `${data.type ? `event: ${data.type}\n` : ""}data: ${data === "[DONE]" ? data : JSON.stringify(data)}\n\n`,
    )
    .join("");

export const chunk = (delta, finish_reason = null) => ({ id: "c1", choices: [{ index: 0, delta, finish_reason }] });
export const chatText = (content) => sse(chunk({ content }, "stop"), "[DONE]");

/** The events of a Messages stream. Each block is its start, then its deltas. */
export function messageEvents(blocks, stop_reason = "end_turn") {
  const usage = { input_tokens: 3, output_tokens: 1 };
  return [
    { type: "message_start", message: { id: "m1", type: "message", role: "assistant", content: [], usage } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 9 } },
    { type: "message_stop" },
  ];
}

export const textBlock = (words) => [
  { type: "text", text: "" },
  { type: "text_delta", text: words },
];
export const messagesText = (words) => sse(...messageEvents([textBlock(words)]));
