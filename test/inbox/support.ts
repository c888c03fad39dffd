import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createParser } from "eventsource-parser";
import { onTestFinished } from "vitest";
import { defer, nextTurn } from "../support/agent.ts";
import { builtPackage } from "../support/built.ts";
import { folder } from "../support/folder.ts";

/** The page exists only in a build, so these tests use one. Call it at a test file's top level. */
export function builtInbox() {
  const built = builtPackage();
  const load = createRequire(join(built.root, "test.js"));
  const sdk = { ...load("assent-sdk"), ...load("assent-sdk/testing"), ...load("assent-sdk/inbox") };

  /** A session that has made these calls in one step, and has parked on those that need an answer. */
  async function park(calls, { files = {}, task = "Tidy up", before = [], cwd = folder(files), ...options } = {}) {
    const step = { calls: calls.map(([name, input]) => ({ name, input })) };
    const model = sdk.scriptedModel([...before, step]);
    const session = await sdk.createSession({ cwd, model, canUseTool: defer, ...options });
    await session.send(task);
    const { result } = await nextTurn(session);
    await session.close();
    if (!result.pending) throw new Error(`The session did not park: ${JSON.stringify(result)}`);

    /** Carries the turn on, and gives all that the model was then sent. */
    async function resume() {
      const model = sdk.scriptedModel(["Done."]);
      const resumed = await sdk.createSession({ ...options, resume: session.sessionId, model, canUseTool: defer });
      await resumed.resumeTurn();
      await nextTurn(resumed);
      await resumed.close();
      return JSON.stringify(model.requests.at(-1)?.messages);
    }
    return { cwd, sessionId: session.sessionId, requests: result.pending, id: result.pending[0].id, resume };
  }

  async function endingOf(id, options) {
    const approvals = await sdk.openApprovals(options);
    const { ending } = await approvals.get(id);
    await approvals.close();
    return ending;
  }

  async function answerElsewhere(id, answer) {
    const approvals = await sdk.openApprovals();
    await approvals.answer(id, answer, { by: "security" });
    await approvals.close();
  }

  async function serve(options = {}) {
    const server = await sdk.serveInbox({ port: 0, ...options });
    onTestFinished(server.close);
    return server;
  }

  function mount(options) {
    const inbox = sdk.createInbox(options);
    onTestFinished(inbox.close);
    return inbox;
  }

  return { ...built, sdk, park, endingOf, answerElsewhere, serve, mount };
}

export const bash = (command) => ["Bash", { command }];

/** A host's own server, on a free loopback port. */
export async function listen(listener) {
  const server = createServer(listener);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export const post = (answer, headers = {}) => ({
  method: "POST",
  headers: { "content-type": "application/json", ...headers },
  body: JSON.stringify(answer),
});

/** Collects a live list's events as they come. */
export function follow(response) {
  const events = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) });
  const ended = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => parser.feed(text) }))
    .catch(() => {});
  return {
    events,
    ended,
    listed: () => events.find(({ type }) => type === "listed"),
    titles: () => events.flatMap(({ rows = [] }) => rows.map(({ title }) => title)),
  };
}
