// What a confined command costs, through a session, in a small repository and in one of 100,000 files.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSession, sandboxProblem } from "assent-sdk";
import { call, scriptedModel } from "assent-sdk/testing";

const ROUNDS = 41;
const FILES_PER_FOLDER = 10;

function repository(cwd, files) {
  for (let at = 0; at < files / FILES_PER_FOLDER; at++) {
    const folder = join(cwd, `package${Math.floor(at / 100)}`, `module${at % 100}`);
    mkdirSync(folder, { recursive: true });
    for (let file = 0; file < FILES_PER_FOLDER; file++) writeFileSync(join(folder, `${file}.ts`), "");
  }
  writeFileSync(join(cwd, ".env"), "KEY=dummy");
  execFileSync("git", ["init", "-q", cwd]);
  return cwd;
}

/** The times of turns that each run one command. */
async function turns(cwd, env, sandbox) {
  const steps = [];
  const session = await createSession({
    cwd,
    env,
    sandbox,
    model: scriptedModel(() => steps.shift() ?? "Done."),
    persistSession: false,
    allowedTools: ["Bash"],
    disallowedTools: ["Read(.env)", "Read(*.secret)"],
  });
  const times = [];
  for (let round = 0; round <= ROUNDS; round++) {
    const start = performance.now();
    steps.push(call("Bash", { command: `echo ${round}` }));
    await session.send("Go.");
    let output;
    for await (const event of session.stream()) {
      if (event.type === "user") output = event.message.content[0].content;
      if (event.type === "result") break;
    }
    times.push(performance.now() - start);
    if (output !== String(round)) throw new Error(`The command gave: ${output}`);
  }
  await session.close();
  const [first, ...rest] = times;
  return { first, median: rest.sort((a, b) => a - b)[ROUNDS >> 1] };
}

export default async function sandboxRows() {
  const problem = await sandboxProblem();
  if (problem) throw new Error(problem);
  const root = realpathSync(mkdtempSync(join(tmpdir(), "assent-bench-")));
  const env = { HOME: root, ASSENT_HOME: join(root, "state"), XDG_CACHE_HOME: undefined };
  const row = (name, value) => ({ name, value, unit: "ms" });
  try {
    const [small, large] = [100, 100_000].map((files) => repository(join(root, String(files)), files));
    const rows = [row("A command with no sandbox", (await turns(small, env, false)).median)];
    for (const [size, cwd] of Object.entries({ "100 files": small, "100,000 files": large })) {
      const { first, median } = await turns(cwd, env, { autoAllow: true });
      rows.push(row(`A confined command, ${size}`, median), row(`The first confined command, ${size}`, first));
    }
    return rows;
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
