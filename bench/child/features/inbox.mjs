// As the page does it: each request is seen in the live list, opened and answered.
import { waitForInbox } from "assent-sdk/inbox";
import { openInbox } from "../inbox-client.mjs";
import { clientFor } from "./client.mjs";
import { playInProcess } from "./library.mjs";

export default async function inbox(turn) {
  const client = clientFor(turn);
  const { call, feed } = await openInbox();
  const listed = Promise.withResolvers();

  async function answerAll() {
    for await (const { type, rows = [] } of feed()) {
      if (type === "listed") listed.resolve();
      for (const { id } of rows) {
        const { request } = await (await call(`api=request&id=${id}`)).json();
        const body = JSON.stringify(client.answer(request));
        await (await call(`api=answer&id=${id}`, { method: "POST", body })).json();
      }
    }
  }

  void answerAll();
  await listed.promise;
  return playInProcess(turn, client, waitForInbox);
}
