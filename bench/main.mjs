// The main table: Assent beside its peers and a bare loop, taking turns.
import { join } from "node:path";
import { bytesUnder, PEERS } from "./harness/install.mjs";
import { figure, median, printTable, withSpread } from "./harness/report.mjs";

/** Rows that explain a ratio. Each is a file in child/sdks, and runs in the project of its name's first word. */
const VARIANTS = {
  "assent-unasked": "… with `allowReads`, unasked like the peers",
  "assent-unlogged": "… with `persistSession: false`, unlogged like the two toolkits",
  "floor-logged": "… the bare loop with a log, a lock and stored requests",
  "floor-careful": "… the bare loop with a session's file calls and size of request",
  "assent-unclosed": "… through `createSession`, which closes after the result",
};
const LOGGED = ["assent-unlogged", "floor-logged"];
const ASKED = ["assent-unasked", ...LOGGED];

const warm = (workload, size) => async (stage, sdk) =>
  (await stage.run(sdk.split("-")[0], ["warm.mjs", sdk, workload, size])).output;

const homes = {};
async function cold(stage, sdk) {
  // An SDK's first start ever may set its home up, and is not counted.
  if (!homes[sdk]) {
    homes[sdk] = stage.newHome();
    await cold(stage, sdk);
  }
  return { value: (await stage.run(sdk, ["cold.mjs", sdk], homes[sdk])).ms };
}

const size = (stage, sdk) => ({ value: bytesUnder(join(stage.projectOf(sdk), "node_modules")) / 1e6 });

/** `goal` is how many times better than the best peer Assent is to be. */
export const WORKLOADS = {
  cold: { title: "Process start to the result of a one-tool turn, ms", goal: 2, measure: cold, moreRounds: 3 },
  session: {
    title: "New session in a running process, to its result, ms",
    goal: 2,
    measure: warm("session", 100),
    moreRounds: 3,
    variants: ["assent-unclosed", ...LOGGED, "floor-careful"],
  },
  reads50: { title: "Step in a turn of 50 Reads, ms", goal: 2, measure: warm("read", 50), variants: ASKED },
  reads500: { title: "Step in a turn of 500 Reads, ms", goal: 4, measure: warm("read", 500), variants: ASKED },
  bash: { title: "Approved Bash call, ms", goal: 2, measure: warm("bash", 50), variants: LOGGED },
  deltas: {
    title: "50,000 streamed deltas, each delivered, ms",
    goal: 4,
    measure: warm("deltas", 50_000),
    moreRounds: 3,
  },
  memory: { title: "Memory for each session waiting on its callback, KB", goal: 1, measure: warm("memory", 200) },
  size: { title: "Installed size, MB", goal: 2, measure: size, noFloor: true },
};

async function sample(stage, { measure, moreRounds = 1 }, sdks, rounds) {
  const samples = Object.fromEntries(sdks.map((sdk) => [sdk, []]));
  for (let round = 0; round < rounds * moreRounds; round++) {
    // Each round starts with another SDK and turns round, so that none always follows the same one.
    for (const offset of sdks.keys()) {
      const sdk = sdks.at((round + (round % 2 ? -offset : offset)) % sdks.length);
      samples[sdk].push(await measure(stage, sdk));
    }
  }
  return samples;
}

export default async function main(stage, { workloads, peers: withPeers, rounds = 3 }) {
  const peers = withPeers ? Object.keys(PEERS) : [];
  const rows = [];
  for (const name of workloads) {
    console.error(`Measuring ${name}`);
    const { title, goal, noFloor, variants = [] } = WORKLOADS[name];
    const sdks = ["assent", ...peers, !noFloor && "floor", ...variants].filter(Boolean);
    const samples = await sample(stage, WORKLOADS[name], sdks, rounds);
    const values = (sdk) => samples[sdk].map(({ value }) => value);
    const ours = median(values("assent"));
    const best = Math.min(...peers.map((peer) => median(values(peer))));
    const lead = best / ours;
    rows.push([
      title,
      ...["assent", ...peers].map((sdk) => withSpread(values(sdk))),
      ...(noFloor ? ["", ""] : [withSpread(values("floor")), `${figure(ours / median(values("floor")))}x`]),
      ...(withPeers ? [`${figure(lead)}x`, `${goal}x, ${lead >= goal ? "met" : "**missed**"}`] : []),
    ]);
    const syncs = samples.assent.map(({ sync }) => sync);
    if (median(syncs) > 0) rows.push(["… of which in disk syncs", withSpread(syncs)]);
    for (const variant of variants) {
      const ratio = withPeers ? [...peers.map(() => ""), "", "", `${figure(best / median(values(variant)))}x`] : [];
      rows.push([VARIANTS[variant], withSpread(values(variant)), ...ratio]);
    }
  }
  const head = ["Workload", "Assent", ...peers.map((peer) => PEERS[peer].title), "Bare loop", "Assent ÷ bare"];
  printTable(withPeers ? [...head, "Best peer ÷ Assent", "Goal"] : head, rows);
}
