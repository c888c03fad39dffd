import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { builtPackage, projectRoot } from "../support/built.ts";

export const RUNTIME = "@anthropic-ai/sandbox-runtime";

/** A folder that every user can read, removed after the test file. */
export function publicFolder() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "assent-public-")));
  chmodSync(root, 0o755);
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return root;
}

/** Copies packages of this checkout, with those that they need, into `root`. */
export function copyPackages(root, names) {
  const copies = [];
  for (const name of names) {
    const from = join(projectRoot, "node_modules", name);
    cpSync(from, join(root, "node_modules", name), { recursive: true });
    copies.push(...Object.keys(JSON.parse(readFileSync(join(from, "package.json"), "utf8")).dependencies ?? {}));
  }
  if (copies.length > 0) copyPackages(root, copies);
}

/** The package as `npm install -g` lays it out, away from this checkout's node_modules. */
export function installed() {
  const root = publicFolder();
  const own = join(root, "node_modules/assent-sdk");
  cpSync(builtPackage().root, own, { recursive: true });
  chmodSync(own, 0o755);
  return { root, cli: join(own, "dist/cli.js") };
}

/** Node, npm and pytest where a plain user can run them: the machine's own may lie in root's home. */
export function toolchains(root) {
  cpSync(process.execPath, join(root, "bin/node"));
  const npm = realpathSync(execFileSync("sh", ["-c", "command -v npm"], { encoding: "utf8" }).trim());
  cpSync(dirname(dirname(npm)), join(root, "npm"), { recursive: true });
  execFileSync("ln", ["-s", join(root, "npm/bin/npm-cli.js"), join(root, "bin/npm")]);
  execFileSync("ln", ["-s", "/usr/bin/python3", join(root, "bin/python")]);
  const pip = ["-m", "pip", "install", "--quiet", "--target", join(root, "python"), "pytest==8.*"];
  execFileSync("python3", pip, { env: globalThis.machineEnv, stdio: "pipe" });
  return { node: join(root, "bin/node"), PATH: `${root}/bin:${process.env.PATH}`, PYTHONPATH: join(root, "python") };
}
