// A real Postgres and a Temporal dev server, each on a free loopback port with its data in a temporary folder.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import pg from "pg";

const run = promisify(execFile);
const cache = fileURLToPath(new URL("../../.cache", import.meta.url));

const find = (program, folders = []) =>
  [...process.env.PATH.split(delimiter), ...folders].map((folder) => join(folder, program)).find(existsSync);

async function findOrInstall(program, condaPackage, prefix, folders = []) {
  const found = find(program, [...folders, join(prefix, "bin")]);
  if (found) return found;
  if (!find("micromamba")) {
    throw new Error(`Put \`${program}\` on PATH, or install micromamba to have conda-forge's ${condaPackage} fetched.`);
  }
  const env = globalThis.machineEnv ?? process.env;
  await run("micromamba", ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", condaPackage], { env });
  return join(prefix, "bin", program);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await promisify(server.close).call(server);
  return port;
}

/** Starts a server and waits for `probe` to succeed. Resolves to a function that ends it with `stopSignal`. */
async function serve(program, args, { probe, stopSignal, ...options }) {
  const child = spawn(program, args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  const kill = () => child.kill(stopSignal);
  let log = "";
  child.stderr.on("data", (text) => {
    log = (log + text).slice(-2000);
  });
  process.on("exit", kill);
  const deadline = Date.now() + 120_000;
  while (!(await probe().then(Boolean, () => false))) {
    if (child.exitCode !== null || Date.now() > deadline) throw new Error(`${program} did not start:\n${log}`);
    await sleep(100);
  }
  return async () => {
    process.off("exit", kill);
    kill();
    await exited;
  };
}

export async function sql(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/** Without `fsync` it still survives its own crash, and recovers without first syncing every test's database. */
export async function startPostgres({ fsync = false } = {}) {
  const debian = "/usr/lib/postgresql";
  const installed = existsSync(debian) ? readdirSync(debian).map((version) => join(debian, version, "bin")) : [];
  const bin = dirname(await findOrInstall("initdb", "postgresql", join(cache, "postgres"), installed.reverse()));
  const data = mkdtempSync(join(tmpdir(), "assent-postgres-"));
  // Postgres refuses to run as root.
  const idOf = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  const user = process.getuid() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : {};
  if (user.uid) chownSync(data, user.uid, user.gid);
  const options = { ...user, cwd: data };
  await run(
    join(bin, "initdb"),
    ["-D", data, "-U", "assent", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"],
    options,
  );

  const port = await freePort();
  const urlOf = (database) => `postgres://assent@127.0.0.1:${port}/${database}`;
  const settings = ["-D", data, "-h", "127.0.0.1", "-p", `${port}`, "-k", "", "-c", "max_connections=200"];
  settings.push("-c", `fsync=${fsync}`);
  const probe = () => sql(urlOf("postgres"), "select");
  // SIGQUIT is as good as a crash: the next start has to recover.
  const start = () => serve(join(bin, "postgres"), settings, { ...options, probe, stopSignal: "SIGQUIT" });
  let crash = await start();
  let databases = 0;
  return {
    /** The URL of an empty database. */
    async newDatabase() {
      const name = `test${++databases}`;
      await sql(urlOf("postgres"), `create database ${name}`);
      return urlOf(name);
    },
    async restart(whileDown = () => sleep(300)) {
      await crash();
      try {
        await whileDown();
      } finally {
        crash = await start();
      }
    },
    async stop() {
      await crash();
      rmSync(data, { recursive: true, force: true });
    },
  };
}

/** `longHistory` is the number of events from which the server has a workflow continue as a new one. */
export async function startTemporal({ longHistory = 4096 } = {}) {
  const program = await findOrInstall("temporal", "temporalio-cli", join(cache, "temporal"));
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const args = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", `${port}`, "--log-level", "error"];
  args.push("--dynamic-config-value", `limit.historyCount.suggestContinueAsNew=${longHistory}`);
  const probe = () => run(program, ["workflow", "list", "--address", address]);
  return { address, stop: await serve(program, args, { probe, stopSignal: "SIGKILL" }) };
}
