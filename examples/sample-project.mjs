// A throwaway folder for the examples to work in. Most of them run on a scripted model:
// leave `model` out, and they use the one that your environment configures.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export function sampleProject(files = { "greet.js": 'console.log("Helo");\n' }) {
  const cwd = mkdtempSync(join(tmpdir(), "assent-example-"));
  process.on("exit", () => rmSync(cwd, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return cwd;
}

/** Prints a session's events up to the next result, and returns that. */
export async function printTurn(session) {
  for await (const event of session.stream()) {
    if (event.type === "user") console.log("tool:", event.message.content[0].content);
    if (event.type !== "result") continue;
    console.log(`${event.subtype}: ${event.result}`);
    if (event.is_error) process.exitCode = 1;
    return event;
  }
}
