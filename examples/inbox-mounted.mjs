// The inbox inside your own server, behind your own sign-in, with each person limited to a tenant.
import { once } from "node:events";
import { createServer } from "node:http";
import { createInbox } from "assent-sdk/inbox";

// A real server looks the cookie up in its session store.
const signedIn = new Map([["session=demo", { by: "on-call", tenant: "acme" }]]);
const inbox = createInbox({ authorize: (request) => signedIn.get(request.headers.get("cookie")) });

const server = createServer((request, response) => {
  if (request.url.startsWith("/approvals")) inbox.node(request, response);
  else response.end("The rest of your site");
});
await once(server.listen(0, "127.0.0.1"), "listening");

const url = `http://127.0.0.1:${server.address().port}/approvals`;
console.log("A stranger gets", (await fetch(url)).status);
console.log("The person on call gets", (await fetch(url, { headers: { cookie: "session=demo" } })).status);

await inbox.close();
server.close().closeAllConnections();
