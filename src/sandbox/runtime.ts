import { type ChildProcess, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { entryAt } from "../workspace/paths.ts";
import { sendSignal } from "../workspace/process-tree.ts";
import { userTemp } from "../workspace/user-temp.ts";
import { type Line, WILDCARDS } from "./bwrap-line.ts";
import { NODE_PRELOAD } from "./node-preload.ts";
import type { Orphan } from "./orphans.ts";
import type { Profile } from "./profile.ts";
import type { Parts } from "./requirements.ts";
import { ENTRY, GIT_WRAPPER } from "./scripts.ts";

const MAX_REMEMBERED = 64;
/** The runtime would let every command write here. */
const SHARED_TEMP = "/tmp/claude";

export const shortHash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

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

  constructor({ runtime, bash, linux }: Parts, proxyPort: number) {
    mkdirSync(join(this.shared, "bin"), { recursive: true });
    writeFileSync(join(this.shared, "bin/git"), `#!${bash}\n${GIT_WRAPPER}`, { mode: 0o700 });
    writeFileSync(join(this.shared, "preload.cjs"), NODE_PRELOAD);
    const config = {
      network: { allowedDomains: [], deniedDomains: [], httpProxyPort: proxyPort, socksProxyPort: proxyPort },
      filesystem: { allowWrite: [], denyWrite: [], denyRead: [] },
      // Its own search for files to protect is not needed.
      ripgrep: { command: "true" },
      bwrapPath: linux?.bwrap,
    };
    const script = fileURLToPath(new URL("./assent-sandbox-process.js", import.meta.url));
    const setup = JSON.stringify({ runtime, bash, config, folder: this.folder, entry: ENTRY });
    // With this folder as its home and working directory, it opens nothing and plants nothing in the user's.
    this.#child = spawn(process.execPath, [script, setup], {
      cwd: this.shared,
      env: { PATH: `${dirname(linux?.socat ?? bash)}:/usr/bin:/bin`, HOME: this.shared, TMPDIR: this.shared },
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      serialization: "advanced",
      detached: true,
    });
    const { pid } = this.#child;
    this.#child.on("message", (reply: Reply) => this.#waiting.get(reply.id)?.(reply));
    this.#ended = once(this.#child, "exit")
      .catch(() => {})
      .then(() => {
        this.#alive = false;
        if (pid) sendSignal(-pid, "SIGKILL");
        for (const [id, answer] of this.#waiting) answer({ id, error: "its runtime has stopped" });
      });
    this.#child.unref();
    this.#child.channel?.unref();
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

  /** Should the host die before the result is called, the runtime's process clears up after the command. */
  insure(orphan: Orphan): () => void {
    const id = ++this.#requests;
    this.#child.send({ id, orphan }, () => {});
    return () => this.#child.send({ id }, () => {});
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
