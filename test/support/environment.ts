// No test may see this machine's keys, proxies or state.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeEach } from "vitest";

const KEPT = /^(PATH|LANG|TERM|TMPDIR|CI|NODE_ENV|VITEST.*|ASSENT_TEST_.*)$/;

declare global {
  /** For installing packages, which needs the machine's registry settings. */
  var machineEnv: NodeJS.ProcessEnv;
}
globalThis.machineEnv ??= { ...process.env };
for (const name of Object.keys(process.env)) if (!KEPT.test(name)) delete process.env[name];

const home = realpathSync(mkdtempSync(join(tmpdir(), "assent-home-")));
process.env.HOME = home;
let tests = 0;
beforeEach(() => {
  process.env.ASSENT_HOME = join(home, `state-${++tests}`);
});
afterAll(() => rmSync(home, { recursive: true, force: true }));
