import { once } from "node:events";
import { copyFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { inspect } from "node:util";
import { openApprovals } from "assent-sdk";
import { postgresStore } from "assent-sdk/postgres";
import { call } from "assent-sdk/testing";
import pg from "pg";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { actorScript, startActor } from "../stores/actors.ts";
import { endingOf, failure, ids, storeContract, watched } from "../stores/contract.ts";
import { processContract } from "../stores/process-contract.ts";
import { answered, entry, info, request } from "../stores/samples.mjs";
import { agent, allow, runTurn } from "../support/agent.ts";
import { folder } from "../support/folder.ts";
import { freePort, sql, startPostgres } from "./servers.mjs";

const postgres = await startPostgres();
afterAll(postgres.stop);

function storeAt(place) {
  const store = postgresStore(place);
  onTestFinished(() => store.close());
  return store;
}

async function makePlace() {
  const place = await postgres.newDatabase();
  return { place, store: storeAt(place) };
}

storeContract(async () => (await makePlace()).store);
processContract(makePlace);

/** The way to the server, which a test can break. */
async function network(place) {
  const url = new URL(place);
  const port = Number(url.port);
  const sockets = new Set();
  const state = { down: false, loseReplyTo: undefined };
  const server = createServer((client) => {
    if (state.down) return client.destroy();
    const upstream = connect(port, "127.0.0.1");
    let doomed = false;
    client.on("data", (bytes) => {
      if (state.loseReplyTo && bytes.includes(state.loseReplyTo)) [doomed, state.loseReplyTo] = [true, undefined];
      upstream.write(bytes);
    });
    upstream.on("data", (bytes) => (doomed ? client.destroy() : client.write(bytes)));
    for (const socket of [client, upstream]) {
      sockets.add(socket.on("error", () => {}).on("close", () => client.destroy() && upstream.destroy()));
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const cut = () => {
    state.down = true;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => void server.close(cut()));
  url.port = server.address().port;
  return Object.assign(state, { url: url.href, cut });
}

describe("the schema", () => {
  test("is made once by many who start together", async () => {
    const place = await postgres.newDatabase();
    await Promise.all(Array.from({ length: 12 }, (_, n) => storeAt(place).create(info(`s${n}`), [])));
    expect(await sql(place, "select version from assent_migrations")).toEqual([{ version: 1 }]);
    expect(await storeAt(place).sessions({})).toHaveLength(12);
  });

  test("of a later release is refused", async () => {
    const { store, place } = await makePlace();
    await store.sessions({});
    await sql(place, "insert into assent_migrations values (99)");
    await expect(storeAt(place).sessions({})).rejects.toThrow(/version 99.*Upgrade Assent/);
  });

  test("serves a user who may not change it", async () => {
    const { store, place } = await makePlace();
    await sql(place, "create role app login");
    const limited = storeAt(place.replace("assent@", "app@"));
    await expect(limited.sessions({})).rejects.toThrow("Give the user the right");
    await store.sessions({});
    await sql(place, "grant select, insert, update, delete on all tables in schema public to app");
    await limited.create(info("s"), [entry("a")]);
    expect(await store.read("s")).toEqual([entry("a")]);
  });
});

describe("connections", () => {
  test("the host's pool of one is enough, and can be ended", async () => {
    const pool = new pg.Pool({ connectionString: await postgres.newDatabase(), max: 1 });
    const store = storeAt(pool);
    const leases = await Promise.all(Array.from({ length: 50 }, (_, n) => store.create(info(`s${n}`), [])));
    await leases[0].publish(request("r", "s0"));
    expect((await Promise.all([endingOf(store, "r"), store.settle("r", answered("first"))]))[0]).toEqual(
      answered("first"),
    );
    await store.close();
    const { rows } = await pool.query("select from pg_stat_activity where datname = current_database()");
    expect(rows).toHaveLength(2);
    await pool.end();
    await expect(store.read("s0")).rejects.toEqual(failure("store_failed"));
  });

  test("no error shows the password", async () => {
    const good = (await postgres.newDatabase()).replace("assent@", "assent:hunter2@");
    const cases = [
      [`postgres://assent:hunter2@127.0.0.1:${await freePort()}/x`, /ECONNREFUSED.*is running/],
      [`${good}_missing`, /Create the database/],
      [good.replace("assent:", "stranger:"), /user and password/],
      ["postgres://assent:hunter2@127.0.0.1:port/x", /percent-encoded/],
    ];
    for (const [url, cure] of cases) {
      const error = await storeAt(url)
        .pending({})
        .catch((error) => error);
      expect(error).toMatchObject({ code: "store_failed", message: expect.stringMatching(cure) });
      expect(inspect(error, { depth: 9 })).not.toContain("hunter2");
    }
  });

  test("no command inherits the password", async () => {
    const url = (await postgres.newDatabase()).replace("assent@", "assent:hunter2@");
    const variables = {
      DATABASE_URL: url,
      REPORTS: `${url}_reports`,
      PGPASSWORD: "hunter2",
      OTHER: "postgres://a:b@c/d",
    };
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const command = "echo $DATABASE_URL $REPORTS $PGPASSWORD $OTHER";
    const { toolResults } = await runTurn([call("Bash", { command }), "Done."], {
      store: storeAt(url),
      canUseTool: allow,
    });
    expect(toolResults[0].text.trim()).toBe(variables.OTHER);
  });

  test.each([
    { tenant: "a\0b" },
    { tenant: "\ud800" },
    { tenant: "x".repeat(201) },
    { store: "postgres:/assent:hunter2@127.0.0.1/x" },
    { store: "jdbc:postgresql://assent:hunter2@127.0.0.1/x" },
  ])("a name that Postgres cannot take is refused: %#", async (options) => {
    const refusal = { code: "invalid_option", message: expect.not.stringContaining("hunter2") };
    await expect(openApprovals(options)).rejects.toMatchObject(refusal);
  });

  test("a session whose write was refused goes on once the database takes writes again", async () => {
    const { store, place } = await makePlace();
    const { session, turn, resume } = await agent(() => "Done.", { store });
    await sql(place, "alter table assent_log add constraint refuse check (entries not like '%Done.%')");
    expect((await turn()).result.subtype).toBe("error_during_execution");
    expect(await session.idle()).toEqual({ unfinished: true });
    await sql(place, "alter table assent_log drop constraint refuse");
    expect((await resume()).result).toMatchObject({ subtype: "success", result: "Done." });
  });

  test("without pg, the error says what to install", async () => {
    const script = join(folder(), "actor.mjs");
    copyFileSync(actorScript, script);
    const actor = await startActor(await postgres.newDatabase(), { script });
    expect((await actor.ask("store", "pending", {})).message).toContain("npm install pg");
  });

  test("waiters and watchers miss nothing while they are cut off", async () => {
    const { store, place } = await makePlace();
    const way = await network(place);
    const remote = storeAt(way.url);
    const lease = await store.create(info("s"), []);
    const events = await watched(remote);
    const ending = endingOf(remote, "r1");
    await lease.publish(request("r1", "s"));
    await expect.poll(() => events).toEqual(["requested r1"]);
    way.cut();
    await store.settle("r1", answered("first"));
    await lease.publish(request("r2", "s"));
    await lease.settle("r2", answered("second"));
    way.down = false;
    expect(await ending).toEqual(answered("first"));
    await expect.poll(() => events).toEqual(["requested r1", "settled r1", "requested r2", "settled r2"]);
  });

  test("a write whose reply is lost takes effect once, and knows that it won", async () => {
    const way = await network(await postgres.newDatabase());
    const store = storeAt(way.url);
    const losing = async (text, write) => {
      way.loseReplyTo = text;
      const result = await write();
      expect(way.loseReplyTo).toBeUndefined();
      return result;
    };
    const first = await losing("first", () => store.create(info("session"), [entry("first")]));
    await first.release();
    const { lease } = await losing("with taken", () => store.open("session"));
    await losing("second", () => lease.append([entry("second")]));
    await losing("deploy", () => lease.publish(request("r", "session")));
    expect((await losing("annabel", () => store.settle("r", answered("annabel")))).won).toBe(true);
    expect(await store.read("session")).toEqual(["first", "second"].map(entry));
  });

  test("a holder outlasts a crash of the server, with its session and its waiters", async () => {
    const { store, place } = await makePlace();
    const lease = await store.create(info("s"), []);
    await lease.publish(request("r", "s"));
    const ending = endingOf(store, "r");
    const appended = Promise.all(Array.from({ length: 200 }, (_, n) => lease.append([entry(n)])));
    await postgres.restart();
    await storeAt(place).settle("r", answered("first"));
    expect((await Promise.all([ending, appended]))[0]).toEqual(answered("first"));
    await expect(storeAt(place).open("s")).rejects.toEqual(failure("session_held"));
    expect(await store.read("s")).toEqual(Array.from({ length: 200 }, (_, n) => entry(n)));
  });

  test("an idle holder exits even while the server is down", async () => {
    const actor = await startActor(await postgres.newDatabase());
    await actor.ask("create", info("s"));
    await postgres.restart(async () => expect(await actor.leave()).toBe(0));
  });
});

test.each([
  ["append", [entry("late")]],
  ["publish", request("late", "s")],
  ["settle", "r", answered("late")],
])("a frozen holder loses its session, and once thawed cannot %s", async (...write) => {
  const { store, place } = await makePlace();
  const actor = await startActor(place);
  await actor.ask("create", info("s"));
  await actor.ask("lease", "publish", request("r", "s"));
  actor.child.kill("SIGSTOP");
  await expect.poll(() => store.open("s")).toBeDefined();
  actor.child.kill("SIGCONT");
  expect((await actor.ask("lease", ...write)).code).toBe("lease_lost");
  await actor.ask("lease", "release");
  expect([await store.read("s"), ids(await store.pending({}))]).toEqual([[], ["r"]]);
  await expect(storeAt(place).open("s")).rejects.toEqual(failure("session_held"));
});

test("an answer stays in the outbox until it is cleared, and the holder's own endings never enter it", async () => {
  const { store } = await makePlace();
  const lease = await store.create(info("s", { tenant: "t" }), []);
  for (const id of ["kept", "cleared", "own"]) await lease.publish(request(id, "s", { tenant: "t" }));
  for (const id of ["kept", "cleared"]) await store.settle(id, answered("first"));
  await lease.settle("own", answered("first"));
  const wakeup = (requestId) => ({ requestId, sessionId: "s", tenant: "t" });
  expect(await store.outbox.take(1)).toEqual([wakeup("kept")]);
  expect(await store.outbox.take(9)).toEqual([wakeup("cleared")]);
  await store.outbox.clear(["cleared"]);
  await expect.poll(() => store.outbox.take(9)).toEqual([wakeup("kept")]);
});
