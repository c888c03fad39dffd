import { createHash } from "node:crypto";
import {
  createReadStream,
  createWriteStream,
  existsSync,
  renameSync,
  statfsSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { rename, rm } from "node:fs/promises";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";
import type { Environment } from "../../core/environment.ts";
import { Failure, FEW_RETRIES, networkFailure, transient } from "../failure.ts";
import { proxyTo } from "../proxy.ts";
import { draftPath, draftsOf } from "./drafts.ts";
import { sizeOf } from "./progress.ts";

const MAX_REDIRECTS = 5;
const STALL_MS = 60_000;
const POLL_MS = 200;
const NOBODY = 0;
/** A connection that brought this many bytes before it broke costs no retry: a long download may break many times. */
const HEADWAY = 1e6;
const OTHER_DISK = "Make room, or set ASSENT_HOME to a folder on another disk";

export interface Download {
  url: URL;
  size: number;
  sha256: string;
  target: string;
  env: Environment;
  signal: AbortSignal;
  onProgress(bytes: number): void;
}

/** Makes `target` exist, whole and checked. It goes on from what an earlier try left, or waits for one under way. */
export async function download(job: Download): Promise<void> {
  const part = await claim(job);
  if (!part) return;
  try {
    for (let had = statSync(part).size; had < job.size; had = statSync(part).size) {
      await fetchRest(part, had, job).catch((error) => {
        if (!(error instanceof Failure && error.traits.retries) || statSync(part).size < had + HEADWAY) throw error;
      });
    }
    const hash = createHash("sha256");
    await pipeline(createReadStream(part), hash, { signal: job.signal });
    if (hash.digest("hex") !== job.sha256) {
      await rm(part);
      throw transient(`the file from ${job.url.host} has the wrong checksum, and was discarded`, 1);
    }
    await rename(part, job.target);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // Another process took the file over while this one was suspended.
    if (code === "ENOENT" && !existsSync(part)) return await download(job);
    if (isFull(code)) throw new Failure("invalid_request", `${dirname(part)} has no space left. ${OTHER_DISK}`);
    throw error;
  } finally {
    if (existsSync(part)) renameSync(part, draftPath(job.target, NOBODY));
  }
}

const isFull = (code: string | undefined): boolean => code === "ENOSPC" || code === "EDQUOT";

/** A file that this call alone writes. None, if another has finished the download meanwhile. */
async function claim({ target, signal, onProgress }: Download): Promise<string | undefined> {
  const part = draftPath(target);
  for (; !existsSync(target); await setTimeout(POLL_MS, undefined, { signal })) {
    const drafts = draftsOf(target, 2 * STALL_MS).sort((a, b) => b.size - a.size);
    const busy = drafts.find(({ live }) => live);
    if (busy) {
      onProgress(busy.size);
      continue;
    }
    const [longest, ...others] = drafts;
    try {
      if (longest) renameSync(longest.path, part);
      else writeFileSync(part, "", { mode: 0o600 });
    } catch (error) {
      // Another process took it first.
      if ((error as NodeJS.ErrnoException).code === "ENOENT") continue;
      throw error;
    }
    utimesSync(part, new Date(), new Date());
    await Promise.all(others.map(({ path }) => rm(path, { force: true })));
    return part;
  }
  return undefined;
}

async function fetchRest(part: string, had: number, job: Download): Promise<void> {
  let response: IncomingMessage | undefined;
  let done = 0;
  async function* counted(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      done += chunk.length;
      if (done > job.size) throw new Failure("server_error", `${job.url.host} sent more than the file's size`);
      job.onProgress(done);
      yield chunk;
    }
  }
  try {
    response = await get(job.url, had, job);
    // A server may ignore the range.
    done = response.statusCode === 206 ? had : 0;
    checkBody(response, job.size - done, job.url.host);
    checkRoom(dirname(part), job.size - had);
    await pipeline(response, counted, createWriteStream(part, { flags: "r+", start: done, flush: true }));
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException;
    const isOfDisk = syscall === "open" || syscall === "fsync" || isFull(code);
    throw error instanceof Failure || isOfDisk ? error : networkFailure(error as Error, job.url.host);
  } finally {
    response?.destroy();
  }
  if (done < job.size) throw transient(`${job.url.host} sent only part of the file`, FEW_RETRIES);
}

/** A network's sign-in page comes with status 200, and would be written over what has arrived. */
function checkBody({ headers }: IncomingMessage, size: number, host: string): void {
  if (Number(headers["content-length"] ?? size) === size && !headers["content-type"]?.startsWith("text/html")) return;
  const cure = "Sign in to your network if it asks for that, or set HF_ENDPOINT to a mirror";
  throw new Failure("invalid_request", `${host} sent something other than the file. ${cure}`);
}

function checkRoom(folder: string, needed: number): void {
  const { blocks, bavail, bsize } = statfsSync(folder);
  const free = bavail * bsize;
  // Some network file systems report no sizes.
  if (blocks === 0 || free >= needed) return;
  const lack = `the download needs ${sizeOf(needed)} more in ${folder}, where ${sizeOf(free)} is free`;
  throw new Failure("invalid_request", `${lack}. ${OTHER_DISK}`);
}

async function get(url: URL, from: number, job: Download, redirects = 0): Promise<IncomingMessage> {
  const proxy = await proxyTo(url, job.env);
  const headers = { "user-agent": "assent-sdk", ...(from > 0 && { range: `bytes=${from}-` }) };
  const options = { agent: proxy?.agent ?? false, headers, signal: job.signal, timeout: STALL_MS };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const request = (url.protocol === "https:" ? https : http).get(url, options, resolve);
    request.on("error", reject).on("timeout", () => request.destroy(new Error("it stalled")));
  });
  const {
    statusCode: status = 0,
    headers: { location },
  } = response;
  if (status === 200 || status === 206) return response;
  response.destroy();
  if (location && redirects < MAX_REDIRECTS) return get(new URL(location, url), from, job, redirects + 1);
  const message = `${url.host} answered the download with HTTP ${status}`;
  if (status === 429 || status >= 500) throw transient(message, FEW_RETRIES);
  throw new Failure("invalid_request", `${message}. Set HF_ENDPOINT to a mirror, or give the path of a GGUF file`);
}
