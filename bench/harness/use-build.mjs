// Preloaded, this makes `assent-sdk` mean the build in BENCH_BUILD and not the checkout's.
import { register } from "node:module";
import { pathToFileURL } from "node:url";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export function resolve(specifier, context, next) {
  const parentURL = pathToFileURL(`${process.env.BENCH_BUILD}/index.js`).href;
  return next(specifier, /^assent-sdk(\/|$)/.test(specifier) ? { ...context, parentURL } : context);
}
