import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { answered, entry, info, request } from "./samples.mjs";

export const failure = (code) => expect.objectContaining({ name: "AssentError", code });
export const ids = (items) => items.map(({ id }) => id);
export const endingOf = (store, id) => new Promise((resolve) => store.onEnding(id, resolve));

export async function watched(store) {
  const events = [];
  onTestFinished(await store.watch(({ type, request }) => events.push(`${type} ${request.id}`)));
  return events;
}

const NO_IDS = ["", "..", "../s", "s/", "s.jsonl", "a\0b", "s\n", "'; drop table x; --", "x".repeat(129)];

/** What every store must do. `makeStore` gives an empty one. */
export function storeContract(makeStore) {
  async function withSession() {
    const store = await makeStore();
    return { store, lease: await store.create(info("s"), [entry("first")]) };
  }

  describe("sessions", () => {
    test("entries come back in call order, also when appends are not awaited", async () => {
      const { store, lease } = await withSession();
      const added = Array.from({ length: 30 }, (_, n) => entry(n));
      await Promise.all(added.map((one, n) => lease.append([one], { sync: n % 7 === 0 })));
      expect(await store.read("s")).toEqual([entry("first"), ...added]);
    });

    test("what follows an append of megabytes waits for it, a release too", async () => {
      const { store, lease } = await withSession();
      const texts = ["a".repeat(2e6), "short", "b".repeat(2e6), "last"];
      await Promise.all([...texts.map((text) => lease.append([entry(text)])), lease.release()]);
      const { entries } = await store.open("s");
      expect(entries.map(({ text }) => text.length)).toEqual([5, 2e6, 5, 2e6, 4]);
    });

    test("a session can begin with a long history", async () => {
      const store = await makeStore();
      const history = Array.from({ length: 1001 }, (_, n) => entry(`é${n}`));
      await (await store.create(info("s"), history)).append([entry("next")]);
      expect(await store.read("s")).toEqual([...history, entry("next")]);
    });

    test("a reopened session goes on where it ended", async () => {
      const { store, lease } = await withSession();
      await Promise.all([lease.append([entry("a"), entry("b")]), lease.append([]), lease.release()]);
      const again = await store.open("s");
      expect(again.entries).toEqual(["first", "a", "b"].map(entry));
      await again.lease.append([entry("c")]);
      expect(await store.read("s")).toEqual(["first", "a", "b", "c"].map(entry));
    });

    test.each([
      ["NUL bytes", "a\0b\0"],
      ["line breaks", "a\nb\r\n\u2028"],
      ["half a surrogate pair", "\ud83d and 😀"],
      ["text that looks like an escape", "\\u0000 ' $1 \\"],
      ["five megabytes", "é".repeat(2_500_000)],
    ])("%s are stored whole", async (_, text) => {
      const { store, lease } = await withSession();
      await lease.append([entry(text)]);
      await lease.publish(request("r", "s", { preview: text }));
      await store.settle("r", answered(text));
      expect((await store.read("s"))[1].text === text).toBe(true);
      const stored = await store.request("r");
      expect([stored.request.preview === text, stored.ending.by === text]).toEqual([true, true]);
    });

    test("what is stored is the entry as it was at the call", async () => {
      const { store, lease } = await withSession();
      const changing = entry("before");
      const appended = lease.append([changing]);
      changing.text = "after";
      await appended;
      expect((await store.read("s"))[1]).toEqual(entry("before"));
    });

    test("an append that cannot be JSON stores nothing", async () => {
      const { store, lease } = await withSession();
      await expect(lease.append([entry("fine"), entry(1n)])).rejects.toThrow();
      await lease.append([entry("next")]);
      expect(await store.read("s")).toEqual(["first", "next"].map(entry));
    });

    test("an id is taken once, held or not", async () => {
      const { store, lease } = await withSession();
      await expect(store.create(info("s"), [])).rejects.toEqual(failure("session_exists"));
      await lease.append([entry("still mine")]);
      await lease.release();
      await expect(store.create(info("s"), [])).rejects.toEqual(failure("session_exists"));
      expect((await store.open("s")).entries).toEqual(["first", "still mine"].map(entry));
    });

    test("of many who open a session, one holds it", async () => {
      const { store, lease } = await withSession();
      await expect(store.open("s")).rejects.toEqual(failure("session_held"));
      await lease.release();
      const tries = await Promise.allSettled(Array.from({ length: 8 }, () => store.open("s")));
      expect(tries.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(7).fill("session_held"));
    });

    test("a released lease writes nothing, and cannot release its successor", async () => {
      const { store, lease } = await withSession();
      await lease.publish(request("r1", "s"));
      await lease.release();
      await store.open("s");
      await expect(lease.append([entry("late")])).rejects.toEqual(failure("lease_lost"));
      await expect(lease.publish(request("r2", "s"))).rejects.toEqual(failure("lease_lost"));
      await expect(lease.settle("r1", answered("late"))).rejects.toEqual(failure("lease_lost"));
      await lease.release();
      await expect(store.open("s")).rejects.toEqual(failure("session_held"));
      expect([await store.read("s"), ids(await store.pending({}))]).toEqual([[entry("first")], ["r1"]]);
    });

    test("sessions are listed last written first, by workspace and tenant", async () => {
      const store = await makeStore();
      const deep = `/${"deep/".repeat(800)}`;
      for (const one of [info("a"), info("b", { tenant: "t" }), info("c", { cwd: deep }), info("d")]) {
        await (await store.create(one, [])).release();
        await sleep(15);
      }
      await (await store.open("a")).lease.append([entry("later")]);
      await (await store.open("b")).lease.release();
      expect(ids(await store.sessions({}))).toEqual(["a", "d", "c", "b"]);
      expect(ids(await store.sessions({ cwd: "/project", limit: 2 }))).toEqual(["a", "d"]);
      expect(ids(await store.sessions({ cwd: deep }))).toEqual(["c"]);
      expect(await store.sessions({ tenant: "t" })).toEqual([
        info("b", { tenant: "t", updatedAt: expect.any(Number) }),
      ]);
    });

    test("an unknown or impossible id is not found", async () => {
      const { store, lease } = await withSession();
      for (const id of ["unknown", ...NO_IDS]) {
        await expect(store.open(id)).rejects.toEqual(failure("session_not_found"));
        await expect(store.read(id)).rejects.toEqual(failure("session_not_found"));
        await expect(store.settle(id, answered("x"))).rejects.toEqual(failure("request_not_found"));
        await expect(lease.settle(id, answered("x"))).rejects.toEqual(failure("request_not_found"));
        expect([await store.request(id), await store.pending({ sessionId: id })]).toEqual([undefined, []]);
      }
    });

    test("an impossible id is not stored", async () => {
      const { store, lease } = await withSession();
      for (const id of NO_IDS) {
        await expect(store.create(info(id), [])).rejects.toEqual(failure("invalid_option"));
        await expect(lease.publish(request(id, "s"))).rejects.toEqual(failure("invalid_option"));
      }
    });

    test("hundreds of sessions can be held at once", async () => {
      const store = await makeStore();
      const leases = await Promise.all(Array.from({ length: 300 }, (_, n) => store.create(info(`s${n}`), [])));
      for (const sync of [false, true]) await Promise.all(leases.map((lease) => lease.append([entry(sync)], { sync })));
      await Promise.all(leases.map((lease) => lease.release()));
      for (const id of ["s0", "s299"]) expect((await store.open(id)).entries).toEqual([false, true].map(entry));
    });

    test("closing the store leaves its other users at work", async () => {
      const { store, lease } = await withSession();
      await lease.publish(request("r", "s"));
      const ending = endingOf(store, "r");
      await store.close();
      await expect(store.open("s")).rejects.toEqual(failure("session_held"));
      await lease.settle("r", answered("first"));
      expect(await ending).toEqual(answered("first"));
    });
  });

  describe("requests", () => {
    test("the first ending stands", async () => {
      const { store, lease } = await withSession();
      await lease.publish(request("r", "s"));
      expect(await store.request("r")).toEqual({ request: request("r", "s") });
      const names = Array.from({ length: 12 }, (_, n) => `person ${n}`);
      const results = await Promise.all(names.map((by, n) => (n === 5 ? lease : store).settle("r", answered(by))));
      const ending = answered(names[results.findIndex(({ won }) => won)]);
      expect(results.filter(({ won }) => won)).toHaveLength(1);
      expect(results.map((result) => result.ending)).toEqual(Array(12).fill(ending));
      expect(await store.settle("r", ending)).toEqual({ won: false, ending });
      expect(await store.request("r")).toEqual({ request: request("r", "s"), ending });
    });

    test("publishing again changes nothing, before or after the ending", async () => {
      const { store, lease } = await withSession();
      await lease.publish(request("r", "s"));
      await lease.publish(request("r", "s", { reason: "other" }));
      expect(await store.pending({})).toEqual([request("r", "s")]);
      await store.settle("r", answered("first"));
      await lease.publish(request("r", "s"));
      expect([await store.pending({}), (await store.request("r")).ending]).toEqual([[], answered("first")]);
    });

    test("pending requests are paged in the order of their ids, by session and tenant", async () => {
      const { store, lease } = await withSession();
      const other = await store.create(info("o", { tenant: "t" }), []);
      for (const id of ["a", "B", "a-b", "ended"]) await lease.publish(request(id, "s", { expiresAt: 1 }));
      for (const id of ["_", "0"]) await other.publish(request(id, "o", { tenant: "t" }));
      await lease.settle("ended", { outcome: "superseded", at: 1 });
      const pages = [
        [{}, ["0", "B", "_", "a", "a-b"]],
        [{ limit: 2 }, ["0", "B"]],
        [{ after: "B", limit: 2 }, ["_", "a"]],
        [{ after: "a-b" }, []],
        [{ sessionId: "s", after: "B" }, ["a", "a-b"]],
        [{ tenant: "t" }, ["0", "_"]],
        [{ tenant: "t", sessionId: "s" }, []],
        [{ tenant: "nobody" }, []],
      ];
      for (const [filter, expected] of pages) expect(ids(await store.pending(filter))).toEqual(expected);
    });

    test("a waiter hears of an ending once, however early or late it comes, unless it has stopped", async () => {
      const { store, lease } = await withSession();
      await lease.publish(request("r", "s"));
      const heard = [];
      store.onEnding("r", ({ by }) => heard.push(`early ${by}`));
      store.onEnding("r", () => heard.push("stopped"))();
      await store.settle("r", answered("first"));
      await expect.poll(() => heard).toEqual(["early first"]);
      store.onEnding("r", () => heard.push("stopped late"))();
      store.onEnding("r", ({ by }) => heard.push(`late ${by}`));
      await endingOf(store, "r");
      expect(heard).toEqual(["early first", "late first"]);
    });

    test("many waiters each get their own ending", async () => {
      const { store, lease } = await withSession();
      const all = Array.from({ length: 200 }, (_, n) => `r${n}`);
      for (const id of all) await lease.publish(request(id, "s"));
      const endings = Promise.all(all.map((id) => endingOf(store, id)));
      await Promise.all(all.map((id) => store.settle(id, answered(id))));
      expect(await endings).toEqual(all.map(answered));
    });

    test("a watcher sees each change from its start once, a request before its ending", async () => {
      const { store, lease } = await withSession();
      for (const id of ["over", "old"]) await lease.publish(request(id, "s"));
      await store.settle("over", answered("first"));
      const events = await watched(store);
      const unheard = [];
      (await store.watch((event) => unheard.push(event)))();
      await lease.publish(request("quick", "s"));
      await lease.settle("quick", answered("first"));
      await store.settle("old", answered("first"));
      await store.settle("old", answered("second"));
      await lease.publish(request("quick", "s"));
      await lease.publish(request("new", "s"));
      await expect.poll(() => events).toEqual(["requested quick", "settled quick", "settled old", "requested new"]);
      expect(unheard).toEqual([]);
    });
  });

  describe("grants", () => {
    const project = { cwd: "/project" };
    const grant = (rule, at = 1) => ({ rule, scope: "project", by: "first", at });

    test("a grant holds for its workspace and tenant alone, until revoked", async () => {
      const store = await makeStore();
      const long = grant(`Bash(${"../\0".repeat(5000)})`, 2);
      expect(await store.grants(project)).toEqual([]);
      await store.grant(project, [long, grant("Read"), grant("Read", 3)]);
      await store.grant(project, [grant("Read", 4)]);
      expect(await store.grants(project)).toEqual([grant("Read"), long]);
      for (const other of [{ cwd: "/project/sub" }, { ...project, tenant: "t" }]) {
        expect([await store.grants(other), await store.revoke(other, "Read")]).toEqual([[], false]);
      }
      expect([await store.revoke(project, "Read"), await store.revoke(project, "Read")]).toEqual([true, false]);
      expect(await store.grants(project)).toEqual([long]);
    });

    test("grants made at once are all kept", async () => {
      const store = await makeStore();
      const grants = Array.from({ length: 20 }, (_, n) => grant(`Bash(make ${n})`, n));
      await Promise.all(grants.map((one) => store.grant(project, [one])));
      expect(await store.grants(project)).toEqual(grants);
    });
  });
}
