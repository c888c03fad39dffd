/** Each becomes `dist/<name>.js`. */
export const ENTRY_POINTS = {
  index: "src/index.ts",
  testing: "src/testing/index.ts",
  terminal: "src/terminal/index.ts",
  inbox: "src/inbox/index.ts",
  postgres: "src/stores/postgres/index.ts",
  temporal: "src/temporal/index.ts",
  "temporal-workflows": "src/temporal/workflows.ts",
  "chunks/assent-html-worker": "src/tools/assent-html-worker.js",
  "chunks/assent-sandbox-process": "src/sandbox/assent-sandbox-process.js",
  "chunks/assent-llama-worker": "src/models/local/assent-llama-worker.js",
  cli: "src/cli/main.ts",
};
