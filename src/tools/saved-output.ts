import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { uuid } from "../core/ids.ts";
import { userTemp } from "../workspace/user-temp.ts";
import { CappedOutput, KEPT_BYTES } from "./capped-output.ts";
import { sizeOf } from "./file-access.ts";

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const MAX_FILES = 64;

/** This process's files, oldest first. */
const files: string[] = [];
const remove = (paths: string[]): void => {
  for (const path of paths) rmSync(path, { force: true });
};

function newFile(): string {
  if (files.length === 0) process.on("exit", () => remove(files));
  const path = join(userTemp(), `output-${uuid().slice(0, 8)}.txt`);
  files.push(path);
  remove(files.splice(0, files.length - MAX_FILES));
  return path;
}

/** A command's output. What is too long to be shown whole also goes to a file. */
export class SavedOutput {
  readonly #shown = new CappedOutput();
  #size = 0;
  #saved = 0;
  #path: string | undefined;

  add(chunk: Buffer): void {
    const isTooLong = this.#size + chunk.length > KEPT_BYTES;
    if (isTooLong && this.#size <= KEPT_BYTES) this.#save(this.#shown.bytes);
    if (isTooLong && this.#saved === this.#size) this.#save(chunk.subarray(0, MAX_FILE_BYTES - this.#saved));
    this.#size += chunk.length;
    this.#shown.add(chunk);
  }

  /** What came since the last call. While the stream is `open`, half a character waits for its rest. */
  take(open = false): string {
    const part = this.#saved < this.#size ? `The first ${sizeOf(this.#saved)} are` : "All of it is";
    const text = this.#shown.take(
      open,
      this.#path && this.#saved > 0 ? `${part} in ${this.#path} for Read and Grep` : undefined,
    );
    this.#size = this.#shown.bytes.length;
    this.#saved = 0;
    this.#path = undefined;
    return text;
  }

  #save(bytes: Buffer): void {
    try {
      this.#path ??= newFile();
      appendFileSync(this.#path, bytes, { mode: 0o600 });
      this.#saved += bytes.length;
    } catch {
      // On a full disk the command still gets its result, which says how much was saved.
    }
  }
}
