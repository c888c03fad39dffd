// Usage: node scripts/build.mjs [folder]
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { ENTRY_POINTS } from "./entry-points.mjs";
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

rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  ...shared,
  entryPoints: Object.fromEntries(Object.entries(ENTRY_POINTS).filter(([, file]) => existsSync(join(root, file)))),
  outdir,
  chunkNames: "chunks/[name]-[hash]",
  splitting: true,
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
  // Bundled CommonJS still calls `require`.
  banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  plugins: [browserBundles],
});
writeFileSync(join(outdir, "NOTICES.md"), notices(root, [...inputs, ...Object.keys(metafile.inputs)]));
if (existsSync(join(outdir, "cli.js"))) chmodSync(join(outdir, "cli.js"), 0o755);
