import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { CLI } from "../cli.mjs";

export default function python(turn) {
  // The suite puts venv/ and python/ there.
  const project = join(import.meta.dirname, "..");
  const output = execFileSync(join(project, "venv/bin/python"), [join(import.meta.dirname, "turn.py")], {
    input: JSON.stringify(turn),
    env: { ...process.env, PYTHONPATH: join(project, "python"), ASSENT_CLI_PATH: CLI },
    maxBuffer: 2 ** 30,
  });
  return JSON.parse(output);
}
