import type { Stats } from "node:fs";
import { messageOf } from "../core/errors.ts";
import type { Place } from "../core/rules.ts";
import type { PrepareContext, Review, RunContext, ToolOutput } from "../core/tool.ts";
import { bytesOf, codeOf, createFile, inTurn, replaceFile, statOf } from "../workspace/files.ts";
import { hashOf, isHashable, MAX_FILE_BYTES } from "../workspace/hash.ts";
import type { EditInput, WriteInput } from "./change.ts";
import { isBinary } from "./encoding.ts";
import { notAFile, sizeOf } from "./file-access.ts";
import { counted } from "./spec.ts";
import { applySplices, splicesForEdit, splicesForWrite } from "./splices.ts";
import { countNewlines, type Splice, type TextFile, textFile } from "./text-file.ts";

export type Change = WriteInput | EditInput;

interface Existing {
  stats: Stats;
  bytes: Buffer;
  hash: string;
}

interface Revision {
  text: TextFile;
  splices: Splice[];
}

const NOTHING = Buffer.alloc(0);
const CAUSES: Record<string, string> = {
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EACCES: "the file or its folder is not writable",
  EROFS: "the file system is read-only",
  ENOTDIR: "a part of its path is a file",
  EEXIST: "a file is in the way",
};

async function load({ path, realPath }: Place): Promise<Existing | undefined> {
  const stats = statOf(realPath);
  if (!stats) return undefined;
  if (!stats.isFile()) throw new Error(notAFile(path, stats));
  if (!isHashable(stats)) throw new Error(`${path} is over ${sizeOf(MAX_FILE_BYTES)}. Change it with Bash.`);
  const bytes = await bytesOf(realPath, stats.size);
  return { stats, bytes, hash: await hashOf(bytes) };
}

/** Why the agent may not change the file yet. */
function unseen({ path, realPath }: Place, old: Existing | undefined, { seen }: PrepareContext): string | undefined {
  if (!old || seen.get(realPath) === old.hash) return undefined;
  if (seen.has(realPath)) return `${path} has changed since you read it. Read it again, then repeat the change.`;
  return `${path} exists and you have not read it. Read it first, then repeat the change.`;
}

async function revise(change: Change, path: string, old: Existing | undefined): Promise<Revision> {
  const revision = await revisionOf(change, path, old);
  const { text, splices } = revision;
  const units = splices.reduce((sum, each) => sum + each.text.length - (each.end - each.start), text.units.length);
  const bomBytes = text.toBytes("").length;
  const bytes = bomBytes + units * (text.toBytes(" ").length - bomBytes);
  if (bytes > MAX_FILE_BYTES) throw new Error(`${path} would be over ${sizeOf(MAX_FILE_BYTES)}. Use Bash.`);
  return revision;
}

async function revisionOf(change: Change, path: string, old: Existing | undefined): Promise<Revision> {
  if ("content" in change) {
    const text = textFile(old && !isBinary(old.bytes) ? old.bytes : NOTHING);
    const hasBom = text.toBytes("").length > 0;
    return {
      text,
      splices: await splicesForWrite(text, hasBom ? change.content.replace(/^\ufeff/, "") : change.content),
    };
  }
  if (!old) throw new Error(`${path} does not exist. Use Write to create it, or Glob to find the right path.`);
  const text = textFile(old.bytes);
  return { text, splices: await splicesForEdit(text, change) };
}

/** The call's old text against its new, for a change that does not fit the file as it stands. */
async function quoted(change: Change): Promise<Revision> {
  const [before, after] =
    "content" in change ? ["", change.content] : [`${change.old_string}\n`, `${change.new_string}\n`];
  const text = textFile(Buffer.from(before));
  return { text, splices: await splicesForWrite(text, after) };
}

export async function reviewChange(change: Change, file: Place, context: PrepareContext): Promise<Review> {
  const review: Review = {};
  let revision: Revision;
  try {
    const old = await load(file);
    review.file = { realPath: file.realPath, hash: old?.hash ?? null };
    const problem = unseen(file, old, context);
    if (problem) review.problem = problem;
    revision = await revise(change, file.path, old);
  } catch (error) {
    // Not having read the file comes first: any other problem would tell of its content.
    review.problem ??= messageOf(error);
    revision = await quoted(change);
  }
  const name = /[\p{Cc}"]/u.test(file.path) ? JSON.stringify(file.path) : file.path;
  const isNew = "content" in change && review.file?.hash === null;
  const { unifiedDiff } = await import("./preview.ts");
  return { ...review, preview: await unifiedDiff([isNew ? "/dev/null" : name, name], revision.text, revision.splices) };
}

export function makeChange(change: Change, file: Place, context: RunContext): Promise<ToolOutput> {
  const { path, realPath } = file;
  return inTurn(realPath, async () => {
    const old = await load(file);
    const problem = unseen(file, old, context);
    if (problem) throw new Error(problem);
    const { text, splices } = await revise(change, path, old);
    const bytes = text.toBytes(await applySplices(text.units, splices));
    const hash = await hashOf(bytes);
    context.signal.throwIfAborted();
    try {
      await (old ? replaceFile(realPath, old, bytes) : createFile(realPath, bytes));
    } catch (error) {
      throw new Error(`Could not write ${path}: ${CAUSES[codeOf(error)] ?? messageOf(error)}. It was left as it was.`);
    }
    if ("content" in change) return { content: `${old ? "Replaced" : "Created"} ${path}.`, file: { realPath, hash } };
    const line = countNewlines(text.units, 0, splices[0]?.start ?? 0) + 1;
    const content = `Edited ${path}: ${counted(splices.length, "replacement")}, from line ${line}.`;
    return { content, file: { realPath, hash } };
  });
}
