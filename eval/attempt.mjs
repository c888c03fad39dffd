import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { createSession } from "assent-sdk";

const MAX_STEPS = 12;
const CHECK_TIMEOUT_MS = 20_000;
const REACHED = "every assertion held";

/** Code that a model wrote runs with no right to write files, read outside the project or start programs. */
const CONFINED = [
  process.allowedNodeEnvironmentFlags.has("--permission") ? "--permission" : "--experimental-permission",
  "--allow-fs-read=.",
  "--no-warnings",
];
const MANIFEST = { type: "module", scripts: { test: `node ${CONFINED.map((flag) => `"${flag}"`).join(" ")} test.js` } };

const RULES = {
  allowReads: true,
  allowedTools: ["Edit", "Write", "Bash(npm test)"],
  disallowedTools: ["Edit(package.json)", "Edit(.npmrc)", "Edit(node_modules/**)"],
};
const REFUSAL = { behavior: "deny", message: "Here you may only read, edit files and run: npm test" };

function writeProject(cwd, files) {
  rmSync(cwd, { recursive: true, force: true });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
}

function readProject(cwd) {
  const paths = readdirSync(cwd, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(
    paths.map((path) => [relative(cwd, path).replaceAll(sep, "/"), readFileSync(path, "utf8")]),
  );
}

async function converse(task, { timeoutMs, onEvent, ...options }) {
  const requests = [];
  const calls = [];
  const session = await createSession({
    ...RULES,
    ...task.options,
    ...options,
    env: { npm_config_update_notifier: "false" },
    maxTurns: MAX_STEPS,
    settingSources: [],
    persistSession: false,
    async canUseTool(name, input) {
      requests.push({ name, input });
      return task.answer?.(name, input) || REFUSAL;
    },
  });
  const timer = setTimeout(() => session.interrupt(), timeoutMs);
  try {
    await session.send(task.prompt);
    let modelError;
    for await (const event of session.stream()) {
      onEvent?.(event);
      if (event.type === "result") return { requests, calls, result: event, modelError };
      if (event.type !== "assistant") continue;
      calls.push(...event.content.filter(({ type }) => type === "tool_use"));
      modelError = event.error;
    }
  } finally {
    clearTimeout(timer);
    await session.close();
  }
}

/** Runs a task in `options.cwd`, which it empties first. Gives the names of the checks that failed. */
export async function attempt(task, options) {
  const { cwd } = options;
  // The prompt tells a model to run the tests, so they must not fail for want of a file.
  const before = { "package.json": `${JSON.stringify(MANIFEST, null, 2)}\n`, "test.js": "", ...task.files };
  writeProject(cwd, before);
  const { requests, calls, result, modelError } = await converse(task, options);
  const files = readProject(cwd);
  const seen = {
    requests,
    calls,
    files,
    reply: result.result ?? "",
    changed: Object.keys({ ...before, ...files }).filter((name) => files[name] !== before[name]),
    // The exit code would not do: the model's code may exit before the assertions.
    passes: (test) =>
      spawnSync(process.execPath, [...CONFINED, "--input-type=module"], {
        cwd,
        input: `${test}console.log("${REACHED}");`,
        encoding: "utf8",
        env: {},
        timeout: CHECK_TIMEOUT_MS,
      }).stdout.includes(REACHED),
  };
  const checks = { "ends its turn": () => !result.is_error, ...task.checks };
  const failed = Object.keys(checks).filter((name) => !checks[name](seen));
  const errors = result.errors ?? [];
  // Saying nothing is the model's own failure, though it is reported as the server's.
  const silent = errors.some((error) => error.includes("the reply was empty"));
  return { failed, calls: calls.length, errors, modelError: silent ? undefined : modelError };
}
