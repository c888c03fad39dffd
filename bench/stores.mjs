// The file store by itself. Run it alone with `node bench/stores.mjs`.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { answered, entry, info, request } from "../test/stores/samples.mjs";

import { check } from "./child/script.mjs";

const ENTRY = entry("A line of a tool's output. ".repeat(15));
const holds = async (count, list) => check((await list).length === count, `a list lacks its ${count} items`);
const idOf = (n) => `id${String(n).padStart(7, "0")}`;

/** The median time of `work(n)`, in milliseconds. It may return a time of its own. */
async function median(runs, work) {
  const times = [];
  for (let n = 0; n < runs; n++) {
    const start = performance.now();
    const own = await work(n);
    times.push(typeof own === "number" ? own : performance.now() - start);
  }
  return times.sort((a, b) => a - b)[runs >> 1];
}

async function bundled(source, folder) {
  const outfile = join(folder, source.replaceAll("/", "-").replace(/\.\w+$/, ".mjs"));
  const entryPoints = [fileURLToPath(new URL(`../${source}`, import.meta.url))];
  await build({ entryPoints, outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
  return outfile;
}

async function answerFromElsewhere(store, lease, folder) {
  const other = fork(await bundled("test/stores/actor.mjs", folder), [store.folder]);
  await once(other, "message");
  const time = await median(100, async (n) => {
    await lease.publish(request(`far${n}`, "hot"));
    const heard = new Promise((resolve) => store.onEnding(`far${n}`, () => resolve(performance.now())));
    await sleep(2);
    const start = performance.now();
    other.send(["store", "settle", `far${n}`, answered("ann")]);
    return (await Promise.all([heard, once(other, "message")]))[0] - start;
  });
  other.disconnect();
  return time;
}

export default async function measureStores() {
  const folder = mkdtempSync(join(tmpdir(), "assent-bench-"));
  const rows = [];
  const ms = (name, value) => rows.push({ name, value, unit: "ms" });
  try {
    const { fileStore } = await import(pathToFileURL(await bundled("src/stores/file/index.ts", folder)));
    const store = fileStore(join(folder, "state"));
    const create = (id) => store.create(info(id), [ENTRY]);
    ms("store: create and release a session", await median(10_000, async (n) => (await create(idOf(n))).release()));

    const lease = await create("hot");
    ms("store: append an entry", await median(10_000, () => lease.append([ENTRY])));
    ms("store: read 10,000 entries", await median(9, () => holds(10_001, store.read("hot"))));
    ms("store: append with a sync", await median(200, () => lease.append([ENTRY], { sync: true })));
    const publishAndSettle = async (n) => {
      await lease.publish(request(idOf(n), "hot"));
      check((await lease.settle(idOf(n), answered("ann"))).won, "an answer lost");
    };
    ms("store: publish and settle a request", await median(10_000, publishAndSettle));

    for (let n = 0; n < 100; n++) await lease.publish(request(`open${n}`, idOf(n * 100)));
    ms(
      "store: list 100 pending among 10,000 sessions and 10,000 settled",
      await median(21, () => holds(100, store.pending({}))),
    );
    ms("store: find the latest of 10,000 sessions", await median(9, () => holds(1, store.sessions({ limit: 1 }))));
    ms("store: an answer from another process arrives", await answerFromElsewhere(store, lease, folder));

    const many = await Promise.all(Array.from({ length: 1000 }, (_, n) => create(`many${n}`)));
    const syncAll = () => Promise.all(many.map((one) => one.append([ENTRY], { sync: true })));
    ms("store: 1,000 sessions append with a sync at once", await median(5, syncAll));
    await Promise.all([lease, ...many].map((one) => one.release()));
    return rows;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.table(await measureStores());
