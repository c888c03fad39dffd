// How long a check takes, by the number of rules and by the size of the command. No folder is walked.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createPolicy } from "assent-sdk";
import { timed } from "./child/probes.mjs";
import { check } from "./child/script.mjs";

const bash = (command) => ["Bash", { command }];
const CALLS = [
  bash("npm test"),
  bash("cd src && npm test -- --bail 2>&1 | tail -20"),
  bash("git status --short && git diff --stat | head"),
  bash(`git add src/a.ts && git commit -m "$(cat <<'EOF'\nFix the parser\n\nIt ran twice.\nEOF\n)"`),
  bash("grep -n export src/a.ts | wc -l"),
  bash("git -C src push origin main --force"),
  bash("make docs"),
  ["Read", { file_path: "src/a.ts" }],
  ["Write", { file_path: "src/b.ts", content: "" }],
];

/** Ways for a command to be long, each as a start, a part that repeats, and an end. */
const SHAPES = [
  ["cat > src/b.ts <<'EOF'\n", () => "a line of $text\n", "EOF"],
  ["", () => "npm test && ", "true"],
  ["npm test", () => " | head -n 100", ""],
  ["cat", (n) => ` src/file-${n}.ts`, ""],
  ["npm test --", (n) => ` "$(echo ${n})"`, ""],
  ["", (n) => `name${n}=${n}; `, "npm test"],
  ["bash -c '", (n) => `cat file-${n}\n`, "'"],
];

function rulesOf(count) {
  const allowedTools = [
    "Read",
    "Bash(@read-only)",
    "Bash(npm test:*)",
    "Bash(git add:*)",
    "Bash(git commit:*)",
    "Edit(src/**)",
  ];
  const disallowedTools = ["Bash(git push --force:*)", "Read(.env)"];
  for (let n = 0; allowedTools.length + disallowedTools.length < count; n++) {
    allowedTools.push(`Bash(npm run task-${n}:*)`, `Edit(packages/p${n}/**)`);
    disallowedTools.push(`Bash(git command-${n} --flag:*)`, `Read(**/*.secret${n})`);
  }
  return { allowedTools, disallowedTools };
}

async function median(rounds, work) {
  const times = [];
  for (let round = -rounds; round < rounds; round++) {
    const start = performance.now();
    await work(Math.abs(round));
    // The first half warms up.
    if (round >= 0) times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

function commandOf([start, part, end], size) {
  let command = start;
  for (let n = 0; command.length < size; n++) command += part(n);
  return command + end;
}

export default async function rules() {
  const cwd = mkdtempSync(join(tmpdir(), "assent-bench-"));
  mkdirSync(join(cwd, "src"));
  writeFileSync(join(cwd, "src/a.ts"), "");
  const policyOf = (count) => createPolicy({ cwd, env: { ASSENT_HOME: join(cwd, ".state") }, ...rulesOf(count) });
  const rows = [];
  const add = (name, value) => rows.push({ name, value, unit: "ms" });
  try {
    for (const count of [20, 2000]) {
      const policy = await policyOf(count);
      const verdicts = await Promise.all(CALLS.map(async (call) => (await policy.check(...call)).behavior));
      check(`${verdicts}` === "allow,allow,allow,allow,allow,deny,ask,allow,allow", `${verdicts}`);
      add(`median check, ${count} rules`, await median(2000, (round) => policy.check(...CALLS[round % CALLS.length])));
    }
    const policy = await policyOf(20);
    for (const kilobytes of [10, 100]) {
      const [times, stalls] = [[], []];
      for (const shape of SHAPES) {
        const command = commandOf(shape, kilobytes * 1000);
        times.push(await median(3, () => policy.check("Bash", { command })));
        const { result, stall } = await timed(() => policy.check("Bash", { command }));
        check(result.behavior !== "deny", result.reason);
        stalls.push(stall);
      }
      add(`check of a ${kilobytes} KB here-document`, times[0]);
      add(`check of a ${kilobytes} KB command, slowest of ${SHAPES.length} shapes`, Math.max(...times));
      add("… and the longest stall", Math.max(...stalls));
    }
    const command = "a ".repeat(500_000);
    check((await policy.check("Bash", { command })).basis === "limit", "a command of 1 MB was judged");
    add("refusal of a 1 MB command", await median(5, () => policy.check("Bash", { command })));
    return rows;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
