// Another process at a store. It does what its parent's messages say, and replies { value } or { code, message }.
import { writeSync } from "node:fs";
import { fileStore } from "../../src/stores/file/index.ts";
import { postgresStore } from "../../src/stores/postgres/index.ts";
import { answered, entry, request } from "./samples.mjs";

const place = process.argv[2];
const store = place.startsWith("postgres:") ? postgresStore(place, { leaseTimeoutMs: 3000 }) : fileStore(place);
let lease;

const actions = {
  store: (method, ...values) => store[method](...values),
  lease: (method, ...values) => lease[method](...values),
  async create(info) {
    lease = await store.create(info, []);
  },
  async open(id) {
    ({ lease } = await store.open(id));
  },
  waitFor: (id) => void store.onEnding(id, ({ by }) => console.log(by)),
  /** Works until it is killed, and prints each step that the store has confirmed. */
  async churn(sessionId, prefix) {
    for (let step = 0; ; step++) {
      const id = `${prefix}-${step}`;
      await lease.append([entry(id), entry("x".repeat(step * 500))], { sync: step % 2 === 0 });
      writeSync(1, `appended ${id}\n`);
      await lease.publish(request(id, sessionId));
      writeSync(1, `published ${id}\n`);
      await (step % 2 ? lease : store).settle(id, answered(id));
      writeSync(1, `settled ${id}\n`);
    }
  },
};

process.on("message", async ([action, ...values]) => {
  try {
    process.send({ value: await actions[action](...values) });
  } catch (error) {
    process.send({ code: error.code, message: error.message });
  }
});
process.send({ value: process.pid });
