import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";

export const projectRoot = fileURLToPath(new URL("../..", import.meta.url));

/**
 * Builds the package afresh, for tests that start a process; call it at a test file's top level.
 * A script saved in `root` can import "assent-sdk".
 */
export function builtPackage() {
  mkdirSync(join(projectRoot, ".cache"), { recursive: true });
  const root = mkdtempSync(join(projectRoot, ".cache", "build-"));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  copyFileSync(join(projectRoot, "package.json"), join(root, "package.json"));
  execFileSync(process.execPath, [join(projectRoot, "scripts/build.mjs"), join(root, "dist")], { stdio: "pipe" });
  return { root, dist: join(root, "dist"), cli: join(root, "dist/cli.js") };
}
