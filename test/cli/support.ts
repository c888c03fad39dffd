import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { startMockModel } from "assent-sdk/testing";
import { expect, onTestFinished } from "vitest";

export const KEYS = { enter: "\r", up: "\x1b[A", down: "\x1b[B", escape: "\x1b", ctrlC: "\x03", ctrlD: "\x04" };

export async function mockModel(steps) {
  const model = await startMockModel(steps);
  onTestFinished(() => model.close());
  return model;
}

/** The latest tool result that the model was sent, as JSON text. */
export const lastResult = (model) => JSON.stringify(model.requests.at(-1).messages.at(-1));

/** Collects what a stream prints. `shows` waits for text that came after the last thing it waited for. */
export function reader(stream) {
  let raw = "";
  let seen = 0;
  stream.setEncoding("utf8").on("data", (text) => {
    raw += text;
  });
  const plain = () => stripVTControlCharacters(raw);
  return {
    raw: () => raw,
    plain,
    async shows(text) {
      await expect.poll(() => plain().slice(seen)).toContain(text);
      seen = plain().indexOf(text, seen) + text.length;
    },
  };
}

function launch(program, args, { cwd, env, stdin = "pipe" }) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: [stdin, "pipe", "pipe"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [out, err] = [reader(child.stdout), reader(child.stderr)];
  const ended = new Promise((resolve) =>
    child.on("close", (code) => resolve({ code, stdout: out.raw(), stderr: err.raw() })),
  );
  return { child, out, ended };
}

/** Ways to start the built command. */
export function command(cli) {
  const start = (args, options = {}) => launch(process.execPath, [cli, ...args], options);
  return {
    start,
    run(args, options = {}) {
      const { child, ended } = start(args, { ...options, stdin: options.input === undefined ? "ignore" : "pipe" });
      child.stdin?.end(options.input);
      return ended;
    },
    /** `line` is a shell line in which `assent` is the built command. */
    shell: (line, options = {}) =>
      launch("bash", ["-c", `assent() { "$0" "$CLI" "$@"; }\n${line}`, process.execPath], {
        ...options,
        stdin: "ignore",
        env: { ...options.env, CLI: cli },
      }).ended,
    inTerminal(args, options = {}) {
      const relay = fileURLToPath(new URL("in-terminal.py", import.meta.url));
      const env = { TERM: "xterm-256color", CI: undefined, ...options.env };
      const { child, out, ended } = launch("python3", [relay, process.execPath, cli, ...args], { ...options, env });
      const type = (keys) => child.stdin.write(keys);
      return {
        ...out,
        type,
        code: ended.then(({ code }) => code),
        async answer(prompt, keys) {
          await out.shows(prompt);
          type(keys);
        },
      };
    },
  };
}
