import { execFileSync } from "node:child_process";
import fs, {
  appendFileSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { fileStore } from "../../src/stores/file/index.ts";
import { folder } from "../support/folder.ts";
import { startActor } from "./actors.ts";
import { endingOf, failure, ids, storeContract, watched } from "./contract.ts";
import { processContract } from "./process-contract.ts";
import { answered, entry, info, request } from "./samples.mjs";

function makePlace() {
  const place = join(folder(), "state");
  return { place, store: fileStore(place), log: join(place, "sessions/s.jsonl") };
}

storeContract(() => makePlace().store);
processContract(makePlace);

const edit = (path, change) => writeFileSync(path, change(readFileSync(path, "utf8")));

/** Makes a function of `fs` fail as the system would, until the returned function is called. */
function refuse(name, code) {
  const spy = vi.spyOn(fs, name).mockImplementation(() => {
    throw Object.assign(new Error(code), { code, syscall: name.replace("Sync", "") });
  });
  const mend = () => {
    spy.mockRestore();
    syncBuiltinESMExports();
  };
  syncBuiltinESMExports();
  onTestFinished(mend);
  return mend;
}

describe("a log on disk", () => {
  async function changedLog(change) {
    const made = makePlace();
    await (await made.store.create(info("s"), ["a", "b"].map(entry))).release();
    edit(made.log, change);
    return made;
  }

  test.each([
    ["a torn last line", (text) => `${text}{"type":"note","te`],
    ["zeros left by a power cut", (text) => text + "\0".repeat(100)],
    ["a whole last line without its break", (text) => text.trimEnd()],
    ["a byte order mark and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
    ["blank lines", (text) => text.replaceAll("\n", "\n\n")],
  ])("is read, listed and continued with %s", async (_, change) => {
    const { store } = await changedLog(change);
    expect(await store.read("s")).toEqual(["a", "b"].map(entry));
    expect(await store.sessions({})).toMatchObject([info("s")]);
    await (await store.open("s")).lease.append([entry("c")]);
    expect(await store.read("s")).toEqual(["a", "b", "c"].map(entry));
  });

  test.each([
    ["a broken line", 2, (text) => text.replace('"a"}', '"a')],
    ["a broken last line that was once whole", 3, (text) => text.replace('"b"}', '"b')],
    ["JSON that is no entry", 4, (text) => `${text}[1]\n`],
    ["no header", 1, (text) => text.slice(text.indexOf("\n") + 1)],
    ["nothing in it", 1, () => ""],
  ])("is refused by file and line, and left alone, with %s", async (_, line, change) => {
    const { store, log } = await changedLog(change);
    const before = readFileSync(log, "utf8");
    for (const attempt of [store.read, store.open, store.open]) {
      const message = expect.stringContaining(`${log} is damaged at line ${line}:`);
      await expect(attempt("s")).rejects.toMatchObject({ code: "log_damaged", message });
    }
    expect(readFileSync(log, "utf8")).toBe(before);
  });

  test("that cannot grow refuses the append whole, and takes a later one", async () => {
    const { store, place, log } = makePlace();
    const actor = await startActor(place, { shell: 'ulimit -f 4; exec "$@"' });
    const large = "x".repeat(10_000);
    await actor.ask("create", info("s"));
    const before = readFileSync(log, "utf8");
    const refused = { code: "store_failed", message: expect.stringMatching(/EFBIG.*raise `ulimit -f`/) };
    expect(await actor.ask("lease", "append", [entry("fits"), entry(large)])).toEqual(refused);
    expect(await actor.ask("lease", "publish", request("r", "s", { preview: large }))).toEqual(refused);
    expect([readFileSync(log, "utf8"), readdirSync(join(place, "drafts"))]).toEqual([before, []]);
    await actor.ask("lease", "append", [entry("later")]);
    expect([await store.read("s"), await store.pending({})]).toEqual([[entry("later")], []]);
  });

  test.each([
    ["written by another", (log) => appendFileSync(log, '{"type":"note"}\n')],
    ["deleted", (log) => rmSync(log)],
  ])("takes nothing more from its holder once %s", async (_, interfere) => {
    const { store, log } = makePlace();
    const lease = await store.create(info("s"), []);
    await lease.append([entry("a")]);
    interfere(log);
    await expect(lease.append([entry("b")])).rejects.toEqual(failure("lease_lost"));
    await expect(lease.publish(request("r", "s"))).rejects.toEqual(failure("lease_lost"));
  });

  test("confirms no start once an editor has renamed it to a backup and saved another", async () => {
    const { store, log } = makePlace();
    const lease = await store.create(info("s"), []);
    await lease.append([entry("a")]);
    renameSync(log, `${log}~`);
    copyFileSync(`${log}~`, log);
    await expect(lease.append([entry("start")], { sync: true })).rejects.toEqual(failure("lease_lost"));
  });
});

describe("a lock", () => {
  test("is given back by an open that ran out of file descriptors", async () => {
    const { store } = makePlace();
    await (await store.create(info("s"), [])).release();
    const mend = refuse("readFileSync", "EMFILE");
    await expect(store.open("s")).rejects.toEqual(failure("store_failed"));
    mend();
    expect((await store.open("s")).entries).toEqual([]);
  });

  test.each(["EPERM", "ENOTSUP", "EXDEV"])("that the file system cannot link (%s) names the cure", async (code) => {
    const { store } = makePlace();
    refuse("linkSync", code);
    const message = expect.stringMatching(/hard links.*ASSENT_HOME/);
    await expect(store.create(info("s"), [])).rejects.toMatchObject({ code: "store_failed", message });
  });

  test("is taken though another's card cannot be read", async () => {
    const { store, place } = makePlace();
    // Like one that a run as root left, which root itself could read.
    mkdirSync(join(place, "holders/theirs.json"), { recursive: true });
    await expect(store.create(info("s"), [])).resolves.toBeDefined();
  });

  test.each([
    ["whose pid is now another process's", (claim) => JSON.stringify({ ...claim, started: claim.started - 5000 })],
    ["from before a reboot", (claim) => JSON.stringify({ ...claim, scope: "another boot" })],
    ["that a power cut emptied", () => ""],
  ])("%s is free, also if its taker died too", async (_, change) => {
    const { store, place } = makePlace();
    const lock = join(place, "locks/s");
    await (await startActor(place)).ask("create", info("s"));
    edit(lock, (text) => change(JSON.parse(text)));
    copyFileSync(lock, `${lock}~`);
    await (await store.open("s")).lease.release();
    expect(readdirSync(join(place, "locks"))).toEqual([]);
  });

  test("is not released by a lease from before the folder was deleted", async () => {
    const { store, place } = makePlace();
    const old = await store.create(info("s"), []);
    rmSync(place, { recursive: true });
    await store.create(info("s"), []);
    await old.release();
    await expect(store.open("s")).rejects.toEqual(failure("session_held"));
  });

  test("of a process that is dead but not reaped is free", async () => {
    const { store, place } = makePlace();
    const actor = await startActor(place, { shell: '"$@" & exec sleep 60' });
    await actor.ask("create", info("s"));
    process.kill(actor.pid, "SIGKILL");
    const state = () => execFileSync("ps", ["-o", "stat=", "-p", `${actor.pid}`], { encoding: "utf8" }).trim();
    await expect.poll(state).toMatch(/^Z/);
    expect((await store.open("s")).entries).toEqual([]);
  });
});

describe("the state folder", () => {
  async function filled() {
    const made = makePlace();
    const lease = await made.store.create(info("s"), [entry("a")]);
    for (const id of ["open", "over"]) await lease.publish(request(id, "s"));
    await made.store.settle("over", answered("first"));
    await made.store.grant({ cwd: "/project" }, [{ rule: "Read", scope: "project", at: 1 }]);
    return { ...made, lease };
  }

  test("is private", async () => {
    const { place } = await filled();
    const stats = ["", ...readdirSync(place, { recursive: true })].map((name) => statSync(join(place, name)));
    const modes = new Set(stats.map((one) => `${one.isFile() ? "file" : "folder"} ${(one.mode & 0o777).toString(8)}`));
    expect([...modes].sort()).toEqual(["file 600", "folder 700"]);
  });

  test.each([
    ["cp", 'cp -r . "$0"'],
    ["an archive of its files alone", 'find . -type f | tar -cf - -T - | tar -xmf - -C "$0"'],
  ])("works at once when copied with %s from under a live holder", async (_, command) => {
    const { place, store: original } = await filled();
    const copy = folder();
    execFileSync("bash", ["-c", command, copy], { cwd: place });
    const store = fileStore(copy);
    const { lease, entries } = await store.open("s");
    expect([entries, ids(await store.pending({}))]).toEqual([[entry("a")], ["open"]]);
    expect((await lease.settle("over", answered("second"))).ending).toEqual(answered("first"));
    expect((await store.settle("open", answered("second"))).won).toBe(true);
    expect(await store.grants({ cwd: "/project" })).toHaveLength(1);
    expect(ids(await original.pending({}))).toEqual(["open"]);
  });

  test.each([
    ["deleted", (place) => rmSync(place, { recursive: true })],
    ["moved away", (place) => renameSync(place, `${place}-old`)],
  ])("can be %s and made again under its watchers", async (_, discard) => {
    const { store, place, lease } = await filled();
    const events = await watched(store);
    const ending = endingOf(store, "new");
    await lease.release();
    discard(place);
    expect([await store.sessions({}), await store.grants({ cwd: "/project" })]).toEqual([[], []]);
    await (await store.create(info("s"), [])).publish(request("new", "s"));
    await expect.poll(() => events).toEqual(["requested new"]);
    await store.settle("new", answered("second"));
    expect(await ending).toEqual(answered("second"));
    await expect.poll(() => events).toEqual(["requested new", "settled new"]);
  });

  test("can be deleted without harm to one whose name begins the same", async () => {
    const { store, place } = makePlace();
    await (await store.create(info("s"), [])).release();
    rmSync(place, { recursive: true });
    const lease = await fileStore(`${place}2`).create(info("s"), []);
    await expect(lease.append([entry("a")], { sync: true })).resolves.toBeUndefined();
  });

  test("confirms an answer that fitted, and lists the rest, on a disk too full to move it", async () => {
    const { store, lease } = await filled();
    await lease.publish(request("other", "s"));
    refuse("renameSync", "ENOSPC");
    expect(await store.settle("open", answered("first"))).toEqual({ won: true, ending: answered("first") });
    expect(await lease.settle("open", answered("second"))).toEqual({ won: false, ending: answered("first") });
    expect(ids(await store.pending({}))).toEqual(["other"]);
  });

  test.each(["open copy.json", "open-1.json"])("does not list a request's copy, %s", async (name) => {
    const { store, place } = await filled();
    copyFileSync(join(place, "requests/pending/open.json"), join(place, "requests/pending", name));
    await store.settle("open", answered("first"));
    expect(await store.pending({})).toEqual([]);
  });

  function grantFile(place) {
    const files = readdirSync(join(place, "grants"), { recursive: true }).filter((name) => name.endsWith(".json"));
    return join(place, "grants", files[0]);
  }

  test.each([
    ["copied", "Read", (file) => copyFileSync(file, file.replace(/json$/, "copy.json"))],
    ["edited", "Bash", (file) => edit(file, (text) => text.replace("Read", "Bash"))],
  ])("revokes a grant whose file was %s", async (_, rule, change) => {
    const { store, place } = await filled();
    change(grantFile(place));
    expect(await store.revoke({ cwd: "/project" }, rule)).toBe(true);
    expect(await store.grants({ cwd: "/project" })).toEqual([]);
  });

  test.each(["", '{"grant":{}}'])("grants a rule again whose file now holds %j", async (text) => {
    const { store, place } = await filled();
    writeFileSync(grantFile(place), text);
    expect(await store.grants({ cwd: "/project" })).toEqual([]);
    await store.grant({ cwd: "/project" }, [{ rule: "Read", scope: "project", at: 2 }]);
    expect(await store.grants({ cwd: "/project" })).toMatchObject([{ rule: "Read" }]);
  });

  test("that is a file gets an error with a cure", async () => {
    const store = fileStore(join(folder({ state: "" }), "state"));
    const message = expect.stringContaining("set ASSENT_HOME");
    await expect(store.create(info("s"), [])).rejects.toMatchObject({ code: "store_failed", message });
  });

  test("lists no request whose settler died before tidying up", async () => {
    const { store, place } = await filled();
    writeFileSync(join(place, "requests/pending/over.json"), JSON.stringify({ request: request("over", "s") }));
    expect(ids(await store.pending({}))).toEqual(["open"]);
    expect(await store.settle("over", answered("second"))).toEqual({ won: false, ending: answered("first") });
  });

  test("takes the first whole ending in a request's file, though its writer died at once", async () => {
    const { store, place } = await filled();
    const ending = endingOf(store, "open");
    const line = JSON.stringify({ ending: answered("first"), claim: "theirs" });
    appendFileSync(join(place, "requests/pending/open.json"), `\n${line.slice(0, 20)}\n${line}\n`);
    expect(await ending).toEqual(answered("first"));
    expect(await store.settle("open", answered("first"))).toEqual({ won: false, ending: answered("first") });
    expect(await store.pending({})).toEqual([]);
  });

  test("lets an answer stand that came between a request and its holder's own, within one tick", async () => {
    const { store, place, lease } = await filled();
    const published = lease.publish(request("quick", "s"));
    const line = JSON.stringify({ ending: answered("first"), claim: "theirs" });
    appendFileSync(join(place, "requests/pending/quick.json"), `\n${line}\n`);
    const [, settled] = await Promise.all([published, lease.settle("quick", answered("second"))]);
    expect(settled).toEqual({ won: false, ending: answered("first") });
    expect((await store.request("quick")).ending).toEqual(answered("first"));
  });

  test("takes a request again that a power cut emptied, and never takes an emptied answer for none", async () => {
    const { store, place, lease } = await filled();
    for (const name of ["pending/open.json", "settled/over.json"]) writeFileSync(join(place, "requests", name), "");
    await lease.publish(request("open", "s"));
    expect(ids(await store.pending({}))).toEqual(["open"]);
    await expect(store.settle("over", answered("second"))).rejects.toEqual(failure("log_damaged"));
  });

  test("shows a grant's revocation by another process at once, however long it had stood", async () => {
    const { store, place } = await filled();
    const actor = await startActor(place);
    await sleep(2100);
    expect(await store.grants({ cwd: "/project" })).toHaveLength(1);
    await actor.ask("store", "revoke", { cwd: "/project" }, "Read");
    expect(await store.grants({ cwd: "/project" })).toEqual([]);
  });
});
