import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { call } from "assent-sdk/testing";
import { onTestFinished } from "vitest";
import { agent } from "../support/agent.ts";
import { folder, writeFiles } from "../support/folder.ts";

export const IDENTITY = {
  GIT_AUTHOR_NAME: "Tester",
  GIT_AUTHOR_EMAIL: "tester@example.test",
  GIT_COMMITTER_NAME: "Tester",
  GIT_COMMITTER_EMAIL: "tester@example.test",
};

/** Runs outside the sandbox. */
export const host = (cwd, line, options = {}) =>
  execFileSync("bash", ["-ec", line], {
    cwd,
    env: { ...process.env, ...IDENTITY },
    encoding: "utf8",
    ...options,
  }).trim();

export const COMMIT_ALL = "git init -q -b main . && git add -A && git commit -q --allow-empty -m first";

/** A confined session. `run` makes one Bash call; `script` runs a file that a rule allows, whatever it holds. */
export async function confined({ env, allowedTools = [], ...options } = {}) {
  const steps = [];
  const scripts = folder();
  let count = 0;
  const started = await agent(() => steps.shift() ?? "Done.", {
    sandbox: true,
    allowedTools: ["Bash(sh:*)", `Read(/${scripts}/**)`, ...allowedTools],
    env: { ...IDENTITY, ...env },
    ...options,
  });
  const use = async (tool, input) => {
    steps.push(call(tool, input));
    return (await started.turn()).toolResults[0];
  };
  const run = (command, more) => use("Bash", { command, ...more });
  const script = (text, more) => {
    const name = `${++count}.sh`;
    writeFiles(scripts, { [name]: text });
    return run(`sh ${scripts}/${name}`, more);
  };
  return { ...started, use, run, script };
}

/** A server on a loopback port, which keeps the paths that it was asked for. */
export async function server() {
  const seen = [];
  const listener = createServer((request, reply) => {
    seen.push(request.url);
    reply.write("served ");
    request.pipe(reply);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => listener.close().closeAllConnections());
  const { port } = listener.address();
  return { port, seen, url: `http://127.0.0.1:${port}` };
}
