import { readFile } from "node:fs/promises";
import { join } from "node:path";

/** Most first turns need these. */
const FIRST_TURN = ["src/index.ts", "src/models/anthropic.ts", "src/models/openai.ts"];
/** These must not pull the engine in. */
const STANDS_ALONE = /src\/(testing|temporal|cli\/main)|\.js$/;

/**
 * esbuild makes a chunk for each set of importers, which scatters the first turn's code over dozens of small files.
 * If every lazy module seems to import all of it, it has one set of importers, and stays in one file.
 */
export const oneFirstChunk = (root, lazyModules) => ({
  name: "one-first-chunk",
  setup(plugin) {
    // The added imports shape the chunks and are then dropped, as intended.
    plugin.initialOptions.logOverride = { "ignored-bare-import": "silent" };
    const imports = FIRST_TURN.map((file) => `import ${JSON.stringify(join(root, file))};`).join("\n");
    const wanted = new Set(lazyModules.filter((file) => !STANDS_ALONE.test(file)).map((file) => join(root, file)));
    plugin.onLoad({ filter: /\.ts$/ }, async ({ path }) =>
      wanted.has(path) ? { contents: `${await readFile(path, "utf8")}\n${imports}`, loader: "ts" } : undefined,
    );
  },
});
