import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { ENTRY_POINTS } from "./scripts/entry-points.mjs";

const alias = Object.entries(ENTRY_POINTS).map(([name, file]) => ({
  find: new RegExp(name === "index" ? "^assent-sdk$" : `^assent-sdk/${name}$`),
  replacement: fileURLToPath(new URL(file, import.meta.url)),
}));

// Each needs something that a fresh clone lacks, so each has its own command.
const OPT_IN = ["browser", "sandbox", "services", "package", "model"];

const project = (name: string, include: string, exclude: string[] = []) => ({
  resolve: { alias },
  test: {
    name,
    include: [include],
    exclude,
    setupFiles: ["test/support/environment.ts"],
    testTimeout: name === "node" ? 60_000 : 600_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 20_000, interval: 20 } },
  },
});

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      project(
        "node",
        "test/**/*.test.ts",
        OPT_IN.map((name) => `test/${name}/**`),
      ),
      ...OPT_IN.map((name) => project(name, `test/${name}/**/*.test.ts`)),
    ],
  },
});
