// A web chat with approval buttons. It keeps nothing of its own: the page is drawn from the store, so the server may be
// killed at any moment. `node web-chat.mjs serve [port]` runs it on your model, in the current folder. With no
// argument it rehearses on a scripted model: ask, kill the server, restart it, press Allow.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createSession, openApprovals, readSession } from "assent-sdk";
import { waitForInbox } from "assent-sdk/inbox";
import { call, startMockModel } from "assent-sdk/testing";
import { sampleProject } from "./sample-project.mjs";

const html = (value) => String(value).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

async function serve(port) {
  const approvals = await openApprovals();
  // The callback only waits: the buttons answer through the store.
  const session = await createSession({ continue: true, allowReads: true, canUseTool: waitForInbox });
  const { sessionId } = session;
  if ((await session.idle()).unfinished) await session.resumeTurn();

  async function page() {
    const said = (await readSession(sessionId)).flatMap(({ type, message }) =>
      (message?.content ?? []).filter((block) => block.type === "text").map((block) => `${type}: ${block.text}`),
    );
    const asked = (await approvals.list({ sessionId })).map(
      ({ id, toolName, input, preview, reason }) => `<form method=post>
        <pre>${html(`${toolName} ${input.resource}\n${preview ?? ""}\n${reason}`)}</pre>
        <button name=allow value="${html(id)}">Allow</button> <button name=deny value="${html(id)}">Deny</button></form>`,
    );
    return `<!doctype html><meta charset=utf-8><title>Chat</title><pre>${html(said.join("\n\n"))}</pre>${asked.join("")}
      <form method=post><input name=prompt required> <button>Send</button> <a href="">Refresh</a></form>`;
  }

  async function act(form) {
    if (form.has("prompt")) await session.send(form.get("prompt"));
    if (form.has("allow")) await approvals.answer(form.get("allow"), { behavior: "allow" }, { by: "chat" });
    if (form.has("deny"))
      await approvals.answer(form.get("deny"), { behavior: "deny", message: "No." }, { by: "chat" });
  }

  // Whoever can post here can run commands. The secret path stands in for your own sign-in.
  const path = `/${process.env.CHAT_SECRET ?? randomUUID()}`;
  const server = createServer(async (request, response) => {
    try {
      if (request.url !== path) return response.writeHead(404).end();
      if (request.method === "POST") {
        await act(new URLSearchParams(await text(request)));
        return response.writeHead(303, { location: path }).end();
      }
      const body = await page();
      response.writeHead(200, { "content-type": "text/html" }).end(body);
    } catch (error) {
      response.writeHead(409, { "content-type": "text/plain" }).end(error.message);
    }
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  console.log(`http://127.0.0.1:${server.address().port}${path}`);
}

async function rehearse() {
  const cwd = sampleProject();
  const model = await startMockModel([call("Write", { file_path: "hello.txt", content: "<hi>\n" }), "It is written."]);
  const env = { ...process.env, ...model.env, ASSENT_HOME: sampleProject({}) };

  async function start() {
    const server = spawn(process.execPath, [fileURLToPath(import.meta.url), "serve"], {
      cwd,
      env,
      stdio: [0, "pipe", 2],
    });
    const url = String(await once(server.stdout, "data")).trim();
    return {
      post: (form) => fetch(url, { method: "POST", body: new URLSearchParams(form) }),
      async shows(pattern) {
        for (; ; await sleep(50)) {
          const found = pattern.exec(await (await fetch(url)).text());
          if (found) return found[1];
        }
      },
      kill: () => server.kill("SIGKILL") && once(server, "exit"),
    };
  }

  const first = await start();
  await first.post({ prompt: "Write a greeting." });
  const request = await first.shows(/name=allow value="(.+?)"/);
  await first.kill();

  const second = await start();
  assert.equal(await second.shows(/name=allow value="(.+?)"/), request);
  await second.post({ allow: request });
  console.log("After a kill and a restart:", await second.shows(/assistant: (It is written)/));
  assert.equal(readFileSync(join(cwd, "hello.txt"), "utf8"), "<hi>\n");
  await second.kill();
  await model.close();
}

await (process.argv[2] === "serve" ? serve(Number(process.argv[3] ?? 0)) : rehearse());
