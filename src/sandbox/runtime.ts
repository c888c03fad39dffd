import { type ChildProcess, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { entryAt } from "../workspace/paths.ts";
import { sendSignal } from "../workspace/process-tree.ts";
import { killWithHost } from "../workspace/processes.ts";
import type { Profile } from "./profile.ts";
import type { Parts } from "./requirements.ts";
import { ENTRY, GIT_WRAPPER } from "./scripts.ts";

const MAX_REMEMBERED = 64;
const WILDCARDS = /[*?[\]]/g;
/** The runtime would let every command write here. */
const SHARED_TEMP = "/tmp/claude";

export const shortHash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** One folder for all of a user's sandboxes, so that each can be kept from the others' files. */
export function userTemp(): string {
  const uid = process.getuid?.();
  const folder = join(realpathSync(tmpdir()), `assent-sandbox-${uid}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const entry = entryAt(folder);
  if (!entry?.isDirectory() || entry.uid !== uid) throw new Error(`${folder} is not yours. Remove it, or set TMPDIR`);
  return folder;
}

type Line = [file: string, ...args: string[]];
type Reply = { id: number; words: Line } | { id: number; error: string };

/** The sandbox runtime's process, which does not keep the host alive while it has nothing to answer. */
export class Runtime {
  /** Removed when the process ends. */
  readonly folder = mkdtempSync(`${userTemp()}/`);
  /** The part of `folder` that commands can read. */
  readonly shared = join(this.folder, "shared");
  readonly #child: ChildProcess;
  readonly #ended: Promise<unknown>;
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  /** The line depends on the profile alone, so most commands need no round trip. */
  readonly #lines = new Map<string, Line>();
  #requests = 0;
  #alive = true;

  constructor({ runtime, bash, bwrap, socat }: Parts, proxyPort: number) {
    mkdirSync(join(this.shared, "bin"), { recursive: true });
    writeFileSync(join(this.shared, "bin/git"), `#!${bash}\n${GIT_WRAPPER}`, { mode: 0o700 });
    const config = {
      network: { allowedDomains: [], deniedDomains: [], httpProxyPort: proxyPort, socksProxyPort: proxyPort },
      filesystem: { allowWrite: [], denyWrite: [], denyRead: [] },
      // Its own search for files to protect is not needed.
      ripgrep: { command: "true" },
      bwrapPath: bwrap,
    };
    const script = fileURLToPath(new URL("./runtime-process.js", import.meta.url));
    const setup = JSON.stringify({ runtime, bash, config, folder: this.folder, entry: ENTRY });
    // With this folder as its home and working directory, it opens nothing and plants nothing in the user's.
    this.#child = spawn(process.execPath, [script, setup], {
      cwd: this.shared,
      env: { PATH: `${dirname(socat ?? bash)}:/usr/bin:/bin`, HOME: this.shared, TMPDIR: this.shared },
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      detached: true,
    });
    const { pid } = this.#child;
    const release = pid && killWithHost(pid);
    this.#child.on("message", (reply: Reply) => this.#waiting.get(reply.id)?.(reply));
    this.#ended = once(this.#child, "exit")
      .catch(() => {})
      .then(() => {
        this.#alive = false;
        if (release) {
          sendSignal(-pid, "SIGKILL");
          release();
        }
        for (const [id, answer] of this.#waiting) answer({ id, error: "its runtime has stopped" });
      });
    this.#child.unref();
  }

  /** A cleaner of temporary files may take its folder. */
  get usable(): boolean {
    return this.#alive && entryAt(this.shared) !== undefined;
  }

  /** The command line that runs `ENTRY` under this profile. */
  async lineFor({ writable, readOnly, hidden }: Profile): Promise<Line> {
    const filesystem = {
      allowWrite: writable,
      denyWrite: [...readOnly, ...[SHARED_TEMP].filter(entryAt)].map((path) => this.#literal(path)),
      denyRead: hidden.map((path) => this.#literal(path)),
      allowRead: [this.shared],
    };
    const key = JSON.stringify([filesystem, hidden.map((path) => entryAt(path)?.isDirectory())]);
    const line = this.#lines.get(key) ?? (await this.#ask(filesystem));
    if (this.#lines.size >= MAX_REMEMBERED) this.#lines.clear();
    this.#lines.set(key, line);
    return line;
  }

  async #ask(filesystem: object): Promise<Line> {
    const id = ++this.#requests;
    this.#child.channel?.ref();
    const reply = await new Promise<Reply>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#child.send({ id, filesystem }, (error) => error && resolve({ id, error: error.message }));
    });
    this.#waiting.delete(id);
    if (this.#waiting.size === 0) this.#child.channel?.unref();
    if ("error" in reply) throw new Error(reply.error);
    return reply.words;
  }

  /** The runtime takes `app/[id]` for a glob, and has no escape. On Linux it does follow a link. */
  #literal(path: string): string {
    if (path.search(WILDCARDS) < 0) return path;
    if (process.platform !== "linux") return path.replace(WILDCARDS, "?");
    const link = join(this.folder, shortHash(path));
    if (!entryAt(link)) symlinkSync(path, link);
    return link;
  }

  async close(): Promise<void> {
    this.#child.ref();
    this.#child.kill();
    await this.#ended;
  }
}
