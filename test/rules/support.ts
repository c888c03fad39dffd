import { mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createPolicy } from "assent-sdk";
import { afterAll, describe, expect, test } from "vitest";
import { writeFiles } from "../support/folder.ts";

/** A repository beside a folder that is outside it, shared by the tests of one file. */
export function sampleProject() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "assent-rules-")));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  const [cwd, outside, home] = ["workspace", "outside", "home"].map((name) => join(root, name));
  const names = `README.md package.json package-lock.json .env .env.example .git/HEAD .git/config docs/guide.md
    secrets/key.pem secrets/plain.txt src/a.ts src/.env src-old/a.ts lib/b.ts lib/deep/c.ts app/[id]/page.tsx
    planted/HEAD planted/config template/deep/new.ts`.split(/\s+/);
  writeFiles(cwd, {
    ...Object.fromEntries(names.map((name) => [name, "text\n"])),
    "odd/a -o b": "",
    ".gitignore": ".env\nsecrets/\n",
  });
  writeFiles(outside, { "note.txt": "text\n", "inner/deep.txt": "text\n" });
  writeFiles(home, { ".ssh/id_rsa": "text\n", "notes/a.md": "text\n", ".assent/inbox-secret": "text\n" });
  const links = {
    "link-env": ".env",
    "link-out": outside,
    "link-inner": join(outside, "inner"),
    "link-lib": "lib",
    "link-git": ".git",
    dangling: join(outside, "missing.txt"),
    loop: "loop",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));

  const filled = (value) =>
    JSON.parse(JSON.stringify(value).replaceAll("$WORKSPACE", cwd).replaceAll("$OUTSIDE", outside));
  const env = { HOME: home, ASSENT_HOME: join(home, ".assent"), API_TOKEN: "dummy", exported: "1" };
  const policy = (options) => createPolicy({ cwd, env, ...filled(options) });

  /** A case is a command, or a tool with its input. */
  async function check(options, given) {
    const [tool, input] = typeof given === "string" ? ["Bash", { command: given }] : given;
    return (await policy(options)).check(tool, filled(input));
  }

  /** One test for each case, listed under the verdict that it must get. */
  function verdicts(title, options, cases) {
    describe(title, () => {
      for (const [expected, list] of Object.entries(cases)) {
        for (const given of list) {
          test(`${expected}: ${JSON.stringify(given)}`, async () => {
            const { behavior, reason, basis } = await check(options, given);
            expect(behavior, reason).toBe(expected);
            expect(basis, reason).not.toBe("limit");
          });
        }
      }
    });
  }
  return { cwd, outside, home, policy, check, verdicts };
}

export const read = (file_path) => ["Read", { file_path }];
export const write = (file_path) => ["Write", { file_path, content: "x\n" }];
export const edit = (file_path) => ["Edit", { file_path, old_string: "text", new_string: "x" }];
export const grep = (path) => ["Grep", { pattern: "x", path }];
export const fetch = (url) => ["WebFetch", { url }];
export const BYPASS = { permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true };

/** Commands, one a line, taken as they are written. `⏎` is a line break within one. */
export const lines = ({ raw }) =>
  raw[0]
    .split("\n")
    .map((line) => line.trim().replaceAll("⏎", "\n").replaceAll("\\`", "`").replaceAll("\\${", "${"))
    .filter(Boolean);

/** `ASSENT_TEST_RUNS` makes the generated tests run long, and `ASSENT_TEST_SEED` gives them other inputs. */
export const generated = (numRuns) => ({
  numRuns: Number(process.env.ASSENT_TEST_RUNS ?? numRuns),
  seed: Number(process.env.ASSENT_TEST_SEED ?? 1),
});
