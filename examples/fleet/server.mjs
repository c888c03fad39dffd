// Takes prompts, shows transcripts and serves the inbox. It runs no agent, so any number can stand side by side.
import { createHash, randomUUID, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { readSession } from "assent-sdk";
import { createInbox } from "assent-sdk/inbox";
import { temporalSessions } from "assent-sdk/temporal";
import { client, store, taskQueue } from "./services.mjs";

const password = process.env.FLEET_PASSWORD || randomUUID();
const digest = (value) => createHash("sha256").update(value).digest();

/** Put your own login here. In this one everybody has the same password, and each user is a tenant. */
function userOf({ headers }) {
  const login = Buffer.from(headers.authorization?.replace(/^Basic /, "") ?? "", "base64").toString();
  const [, user, given = ""] = /^(\w+):(.*)$/.exec(login) ?? [];
  return timingSafeEqual(digest(given), digest(password)) ? user : undefined;
}

const sessions = temporalSessions({ client, taskQueue });
const inbox = createInbox({
  store,
  authorize: (_request, incoming) => ({ by: userOf(incoming), tenant: userOf(incoming) }),
});

async function route(request, response) {
  const tenant = userOf(request);
  if (!tenant) return response.writeHead(401, { "www-authenticate": 'Basic realm="fleet"' }).end();
  if (request.url.startsWith("/inbox")) return inbox.node(request, response);
  const json = (value) => response.setHeader("content-type", "application/json").end(JSON.stringify(value));

  // A browser sends the login along with any site's form, and only a browser sets Origin.
  if (request.method === "POST" && request.url === "/sessions" && !request.headers.origin) {
    const sessionId = randomUUID();
    await sessions.send({ sessionId, tenant }, await text(request));
    return json({ sessionId });
  }
  const [, sessionId] = /^\/sessions\/([\w-]+)$/.exec(request.url) ?? [];
  if (request.method === "GET" && sessionId) return json(await readSession(sessionId, { store, tenant }));
  response.writeHead(404).end();
}

const STATUS = { session_not_found: 404, invalid_option: 400 };
const server = createServer((request, response) =>
  route(request, response).catch((error) =>
    response.writeHead(STATUS[error.code] ?? 500, { "content-type": "text/plain" }).end(error.message),
  ),
);
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  const origin = `http://127.0.0.1:${server.address().port}`;
  console.log(`Inbox: ${origin}/inbox (user demo, password ${password})`);
  console.log(`Start a session: curl -u demo:${password} -d 'Note my visit' ${origin}/sessions`);
});
