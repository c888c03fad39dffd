import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { startActor } from "./actors.ts";
import { endingOf, failure, ids, watched } from "./contract.ts";
import { answered, entry, info, request } from "./samples.mjs";

/** A server needs a moment to see a connection close. */
export const openWhenFree = (store, id) => {
  const tryOpen = () => store.open(id).catch(() => sleep(10).then(() => store.open(id)));
  return tryOpen().catch(() => sleep(500).then(tryOpen));
};

/** What a store that processes share must do. `makePlace` gives an empty store and its folder or URL. */
export function processContract(makePlace) {
  describe("between processes", () => {
    test("a live holder keeps its session, and a killed one loses it", async () => {
      const { store, place } = await makePlace();
      const holder = await startActor(place);
      await holder.ask("create", info("s"));
      await holder.ask("lease", "append", [entry("kept")]);
      await expect(store.open("s")).rejects.toEqual(failure("session_held"));
      await holder.kill();
      expect((await openWhenFree(store, "s")).entries).toEqual([entry("kept")]);
    });

    test("of twenty processes exactly one settles a request, and exactly one takes a dead holder's session", async () => {
      const { store, place } = await makePlace();
      const [holder, ...actors] = await Promise.all(Array.from({ length: 21 }, () => startActor(place)));
      const rounds = Array.from({ length: 10 }, (_, n) => `round${n}`);
      for (const id of rounds) {
        await holder.ask("create", info(id));
        await holder.ask("lease", "publish", request(id, id));
      }
      await holder.kill();
      for (const id of rounds) {
        const heard = endingOf(store, id);
        const settled = await Promise.all(actors.map((actor, n) => actor.ask("store", "settle", id, answered(`${n}`))));
        const winners = settled.flatMap(({ value }, n) => (value.won ? answered(`${n}`) : []));
        expect(winners).toEqual([await heard]);
        expect(settled.map(({ value }) => value.ending)).toEqual(Array(20).fill(winners[0]));
        const opened = await Promise.all(actors.map((actor) => actor.ask("open", id)));
        expect(opened.flatMap(({ code }) => code ?? [])).toEqual(Array(19).fill("session_held"));
      }
    });

    test("a watcher sees what another process does", async () => {
      const { store, place } = await makePlace();
      const events = await watched(store);
      const actor = await startActor(place);
      await actor.ask("create", info("s"));
      await actor.ask("lease", "publish", request("r", "s"));
      await expect.poll(() => events).toEqual(["requested r"]);
      await actor.ask("store", "settle", "r", answered("first"));
      await expect.poll(() => events).toEqual(["requested r", "settled r"]);
    });

    test("a waiter keeps its process alive, and a held session does not", async () => {
      const { store, place } = await makePlace();
      const actor = await startActor(place);
      await actor.ask("create", info("s"));
      await actor.ask("lease", "publish", request("r", "s"));
      await actor.ask("waitFor", "r");
      const left = actor.leave();
      await sleep(200);
      await store.settle("r", answered("first"));
      expect([await left, await actor.output()]).toEqual([0, "first\n"]);
    });

    test("a kill at any point loses nothing that was confirmed", async () => {
      const { store, place } = await makePlace();
      await (await store.create(info("s"), [])).release();
      for (let round = 0; round < 8; round++) {
        const actor = await startActor(place);
        expect(await actor.ask("open", "s")).toEqual({});
        void actor.ask("churn", "s", `round${round}`);
        await expect.poll(() => store.request(`round${round}-1`), { interval: 1 }).toBeDefined();
        await sleep(round);
        await actor.kill();

        const { lease, entries } = await openWhenFree(store, "s");
        const pending = ids(await store.pending({}));
        for (const line of (await actor.output()).trim().split("\n")) {
          const [step, id] = line.split(" ");
          const { ending } = (await store.request(id)) ?? {};
          if (step === "appended") expect(entries.filter(({ text }) => text === id)).toHaveLength(1);
          if (step === "published") expect(pending.includes(id)).toBe(!ending);
          if (step === "settled") expect(ending).toEqual(answered(id));
        }
        await lease.release();
      }
    });
  });
}
