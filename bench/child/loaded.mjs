// The files of the build that a one-tool turn loads, each with its size and the sources in it.
import { registerHooks } from "node:module";
import { reportIn, script } from "./script.mjs";

const files = [];
registerHooks({
  load(url, context, next) {
    const loaded = next(url, context);
    const [, name] = url.split("/assent-sdk/dist/");
    if (name) {
      const marks = `${loaded.source}`.matchAll(/^\/\/ (?:src|node_modules)\/((?:@[^/]+\/)?[^/\n]+)/gm);
      files.push({ name, bytes: loaded.source.length, holds: [...new Set(Array.from(marks, ([, part]) => part))] });
    }
    return loaded;
  },
});

const { default: turn } = await import("./sdks/assent.mjs");
const { text, close } = await turn(script("read", 1), { approve: async () => {} });
reportIn(text);
console.log(JSON.stringify(files));
await close();
