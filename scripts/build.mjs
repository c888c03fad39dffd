// Usage: node scripts/build.mjs [folder]
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { ENTRY_POINTS } from "./entry-points.mjs";
import { oneFirstChunk } from "./first-chunk.mjs";
import { notices } from "./notices.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = resolve(process.argv[2] ?? join(root, "dist"));
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const shared = { absWorkingDir: root, bundle: true, format: "esm", metafile: true, logLevel: "warning" };
const inputs = [];

/** `import text from "./file?bundle"` gives that file, bundled for a browser, as a string. */
const browserBundles = {
  name: "browser-bundles",
  setup(plugin) {
    plugin.onResolve({ filter: /\?bundle$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path.replace(/\?bundle$/, "")),
      namespace: "bundle",
    }));
    plugin.onLoad({ filter: /./, namespace: "bundle" }, async ({ path }) => {
      const page = await build({ ...shared, entryPoints: [path], minify: true, write: false, target: "es2022" });
      inputs.push(...Object.keys(page.metafile.inputs));
      return { contents: page.outputFiles[0].text, loader: "text" };
    });
  },
};

/** To import `node:http` is to read its `WebSocket` getter, which loads undici and stalls the process for 50 ms. */
const plainHttp = {
  name: "plain-http",
  setup(plugin) {
    // A copy for each importer, since a shared one would be one more chunk to load.
    plugin.onResolve({ filter: /^(node:)?http$/ }, ({ importer }) => ({
      path: `${basename(importer)}.cjs`,
      namespace: "http-for",
    }));
    plugin.onLoad({ filter: /./, namespace: "http-for" }, () => ({
      contents: 'module.exports = process.getBuiltinModule("http");',
    }));
  },
};

const { "temporal-workflows": workflows, ...entryPoints } = ENTRY_POINTS;
const forNode = {
  ...shared,
  outdir,
  platform: "node",
  target: "node26",
  mainFields: ["module", "main"],
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
};

rmSync(outdir, { recursive: true, force: true });
// On its own, since Temporal runs workflows where there is no `process` for the banner to use.
await build({ ...forNode, entryPoints: { "temporal-workflows": workflows } });

// npm only warns of an old Node, on which the first turn would then fail for no clear reason.
const oldest = Number(manifest.engines.node.replace(">=", ""));
const tooOld = `Assent needs Node.js ${oldest} or later: install it from https://nodejs.org. This is `;
const preamble = [
  `if (parseInt(process.versions.node) < ${oldest}) throw new Error(${JSON.stringify(tooOld)} + process.version);`,
  // Bundled CommonJS still calls `require`.
  'const require = process.getBuiltinModule("module").createRequire(import.meta.url);',
];
const withPreamble = { banner: { js: preamble.join("\n") } };
// On its own too, or the code that it shares with the first turn would become further chunks to load.
await build({
  ...forNode,
  ...withPreamble,
  entryPoints: { "chunks/assent-job-worker": "src/workspace/assent-job-worker.ts" },
});

const split = {
  ...forNode,
  entryPoints,
  chunkNames: "chunks/[name]-[hash]",
  splitting: true,
  ...withPreamble,
};
const { metafile } = await build({ ...split, write: false, plugins: [browserBundles, plainHttp] });
const lazyModules = Object.values(metafile.outputs).flatMap(({ entryPoint }) => entryPoint ?? []);
await build({ ...split, plugins: [browserBundles, plainHttp, oneFirstChunk(root, lazyModules)] });

writeFileSync(join(outdir, "NOTICES.md"), notices(root, [...inputs, ...Object.keys(metafile.inputs)]));
chmodSync(join(outdir, "cli.js"), 0o755);
